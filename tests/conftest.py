"""Fixtures that the whole suite shares."""

import os
from pathlib import Path

import pytest
from tests.sequences import write_sequence_set

from tcsn_yolo.synthetic.generated import generate_set

REAL_DATA = Path(os.environ.get("TCSN_YOLO_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def real_data() -> Path:
    if not REAL_DATA.is_dir():
        pytest.skip(f"the real data sets are not in {REAL_DATA}; set TCSN_YOLO_DATA")
    return REAL_DATA


@pytest.fixture(scope="session")
def tiny_set(tmp_path_factory) -> Path:
    """A prepared set of generated 96 × 64 frames. Tests must not change it."""
    root = tmp_path_factory.mktemp("data") / "tiny"
    return generate_set(root, {"train": 12, "val": 4, "test": 5}, width=96, height=64).root


@pytest.fixture(scope="session")
def sequence_set(tmp_path_factory) -> Path:
    """A prepared set with a camera's sequence in each part. Tests must not change it."""
    return write_sequence_set(tmp_path_factory.mktemp("data") / "sequences")
