"""Mends MMEngine when its config reader is imported, as OpenMMLab's scripts read a config before our plugin.

This module runs when Python starts, so it imports nothing that Python has not loaded already.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType

_READER = "mmengine.config.config"


def _mend(reader: ModuleType) -> None:
    from tcsn_yolo.compat import deprecations, inheritance

    deprecations.restore()
    inheritance.mend(reader)


class _MendingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _mend(module)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name != _READER or not (spec := PathFinder.find_spec(name, path)):
            return None
        spec.loader = _MendingLoader(name, str(spec.origin))
        return spec


def install() -> None:
    if _READER in sys.modules:
        _mend(sys.modules[_READER])
    else:
        sys.meta_path.insert(0, _Finder())
