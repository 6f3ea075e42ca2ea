"""The site file. No error quotes one of its values, as any may be a password."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import tzinfo
from pathlib import Path
from typing import Annotated, Any, ClassVar
from urllib.parse import quote

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    model_validator,
)

from tcsn_yolo.alarms.bearings import Aim
from tcsn_yolo.errors import UserError
from tcsn_yolo.media.times import read_zone
from tcsn_yolo.service.addresses import WEB_SCHEMES, Address, read_receiver
from tcsn_yolo.service.settings import Mask, Outlook, Settings, SourceSettings, read_corners, read_source
from tcsn_yolo.service.web.address import PageAddress

_MOST_BYTES = 1_000_000
_SECRET = re.compile(r"\$\{(file:)?([^}]*)\}")
_MESSAGES = {
    "extra_forbidden": "There is no such key",
    "missing": "It is missing",
    "model_type": "It should hold keys with values",
}

Seconds = Annotated[float, Field(gt=0, le=10**6)]
Name = Annotated[str, Field(pattern=r"^[^/]{1,100}$")]
Position = Annotated[
    tuple[Annotated[float, Field(ge=-85, le=85)], Annotated[float, Field(ge=-180, le=180)]],
    BeforeValidator(lambda given: given.split(",") if isinstance(given, str) else given),
]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True)
    main_key: ClassVar[str | None] = None
    """Its value alone may stand for the whole section."""

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        return {cls.main_key: given} if cls.main_key and not isinstance(given, dict) else given


class _Mask(_Section):
    main_key = "box"
    box: list[str] | str
    view: str | None = None
    camera: str | None = None


class _Receiver(_Section):
    main_key = "url"
    url: str
    certificate: Path | None = None


class _Defaults(_Section):
    interval: Seconds | None = None
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    down_after: Seconds | None = None
    timezone: Annotated[tzinfo, PlainValidator(read_zone)] | None = None

    def given(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self.model_fields_set & set(_Defaults.model_fields)}


class _Aim(_Section):
    position: Position | None = None
    heading: Annotated[float, Field(ge=0, le=360)] | None = None
    field_of_view: Annotated[float, Field(gt=0, le=360)] | None = None
    heading_error: Annotated[float, Field(ge=0.01, le=10)] | None = None

    def aim(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self.model_fields_set & set(_Aim.model_fields)}


class _View(_Aim):
    view: str | None = None
    camera: str | None = None


class _Camera(_Defaults, _Aim):
    main_key = "source"
    source: Annotated[str, Field(min_length=1)]
    certificate: Path | None = None
    masks: list[_Mask] = []
    views: list[_View] = []


class _Site(_Defaults):
    cameras: Annotated[dict[Name, _Camera], Field(min_length=1)]
    webhooks: list[_Receiver] = []
    notify: list[_Receiver] = []
    heartbeat: _Receiver | None = None
    web: str | None = None
    out: Path | None = None
    keep_mb: Annotated[float, Field(ge=1)] = Settings.keep_mb


class _Loader(yaml.BaseLoader):
    """Leaves every value as text, so that a camera may be called `01` or `no`."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping, seen = super().construct_mapping(node, deep), set()
        for key, _ in node.value:
            if key.value in seen:
                raise UserError(f"line {key.start_mark.line + 1}: `{_shown(key.value)}` is there twice.")
            seen.add(key.value)
        return mapping


def read_site(path: Path, options: Mapping[str, Any], once: bool) -> tuple[Settings, dict[str, Any]]:
    """The settings, and the defaults for further sources. `options` outrank the file's defaults."""
    with _at(f"{path},"):
        site, folder = _parse(path), path.parent
        defaults = {**site.given(), **options}
        settings = Settings(
            sources=[_source(name, camera, folder, defaults, once) for name, camera in site.cameras.items()],
            webhooks=[
                _address(f"webhooks.{n}", hook, folder, _web) for n, hook in enumerate(site.webhooks, 1)
            ],
            notify=[
                _address(f"notify.{n}", one, folder, read_receiver) for n, one in enumerate(site.notify, 1)
            ],
            heartbeat=_address("heartbeat", site.heartbeat, folder, _web) if site.heartbeat else None,
            out=folder / site.out if site.out else Settings.out,
            keep_mb=site.keep_mb,
            web=PageAddress.read(site.web) if site.web and not once else None,
        )
    return settings, defaults


