"""Fitting an anchor-based head to the training set."""

import numpy as np
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmyolo.registry import HOOKS

from tcsn_yolo.engine.config import image_size
from tcsn_yolo.engine.hooks.progress import report


@HOOKS.register_module()
class AnchorFitHook(Hook):
    """Fits the anchors before the first step, unless a checkpoint brought fitted ones."""

    def before_train(self, runner: Runner) -> None:
        head, dataset = (
            getattr(runner.model, "module", runner.model).bbox_head,
            runner.train_dataloader.dataset,
        )
        if runner.iter or head.anchors_are_fitted:
            return
        size, sizes = image_size(runner.cfg), []
        for info in map(dataset.get_data_info, range(len(dataset))):
            long_side = max(info["width"], info["height"])
            scale = (size or long_side) / long_side
            boxes = [instance["bbox"] for instance in info["instances"] if not instance["ignore_flag"]]
            sizes += [(scale * (x2 - x1), scale * (y2 - y1)) for x1, y1, x2, y2 in boxes]
        head.fit_anchors(np.array(sizes).reshape(-1, 2))
        if not head.anchors_are_fitted:
            report(runner, "The boxes have too few different sizes to fit anchors to, so the config's stay.")
        runner.logger.info(f"Anchors: {head.anchors.round().int().tolist()}")
