"""Compares our DETR-R50, loaded from Hugging Face's weights, with the `transformers` implementation.

Needs `pip install transformers timm`.
"""

import argparse
from pathlib import Path

import torch
from mmdet.structures import DetDataSample
from transformers import DetrForObjectDetection

from tcsn_yolo.engine import config, cost, weights
from tcsn_yolo.engine.checkpoints import read_checkpoint
from tcsn_yolo.media.images import read_image

MODEL = "facebook/detr-resnet-50"
COCO_IDS = 91


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path)
    frame = torch.from_numpy(read_image(parser.parse_args().image)).permute(2, 0, 1)

    ours = cost.build_model(config.load_config("detr_r50", [f"model.bbox_head.num_classes={COCO_IDS}"]))
    print(weights.load_starting_point(ours, read_checkpoint(f"hf://{MODEL}")["state_dict"], MODEL))
    sample = DetDataSample(metainfo={"img_shape": tuple(frame.shape[1:])})
    batch = ours.eval().data_preprocessor({"inputs": [frame], "data_samples": [sample]})
    logits, boxes = (layers[-1] for layers in ours(**batch, mode="tensor"))

    reference = DetrForObjectDetection.from_pretrained(MODEL, use_kernels=False)
    theirs = reference.eval()(batch["inputs"])
    print(f"largest difference in class logits: {(logits - theirs.logits).abs().max():.1e}")
    print(
        f"largest difference in boxes, as a share of the side: {(boxes - theirs.pred_boxes).abs().max():.1e}"
    )


if __name__ == "__main__":
    main()
