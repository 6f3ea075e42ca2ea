"""MMDetection's tools, such as DetInferencer, look parts up in their own scope and not in the config's."""

from mmdet.models import BaseDetector
from mmyolo.registry import DATASETS, MODELS, TRANSFORMS


def share_with_every_scope() -> None:
    """Enters our data sets, transforms and detectors at the root. A detector finds its own parts."""
    for registry, kind in ((DATASETS, object), (TRANSFORMS, object), (MODELS, BaseDetector)):
        for name, part in registry.module_dict.items():
            if part.__module__.startswith("tcsn_yolo.") and issubclass(part, kind):
                registry.root.register_module(name, module=part)
