"""A history for frames that have masks but no times: the scene is put in order, and given a past."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from tcsn_yolo.inference.history import Floats, History, Planes, exposure_gain, floats
from tcsn_yolo.media.images import Pixels

Mask = NDArray[np.bool_]

_FRAME_SECONDS = 60
_PAST_FRAMES = 10
# A mask leaves out the plume's thin edge.
_EDGE_SHARE = 0.012


def imagine_history(images: Sequence[Pixels], masks: Sequence[Mask]) -> Iterator[tuple[int | None, Planes]]:
    """The planes of one fire's frames, by their positions. First come those of the clear past, under None."""
    order = _likely_order(images, masks)
    reach = 2 * round(_EDGE_SHARE * max(masks[0].shape)) + 1
    grown = [cv2.dilate(mask.astype(np.uint8), np.ones((reach, reach), np.uint8)) > 0 for mask in masks]
    clear_view = _clear_view([images[n] for n in order], [grown[n] for n in order])
    history, clear = History(), None
    # Run backwards, the scene's own clouds and shadows lead up to its first frame.
    past = order[:: -(-len(order) // _PAST_FRAMES)][::-1]
    for step, n in enumerate(past, -len(past)):
        hidden = clear_view * exposure_gain(floats(images[n]), clear_view)
        weight = floats(cv2.blur(grown[n].astype(np.float32), (reach // 2 + 1,) * 2))[..., None]
        painted = (images[n] + weight * (hidden - images[n])).round().clip(0, 255).astype(np.uint8)
        clear = history.add(painted, _FRAME_SECONDS * step)
    if clear is None:
        return
    yield None, clear
    for step, n in enumerate(order):
        if (planes := history.add(images[n], _FRAME_SECONDS * step)) is not None:
            yield n, planes


def _likely_order(images: Sequence[Pixels], masks: Sequence[Mask]) -> list[int]:
    """From the smallest plume on, always to the frame that looks most like the last."""
    small = np.array([cv2.resize(image, (80, 60), interpolation=cv2.INTER_AREA) for image in images], float)
    small /= small.mean((1, 2), keepdims=True) + 1
    order = [int(np.argmin([mask.sum() for mask in masks]))]
    left = sorted(set(range(len(images))) - set(order))
    while left:
        order.append(left.pop(int(np.abs(small[left] - small[order[-1]]).mean((1, 2, 3)).argmin())))
    return order


def _clear_view(images: Sequence[Pixels], masks: Sequence[Mask]) -> Floats:
    """Each pixel from the first frame that shows it. The plume's foot, which none shows, is painted in."""
    view, unknown = floats(images[0]).copy(), masks[0].copy()
    for image, mask in zip(images[1:], masks[1:], strict=True):
        shown = unknown & ~mask
        view[shown] = image[shown] / exposure_gain(floats(image), view)
        unknown &= mask
    # Landscapes and skies run in level bands, so each row is filled from its own ends.
    columns = np.arange(view.shape[1])
    for row, gap in zip(view, unknown, strict=True):
        if gap.any() and not gap.all():
            for channel in row.T:
                channel[gap] = np.interp(columns[gap], columns[~gap], channel[~gap])
    return view
