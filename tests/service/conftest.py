from types import SimpleNamespace

import pytest
from tests.service.running import Output

from tcsn_yolo.service import output as log
from tcsn_yolo.service import watch
from tcsn_yolo.service.notifiers import base, lines
from tcsn_yolo.service.sources import folders
from tcsn_yolo.service.store import database


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(folders, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(database, "RETRY_SECONDS", 0.02)
    monkeypatch.setattr(watch, "_TICK_SECONDS", 0.02)
    monkeypatch.setattr(base, "_FIRST_WAIT", 0.02)
    monkeypatch.setattr(base, "_LONGEST_WAIT", 0.05)


@pytest.fixture
def output(tmp_path_factory, monkeypatch):
    own = Output(tmp_path_factory.mktemp("output"))
    for module in (lines, log):
        monkeypatch.setattr(module, "sys", SimpleNamespace(stdout=own.stdout, stderr=own.stderr))
    with own.stdout, own.stderr:
        yield own


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
