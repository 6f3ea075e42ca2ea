"""A camera's memory as plain data."""

from typing import Any, NamedTuple

from numpy.typing import NDArray


class Saved(NamedTuple):
    """One part of a camera's state. The camera never changes these arrays, so they can be written later."""

    revision: int
    """It differs whenever the rest does."""
    data: dict[str, Any]
    """Plain JSON."""
    arrays: dict[str, NDArray[Any]]
