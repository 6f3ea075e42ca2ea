import functools
import http.server
import threading
from contextlib import contextmanager
from pathlib import Path

import mmyolo
import numpy as np
import pytest
import torch
from huggingface_hub import hf_hub_download
from mmengine import Config
from mmengine.logging import HistoryBuffer
from tests.training import load, score, train

from tcsn_yolo.cli import main
from tcsn_yolo.engine import cost, weights
from tcsn_yolo.engine.checkpoints import read_checkpoint
from tcsn_yolo.engine.config import load_config
from tcsn_yolo.errors import UserError


@pytest.fixture(scope="module")
def stock_yolov8(tmp_path_factory):
    """MMYOLO's own 80-class YOLOv8-n, and a checkpoint of it with what MMEngine puts in one."""
    path = Path(mmyolo.__file__).parent / ".mim/configs/yolov8/yolov8_n_syncbn_fast_8xb16-500e_coco.py"
    model = cost.build_model(Config.fromfile(path)).eval()
    logs = {
        "log_scalars": {"train/loss": HistoryBuffer([1.0], [1])},
        "runtime_info": {"best": np.float64(0.5)},
    }
    checkpoint = tmp_path_factory.mktemp("stock") / "yolov8_n.pth"
    torch.save({"meta": {"cfg": "text"}, "state_dict": model.state_dict(), "message_hub": logs}, checkpoint)
    return model, checkpoint


def test_a_yolov8_start_computes_what_yolov8_does(stock_yolov8):
    stock, checkpoint = stock_yolov8
    ours = cost.build_model(load_config("tcsn_yolo_n", ["model.backbone.soft_sppf=False"])).eval()
    ours.init_weights()
    weights.load_starting_point(ours, read_checkpoint(checkpoint)["state_dict"], "stock")
    x = torch.rand(1, 3, 64, 96)
    torch.testing.assert_close(ours.extract_feat(x), stock.extract_feat(x), rtol=1e-3, atol=1e-4)
    assert not ours.neck.top_down_layers[1].main_conv.conv.weight[:, 192:].any()


def test_load_from_reports_briefly_and_resume_ignores_it(stock_yolov8, tiny_set, tmp_path, capsys):
    option = ["--cfg-options", f"load_from={stock_yolov8[1]}"]
    assert train(tiny_set, tmp_path, *option) == 0
    report = capsys.readouterr().out.split("Training on")[0].splitlines()
    assert len(report) == 3
    assert "backbone.stage4.3" in report[1]
    assert "neck.fusion" in report[1]
    assert "cls_preds" in report[2]
    assert train(tiny_set, tmp_path, *option, "--resume") == 0
    assert "resuming after epoch 1" in capsys.readouterr().out


@pytest.mark.parametrize(("config", "cause"), [("tcsn_yolo_s", "another size"), ("detr_r50", "another kind")])
def test_a_start_from_another_model_is_refused(stock_yolov8, config, cause):
    with pytest.raises(UserError, match=cause):
        weights.load_starting_point(
            cost.build_model(load_config(config)), stock_yolov8[0].state_dict(), "stock"
        )


def test_a_checkpoint_must_fit_the_tested_model(trained, stock_yolov8, tiny_set, tmp_path, capsys):
    assert (
        score(trained / "best.pth", tiny_set, tmp_path, "--cfg-options", "model.backbone.soft_sppf=False")
        == 1
    )
    assert "soft_sppf was true, and is now false" in capsys.readouterr().err
    assert score(stock_yolov8[1], tiny_set, tmp_path) == 1
    assert "it lacks: backbone.stage4.3" in capsys.readouterr().err


def test_pickled_code_is_refused(tmp_path):
    class MakesAFile:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"state_dict": {"a": torch.zeros(1)}, "meta": MakesAFile()}, tmp_path / "code.pth")
    with pytest.raises(UserError, match="would run stored code"):
        read_checkpoint(tmp_path / "code.pth")
    assert not (tmp_path / "ran").exists()


def test_a_stored_config_is_never_run(trained, tiny_set, tmp_path):
    checkpoint = load(trained / "epoch_2.pth")
    checkpoint["meta"]["config"] = f"x = open({str(tmp_path / 'ran')!r}, 'w').close()"
    torch.save(checkpoint, tmp_path / "epoch_2.pth")
    assert train(tiny_set, tmp_path, "--resume", epochs=2) == 0
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:200]), "truncated"),
        (lambda path: path.write_bytes(b""), "truncated"),
        (lambda path: path.write_text("<html>Not found</html>"), "not a PyTorch checkpoint"),
        (lambda path: torch.save([1, 2], path), "no model weights"),
        (lambda path: torch.save({**load(path), "meta": {"tcsn_yolo_format": 3}}, path), "newer tcsn-yolo"),
        (Path.unlink, "does not exist"),
    ],
)
def test_a_bad_file_gets_a_message(tmp_path, damage, cause):
    path = tmp_path / "model.pth"
    torch.save({"state_dict": {"a": torch.zeros(100)}}, path)
    damage(path)
    with pytest.raises(UserError, match=cause):
        read_checkpoint(path)


@contextmanager
def serving(answer):
    """Yields host:port. `answer(request)` gives the content, and how many of its bytes are sent."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            content, sent = answer(self)
            self.send_response(200)
            for header in (("Content-Length", len(content)), ("ETag", '"1"'), ("X-Repo-Commit", "a" * 40)):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content[:sent] if self.command == "GET" else b"")

        def do_HEAD(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_an_address_gives_its_own_and_latest_weights(tmp_path):
    def answer(request):
        return (tmp_path / "served.pth").read_bytes(), None

    with serving(answer) as host:
        for value, run in enumerate(["run1", "run2", "run2"]):
            torch.save({"a": torch.tensor(value)}, tmp_path / "served.pth")
            assert read_checkpoint(f"http://{host}/{run}/best.pth")["state_dict"]["a"] == value


@pytest.mark.parametrize("source", ["hf://owner/model", "http://me:hunter2@HOST/best.pth"])
def test_a_cut_download_gets_a_message(tmp_path, monkeypatch, source):
    monkeypatch.setattr("time.sleep", lambda _: None)
    with serving(lambda _: (bytes(1000), 10)) as host:
        local = functools.partial(hf_hub_download, endpoint=f"http://{host}", cache_dir=tmp_path, token=False)
        monkeypatch.setattr("tcsn_yolo.engine.checkpoints.hf_hub_download", local)
        with pytest.raises(UserError, match=r"Cannot download (hf://owner/model|http://127\S+/best.pth): "):
            read_checkpoint(source.replace("HOST", host))


def test_the_password_of_load_from_is_sent_but_neither_shown_nor_saved(trained, tiny_set, tmp_path, capfd):
    requests = []

    def answer(request):
        requests.append((request.path, request.headers["Authorization"]))
        return (trained / "best.pth").read_bytes(), None

    with serving(answer) as host:
        option = f"--cfg-options=load_from=http://me:hunter2@{host}/run/best.pth?key=hunter2"
        assert train(tiny_set, tmp_path, option) == 0
    assert main(["config", "tcsn_yolo_n", option, "--out", str(tmp_path)]) == 0
    assert requests == [("/run/best.pth?key=hunter2", "Basic bWU6aHVudGVyMg==")]
    assert "hunter2" not in "".join(capfd.readouterr())
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]
    assert Config.fromfile(tmp_path / "tcsn_yolo_n.py").load_from == f"http://{host}/run/best.pth"