def _parse(path: Path) -> _Site:
    with path.open("rb") as file:
        content = file.read(_MOST_BYTES + 1)
    if len(content) > _MOST_BYTES:
        raise UserError("as a whole: It is larger than 1 MB.")
    try:
        return _Site.model_validate(yaml.load(content, _Loader) or {})
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(
            f"line {line}: It is not YAML. Indent with spaces, and put quotes round a value with `: ` in it."
        ) from None
    except yaml.YAMLError:
        raise UserError("as a whole: It is not text in UTF-8.") from None
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(_shown, problem['loc'])) or 'as a whole'}: "
            f"{_MESSAGES.get(problem['type'], problem['msg']).removeprefix('Value error, ')}."
            for problem in error.errors()
        )
        raise UserError("\n  ".join(problems)) from None


def _shown(key: str | int) -> str:
    """Lists count from 1. A slip of the colon can make a key of an address."""
    return str(key + 1) if isinstance(key, int) else "…" if re.search(r"[:@?=]", key) else key


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{place} {error}") from None


def _source(
    name: str, camera: _Camera, folder: Path, defaults: Mapping[str, Any], once: bool
) -> SourceSettings:
    with _at(f"cameras.{_shown(name)}:"):
        certificate = camera.certificate and folder / camera.certificate
        source = read_source(_with_secrets(camera.source, folder), once, folder, certificate)
    masks = []
    for number, mask in enumerate(camera.masks, 1):
        with _at(f"cameras.{_shown(name)}.masks.{number}:"):
            numbers = mask.box.split(",") if isinstance(mask.box, str) else mask.box
            if mask.camera and isinstance(source, Address):
                raise UserError("`camera` is for one of the cameras in a folder.")
            masks.append(Mask(read_corners(numbers), mask.view, mask.camera))
    outlooks = tuple(_outlooks(f"cameras.{_shown(name)}", camera, isinstance(source, Address)))
    given = {**defaults, **camera.given()}
    return SourceSettings(name=name, source=source, masks=tuple(masks), outlooks=outlooks, **given)


def _outlooks(key: str, camera: _Camera, is_address: bool) -> Iterator[Outlook]:
    """Views take from their camera what they do not state."""
    with _at(f"{key}:"):
        if camera.views and camera.heading is not None:
            raise UserError("With `views`, each of them has the `heading`.")
        if camera.aim() and not camera.views:
            yield Outlook(_aim(camera.aim()))
    seen = set()
    for number, view in enumerate(camera.views, 1):
        with _at(f"{key}.views.{number}:"):
            if view.camera and is_address:
                raise UserError("`camera` is for one of the cameras in a folder.")
            if not (view.view or view.camera) or (view.view, view.camera) in seen:
                raise UserError("It needs a `view` or a `camera` of its own.")
            seen.add((view.view, view.camera))
            yield Outlook(_aim(camera.aim() | view.aim()), view.view, view.camera)


def _aim(given: Mapping[str, Any]) -> Aim:
    if missing := [f"`{key}`" for key in Aim._fields if key not in {**Aim._field_defaults, **given}]:
        raise UserError(f"A bearing also needs {' and '.join(missing)}.")
    return Aim(**given)


def _address[T](key: str, receiver: _Receiver, folder: Path, read: Callable[[str, Path | None], T]) -> T:
    with _at(f"{key}:"):
        certificate = receiver.certificate and folder / receiver.certificate
        return read(_with_secrets(receiver.url, folder), certificate)


def _web(text: str, certificate: Path | None) -> Address:
    return Address(text, WEB_SCHEMES, certificate)


def _with_secrets(text: str, folder: Path) -> str:
    """Fills in `${VARIABLE}` and `${file:PATH}`. Within an address, the value is escaped."""

    def secret(match: re.Match[str]) -> str:
        is_file, name = match.groups()
        try:
            value = (folder / name).read_text("utf-8-sig").rstrip("\r\n") if is_file else os.environ[name]
        except KeyError:
            raise UserError(f"The environment variable {name} is not set.") from None
        except (OSError, UnicodeError) as error:
            reason = getattr(error, "strerror", "it is not text in UTF-8")
            raise UserError(f"{folder / name} cannot be read: {reason}.") from None
        if match.start() == 0:
            return value
        is_in_path = text.count("/", 0, match.start()) > len("//")
        return quote(value, safe="/" * is_in_path, errors="surrogateescape")

    return _SECRET.sub(secret, text)
