import numpy as np

from tcsn_yolo.synthetic.generated import generate_set
from tcsn_yolo.synthetic.plumes import make_plume


def test_a_plume_lies_in_its_box():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        source = rng.uniform(0, [160, 120])
        plume = make_plume(rng, (120, 160), tuple(source), length=rng.uniform(4, 80))
        x1, y1, x2, y2 = plume.box
        change = plume.blend(np.zeros((120, 160, 3), np.uint8))[..., 1].astype(float)
        assert 0 <= x1 < x2 <= 160
        assert 0 <= y1 < y2 <= 120
        assert change[y1:y2, x1:x2].sum() > 0.7 * change.sum() > 0


def test_a_seed_repeats_and_no_image_is_in_two_parts(tmp_path):
    counts = {"train": 3, "val": 3, "test": 3}
    sets = [generate_set(tmp_path / name, counts, width=64, height=64) for name in "ab"]
    first, second = ([path.read_bytes() for path in sorted(made.image_dir.iterdir())] for made in sets)
    assert first == second
    assert len(set(first)) == 9
