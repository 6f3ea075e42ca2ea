"""What OpenMMLab's code still uses, though Python has removed it or torch warns of it."""

import pkgutil
import warnings
from importlib.util import find_spec


def restore() -> None:
    """MMEngine and MMCV ask `find_loader`, which Python 3.14 lacks, whether `mmcv._ext` exists."""
    vars(pkgutil).setdefault("find_loader", find_spec)


def silence() -> None:
    """Users cannot act on these notices."""
    warnings.filterwarnings("ignore", message=r"torch\.meshgrid: in an upcoming release")
    warnings.filterwarnings("ignore", message="To copy construct from a tensor", module=r"mmdet\.")
    warnings.filterwarnings("ignore", category=FutureWarning, module=r"mm(cv|det|engine|yolo)\.")
