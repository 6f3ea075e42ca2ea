import pytest

from tcsn_yolo.preparation.pipeline import Options, prepare
from tcsn_yolo.preparation.report import Report


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "set"


@pytest.fixture
def run(source, out, monkeypatch):
    """Prepares `source`, or others, into `out`. The pictures are slow, and left to the command's tests."""
    monkeypatch.setattr(Report, "write", lambda self, folder: None)

    def run(*sources, out=out, **options):
        return prepare(sources or [source], out, Options(**options))

    return run
