"""TCSN-YOLO, a detector of early wildfire smoke.

Importing the package is instant and loads no torch. `tcsn_yolo.load()` opens a model, and `tcsn_yolo.plugin`
registers the package with MMYOLO.
"""

from tcsn_yolo.compat import after_import, mmcv_extension

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tcsn_yolo.api import load as load

mmcv_extension.install()
after_import.install()


def __getattr__(name: str) -> object:
    if name != "load":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tcsn_yolo.api import load

    return load
