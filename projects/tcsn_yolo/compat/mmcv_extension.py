"""A stand-in for `mmcv._ext`, the compiled part that mmcv-lite lacks.

MMDetection imports every operator, but these models call only NMS, which torchvision has. This
module runs when Python starts, so it imports nothing that Python has not loaded already.
"""

import sys
from importlib.machinery import ModuleSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import NoReturn

    from torch import Tensor


def _nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
    from torchvision.ops import nms

    if offset:
        boxes = boxes + boxes.new_tensor([0, 0, offset, offset])
    return nms(boxes, scores, iou_threshold)


def _missing_operator(name: str) -> Callable[..., NoReturn]:
    if name.startswith("__"):
        raise AttributeError(name)

    def fail(*args: object, **kwargs: object) -> NoReturn:
        raise NotImplementedError(f"The operator '{name}' needs a compiled mmcv 2.0.x; mmcv-lite lacks it.")

    return fail


class _StandIn:
    """The last finder that Python asks, so a compiled extension always wins."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name == "mmcv._ext" else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(nms=_nms, __getattr__=_missing_operator)


def install() -> None:
    sys.meta_path.append(_StandIn())
