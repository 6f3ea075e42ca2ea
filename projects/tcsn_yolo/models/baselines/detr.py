"""MMDetection's DETR, with its boxes in fp32 and the authors' COCO weights as a starting point."""

import re
from typing import Any

import torch
from mmdet.models import DETR
from mmdet.structures import SampleList
from mmdet.structures.bbox import bbox_cxcywh_to_xyxy
from mmengine import DefaultScope
from mmengine.dist import is_distributed
from mmyolo.registry import MODELS
from torch import Tensor

from ..precision import no_autocast

_STRIDE = 32
# From the names of facebook/detr-resnet-* on Hugging Face to MMDetection's, applied in order.
_RENAMES = [
    (r"^model\.backbone\.conv_encoder\.model\.", "backbone."),
    (r"^model\.input_projection\.", "neck.convs.0.conv."),
    (r"^model\.query_position_embeddings\.", "query_embedding."),
    (r"^model\.decoder\.layernorm\.", "decoder.post_norm."),
    (r"^model\.", ""),
    (r"^class_labels_classifier\.", "bbox_head.fc_cls."),
    (r"^bbox_predictor\.layers\.0\.", "bbox_head.reg_ffn.layers.0.0."),
    (r"^bbox_predictor\.layers\.1\.", "bbox_head.reg_ffn.layers.1."),
    (r"^bbox_predictor\.layers\.2\.", "bbox_head.fc_reg."),
    (r"\.self_attn_layer_norm\.", ".norms.0."),
    (r"\.encoder_attn_layer_norm\.", ".norms.1."),
    (r"^(encoder\..*)\.final_layer_norm\.", r"\1.norms.1."),
    (r"^(decoder\..*)\.final_layer_norm\.", r"\1.norms.2."),
    (r"\.fc1\.", ".ffn.layers.0.0."),
    (r"\.fc2\.", ".ffn.layers.1."),
    (r"\.self_attn\.", ".self_attn.attn."),
    (r"\.encoder_attn\.", ".cross_attn.attn."),
]


@MODELS.register_module()
class SmokeDETR(DETR):
    """Takes DETR's arguments."""

    def __init__(self, **kwargs: Any) -> None:
        with DefaultScope.overwrite_default_scope("mmyolo"):
            super().__init__(**kwargs)

    def loss(self, batch_inputs: Tensor, batch_data_samples: SampleList) -> dict[str, Tensor]:
        states = self._states(batch_inputs, batch_data_samples)
        # Matching reads thousands of single numbers, and on a GPU each read is a wait. NCCL needs it there.
        device = states.device if is_distributed() else torch.device("cpu")
        with no_autocast(states):
            scores, boxes = self.bbox_head(states)
            labelled = [sample.gt_instances.to(device) for sample in batch_data_samples]
            metas = [sample.metainfo for sample in batch_data_samples]
            return self.bbox_head.loss_by_feat(scores.to(device), boxes.to(device), labelled, metas)

    def predict(
        self, batch_inputs: Tensor, batch_data_samples: SampleList, rescale: bool = True
    ) -> SampleList:
        states = self._states(batch_inputs, batch_data_samples)
        with no_autocast(states):
            results = self.bbox_head.predict(states, batch_data_samples, rescale=rescale)
        return self.add_pred_to_datasample(batch_data_samples, results)

    def candidates(self, inputs: Tensor, content: Tensor) -> tuple[Tensor, Tensor]:
        """Every query's box and scores, for one image that is padded beyond `content` (height, width)."""
        (features,) = self.extract_feat(inputs)
        # DETR.pre_transformer makes this mask from Python's numbers, which an export would freeze.
        rows, columns = (
            torch.arange(features.shape[2 + axis], device=inputs.device) * _STRIDE >= content[axis]
            for axis in (0, 1)
        )
        mask = (rows[:, None] | columns)[None]
        tokens, places = (x.flatten(2).transpose(1, 2) for x in (features, self.positional_encoding(mask)))
        memory = self.forward_encoder(tokens, mask.flatten(1), places)["memory"]
        queries, _ = self.pre_decoder(memory)
        states = self.forward_decoder(**queries, memory_mask=mask.flatten(1), memory_pos=places)
        with no_autocast(inputs):
            logits, boxes = self.bbox_head(states["hidden_states"][-1].float())
        scores = logits.softmax(-1)[..., :-1]
        best = scores * (scores == scores.amax(-1, keepdim=True))
        return bbox_cxcywh_to_xyxy(boxes) * content[[1, 0, 1, 0]], best

    def _states(self, inputs: Tensor, samples: SampleList) -> Tensor:
        return self.forward_transformer(self.extract_feat(inputs), samples)["hidden_states"].float()

    def adapt_weights(self, weights: dict[str, Any], prefix: str) -> None:
        """Renames Hugging Face's weights, and joins each attention's three projections into one."""
        if "model.input_projection.weight" not in weights:
            return
        for name in list(weights):
            renamed = name
            for pattern, replacement in _RENAMES:
                renamed = re.sub(pattern, replacement, renamed)
            weights[renamed] = weights.pop(name)
        for name in [name for name in weights if ".q_proj." in name]:
            parts = [weights.pop(name.replace("q_proj", f"{part}_proj")) for part in "qkv"]
            weights[name.replace("q_proj.", "in_proj_")] = torch.cat(parts)
