"""The upright box round another shape."""

import math
from collections.abc import Sequence

Corners = tuple[float, float, float, float]


def around_outline(values: Sequence[float]) -> Corners:
    """`values` are x and y in turn."""
    return min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])


def around_centre(x: float, y: float, width: float, height: float) -> Corners:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def around_rotated(corners: Corners, degrees: float) -> Corners:
    """CVAT stores a box unturned, with the angle by which it turns about its centre."""
    x1, y1, x2, y2 = corners
    if not degrees or x2 <= x1 or y2 <= y1:
        return corners
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    width, height = x2 - x1, y2 - y1
    return around_centre((x1 + x2) / 2, (y1 + y2) / 2, width * cos + height * sin, width * sin + height * cos)


def refuse_angle(name: str, value: float) -> None:
    """For any angle but CVAT's: tools differ in its unit, and in the point that it turns about."""
    if value:
        raise ValueError(
            f"a box has the {name} {value:g}, whose unit and centre are unknown; give upright boxes"
        )


def is_angle(name: str) -> bool:
    return name.lower().startswith(("rotat", "angle", "theta"))
