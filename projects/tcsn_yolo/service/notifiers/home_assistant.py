"""The MQTT topics, and the messages by which Home Assistant finds each camera."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from tcsn_yolo.alarms.events import Status
from tcsn_yolo.service.notifiers.base import CameraState
from tcsn_yolo.service.notifiers.wording import as_text


class Topics:
    def __init__(self, base: str) -> None:
        self._base = base
        self.status, self.events, self.cameras = (f"{base}/{end}" for end in ("status", "events", "cameras"))

    def picture(self, camera: str) -> str:
        return f"{self._base}/pictures/{key_of(camera)}"

    def discovery(self, camera: str) -> Iterator[tuple[str, str]]:
        """Topics and payloads. A camera that is watched no more leaves `cameras`, and so is unavailable."""
        key = key_of(camera)
        device = f"{key_of(self._base)}__{key}"
        is_listed = f"{{{{ 'online' if '{key}' in value_json else 'offline' }}}}"
        common = {
            "device": {"identifiers": [device], "name": as_text(camera), "manufacturer": "tcsn-yolo"},
            "availability": [{"topic": self.status}, {"topic": self.cameras, "value_template": is_listed}],
            "availability_mode": "all",
        }

        def state(field: str) -> dict[str, str]:
            template = f"{{{{ value_json['{key}'].{field} if '{key}' in value_json else None }}}}"
            return {"state_topic": self.cameras, "value_template": template}

        for platform, name, own in (
            ("binary_sensor", "Smoke", {"device_class": "smoke", **state("smoke")}),
            ("sensor", "State", state("state")),
            ("image", "Last alarm", {"image_topic": self.picture(camera), "content_type": "image/jpeg"}),
        ):
            config = {"name": name, "unique_id": f"{device}_{platform}", **common, **own}
            yield f"homeassistant/{platform}/{device}/config", json.dumps(config)


def summary(cameras: Sequence[CameraState]) -> str:
    """A camera that cannot see does not say that there is no smoke."""
    return json.dumps(
        {
            key_of(name): {
                "camera": name,
                "state": status.value,
                "smoke": "ON" if has_alarm else "OFF" if status is Status.WATCHING else None,
            }
            for name, status, has_alarm in cameras
        }
    )


@lru_cache(4096)
def key_of(name: str) -> str:
    """The name itself if it is safe in topics and templates, or else a likeness that no other name has."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:60]
    return name if plain == name else f"{plain}_{hashlib.sha256(ascii(name).encode()).hexdigest()[:8]}"
