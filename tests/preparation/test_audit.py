import cv2
import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from tests.preparation.sources import HEIGHT, WIDTH, put_image, view

from tcsn_yolo.data.frames import Frame, write_frames
from tcsn_yolo.data.prepared import LabelledImage, Part, PreparedSet
from tcsn_yolo.media.images import write_image
from tcsn_yolo.preparation import views
from tcsn_yolo.preparation.audit import audit, has_near_twin


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(views, "_BLOCK", 2)


def test_twins_are_found_at_another_size_and_in_other_light(tmp_path):
    references = [put_image(tmp_path / f"{camera}.jpg", camera) for camera in range(10)]
    write_image(tmp_path / "large.jpg", cv2.resize(view(9, frame=1), (1536, 1024)))
    queries = [tmp_path / "large.jpg", put_image(tmp_path / "new.png", 10), references[0]]
    assert has_near_twin(queries, references) == [True, False, True]
    assert has_near_twin(queries, []) == [False] * 3
    assert has_near_twin([], references) == []


def test_black_bars_and_blank_images_make_no_twins(tmp_path):
    for camera in range(2):
        pixels = view(camera)
        pixels[:, :55] = pixels[:, -55:] = 0
        write_image(tmp_path / f"bars{camera}.png", pixels)
        write_image(tmp_path / f"blank{camera}.png", np.full_like(pixels, 90 * camera))
    assert has_near_twin(sorted(tmp_path.glob("*0.png")), sorted(tmp_path.glob("*1.png"))) == [False, False]


def test_pairs_join_each_view_across_blocks(tmp_path):
    paths = [put_image(tmp_path / f"{number}.jpg", number % 3, number) for number in range(11)]
    rows, columns = zip(*views.same_view_pairs(views.read_signatures(paths)), strict=True)
    _, found = connected_components(coo_array(([1] * len(rows), (rows, columns)), (11, 11)), directed=False)
    assert found.tolist() == [number % 3 for number in range(11)]


def test_clear_frames_count_as_training_and_unlabelled_ones_do_not(tmp_path):
    data = PreparedSet(tmp_path)
    for split, cameras in (("train", [0]), ("test", [0, 1, 2, 3])):
        files = [put_image(data.image_dir / f"{split}{n}.jpg", n, len(split)).name for n in cameras]
        data.write(split, Part(("smoke",), tuple(LabelledImage(file, WIDTH, HEIGHT) for file in files)))
    assert audit(data, data, ["test"])[0].share == 0.25
    write_frames(
        data.frames_file,
        [
            Frame(file=put_image(data.image_dir / "c.jpg", 1).name, camera="x", label="clear", split="train"),
            Frame(file=put_image(data.image_dir / "u.jpg", 2).name, label="unlabelled", split="train"),
            Frame(file="test3.jpg", camera="x", label="clear", split="test"),
        ],
    )
    (overlap,) = audit(data, data, ["test"])
    assert (overlap.twins, overlap.cameras) == (("test0.jpg", "test1.jpg"), ("x",))
