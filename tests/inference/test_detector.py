import cv2
import numpy as np
import pytest
import torch
from PIL import ExifTags, Image
from tests.sequences import PATCH, red_detector, view
from torchvision.ops import batched_nms

from tcsn_yolo.errors import UserError
from tcsn_yolo.workers import map_ahead


def test_paths_and_arrays_give_boxes_in_the_frames_own_pixels(tmp_path):
    pixels = view(patch=(200, 100, 280, 160), size=(448, 252))
    cv2.imwrite(str(tmp_path / "frame.png"), pixels)
    for source in (pixels, tmp_path / "frame.png", str(tmp_path / "frame.png")):
        np.testing.assert_allclose(red_detector()(source).boxes, [[200, 100, 280, 160]], atol=3.5)


def test_a_large_sideways_jpeg_is_searched_upright(tmp_path):
    upright = view(patch=(160, 640, 400, 800), size=(768, 1024))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(upright)[..., ::-1]).save(tmp_path / "frame.jpg", exif=exif, quality=98)
    np.testing.assert_allclose(red_detector()(tmp_path / "frame.jpg").boxes, [[160, 640, 400, 800]], atol=9)


def test_nms_is_torchvisions():
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 60, (200, 2))
    boxes = np.hstack([corners, corners + rng.uniform(5, 30, (200, 2))]).astype(np.float32)
    scores = rng.random((200, 2), np.float32)
    found = red_detector(lambda *_: (boxes, scores), min_score=0.6)(view())
    cells, labels = np.nonzero(scores >= 0.6)
    kept = batched_nms(*map(torch.tensor, (boxes[cells], scores[cells, labels], labels)), 0.5)[:100]
    np.testing.assert_array_equal(found.boxes, boxes[cells][kept])


def test_a_large_frame_keeps_its_small_plume_and_its_large_one_whole():
    pixels = view(patch=(100, 200, 500, 400), size=(1024, 768))
    # A gap that only the closer look resolves, and a patch that only it can see.
    pixels[200:400, 302:304] = (255, 255, 255)
    pixels[404:408, 804:808] = (0, 0, 255)
    assert len(red_detector(sizes=[128])(pixels)) == 1
    assert len(red_detector(sizes=[256])(pixels)) == 3
    np.testing.assert_allclose(
        red_detector()(pixels).boxes, [[100, 200, 500, 400], [804, 404, 808, 408]], atol=5
    )


@pytest.mark.parametrize(
    ("width", "usual", "thorough"),
    [
        (160, [128], [128]),
        (200, [128], [128, 200]),
        (512, [128, 256], [128, 256]),
        (800, [128, 300], [128, 300]),
        (2048, [128, 384], [128, 384]),
    ],
)
def test_which_frames_get_a_closer_look(width, usual, thorough):
    frames = (red_detector(thorough=choice).scale(view(size=(width, 96))) for choice in (False, True))
    assert [[image.shape[1] for image in frame.images] for frame in frames] == [usual, thorough]


def test_a_camera_always_looks_closely():
    pixels = view(size=(256, 192))
    pixels[101:103, 101:103] = (0, 0, 255)
    assert (len(red_detector()(pixels)), len(red_detector().camera()(pixels, 0))) == (0, 1)


def test_a_camera_hands_the_model_its_history_and_a_still_image_blank_planes():
    seen = []

    def engine(pixels, content, lowest):
        seen.append(pixels)
        return np.zeros((0, 4), np.float32), np.zeros((0, 1), np.float32)

    detector = red_detector(engine, history=True)
    camera = detector.camera()
    camera(view(), 0)
    camera(view(patch=PATCH), 60)
    detector(view())
    assert [bool((pixels[..., 3:] == 114).all()) for pixels in seen] == [True, False, True]


@pytest.mark.parametrize(
    "pixels", [np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3)), np.zeros((0, 9, 3), np.uint8)]
)
def test_other_arrays_are_refused(pixels):
    with pytest.raises(UserError, match="uint8"):
        red_detector()(pixels)


def test_work_is_taken_only_a_little_ahead():
    items = iter(range(10_000))
    results = map_ahead(lambda number: 2 * number, items)
    assert [next(results) for _ in range(3)] == [0, 2, 4]
    assert next(items) < 1000
