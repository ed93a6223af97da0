"""SAM 2.1 tiny, the peer for selection. It needs transformers."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

SAM = "facebook/sam2.1-hiera-tiny"


@cache
def loaded() -> tuple[Any, Any]:
    from transformers import Sam2Model, Sam2Processor

    return Sam2Model.from_pretrained(SAM).requires_grad_(False), Sam2Processor.from_pretrained(SAM)


class Sam:
    """One photo, encoded once for any number of prompts."""

    def __init__(self, photo: np.ndarray) -> None:
        self.model, self.processor = loaded()
        inputs = self.processor(images=photo, return_tensors="pt")
        self.features, self.sizes = self.model.get_image_embeddings(inputs["pixel_values"]), inputs["original_sizes"]

    def answer(self, given: Mapping[str, object], last: object = None) -> tuple[np.ndarray, object]:
        """The top-ranked mask, and its logits, which are the `last` of a further click."""
        prompt = self.processor(original_sizes=self.sizes, return_tensors="pt", **given)
        answer = self.model(
            image_embeddings=self.features,
            input_masks=last,
            multimask_output=last is None,
            **{name: prompt[name] for name in given},
        )
        best, masks = int(answer.iou_scores.argmax()), self.processor.post_process_masks(answer.pred_masks, self.sizes)
        return np.asarray(masks[0][0, best]), answer.pred_masks[:, :, best]
