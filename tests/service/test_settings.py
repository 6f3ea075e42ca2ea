"""The command line, the site file and `--check`."""

import re
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from tests.sequences import jpeg, red_detector, view
from tests.service.running import read_settings, upload
from tests.service.servers import BASIC, CERTIFICATES, PASSWORD, Receiver, serve

from tcsn_yolo.cli import main, options
from tcsn_yolo.service.settings import Mask

SITE = """
interval: 30
timezone: Europe/Madrid
out: kept
webhooks:
  - http://127.0.0.1/hooks/${file:token}
cameras:
  01: frames
  no:
    source: https://admin:${CAMERA_PASSWORD}@127.0.0.1/still
    certificate: camera.pem
    interval: 5
    threshold: 0.6
    masks:
      - [1, 2, 3, 4]
      - {view: 012345, box: "5,6,7,8"}
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("CAMERA_PASSWORD", "s3cret@/#é")
    monkeypatch.setattr(options, "load_model", lambda *_, **__: red_detector())
    (tmp_path / "frames").mkdir()
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfa/s3cret\r\n")
    (tmp_path / "camera.pem").write_bytes((CERTIFICATES / "camera.pem").read_bytes())
    return tmp_path / "site.yaml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_site_file_gives_each_camera_its_own_settings(encoding, site):
    site.write_text(SITE, encoding, newline="\r\n")
    settings = read_settings(
        "--site", site, "--threshold=0.3", "--mask=no=9,9,10,10", "more=http://127.0.0.1"
    )
    folder, camera, more = settings.sources
    assert (folder.name, folder.source, folder.timezone) == (
        "01",
        site.parent / "frames",
        ZoneInfo("Europe/Madrid"),
    )
    assert [(one.interval, one.threshold) for one in (folder, camera, more)] == [
        (30, 0.3),
        (5, 0.6),
        (30, 0.3),
    ]
    assert camera.masks == (Mask((1, 2, 3, 4)), Mask((5, 6, 7, 8), "012345"), Mask((9, 9, 10, 10)))
    assert camera.source.login == ("admin", "s3cret@/#é")
    assert (settings.out, settings.webhooks[0].url.path) == (site.parent / "kept", "/hooks/a/s3cret")
    assert "s3cret" not in repr(settings)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("interval: 5", "intervall: 5", "cameras.no.intervall: There is no such key"),
        ("interval: 5", "interval: s3cret", "cameras.no.interval: Input should be a valid number"),
        ("threshold: 0.6", "threshold: 60", "cameras.no.threshold: Input should be less than or equal to 1"),
        ("threshold: 0.6", "threshold: 0,6", "cameras.no.threshold: Input should be a valid number"),
        ("Europe/Madrid", "Europe", "timezone: "),
        ("Europe/Madrid", "CEST", "timezone: "),
        ("[1, 2, 3, 4]", "[3, 2, 1, 4]", "cameras.no.masks.1: A mask is four numbers"),
        ("  no:", "  01:", "line 9: `01` is there twice"),
        ("01: frames", "01: missing", "cameras.01: missing is not a folder"),
        ("01: frames", "01: admin:s3cret@127.0.0.1", "cameras.01: A source is not a folder"),
        ("01: frames", "rtsp://admin:s3cret@127.0.0.1: frames", "cameras.…"),
        ("01: frames", "01: rtsp://admin:s3cret: x", "line 8: It is not YAML"),
        ("    interval: 5", "\tinterval: 5", "line 12: It is not YAML"),
        ("CAMERA_PASSWORD", "UNSET", "cameras.no: The environment variable UNSET is not set"),
        ("file:token", "file:absent", "webhooks.1: .*absent cannot be read"),
        ("camera.pem", "token", "cameras.no: The certificate .* not in PEM format"),
        ("https:", "http:", "cameras.no: A certificate is for https"),
        (SITE, "", "cameras: It is missing"),
        (SITE, "s3cret", "as a whole: It should hold keys"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_in_a_site_file_is_named_by_its_key_and_shows_no_password(old, new, message, site, capsys):
    site.write_text(SITE.replace(old, new))
    assert main(["watch", "--site", str(site)]) == 1
    error = capsys.readouterr().err.replace(str(site.parent), "")
    assert re.search(f"site.yaml, {message}", error) and "s3cret" not in error


def test_the_documented_site_file_is_valid(site, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/watch.md").read_text()
    site.write_text(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    monkeypatch.setenv("RIDGE_PASSWORD", "s3cret")
    (site.parent / "uploads").mkdir()
    (site.parent / "camera.pem").rename(site.parent / "mast.pem")
    for name in ("mast-password", "slack-address"):
        (site.parent / name).write_text("https://127.0.0.1")
    assert [source.name for source in read_settings("--site", site).sources] == ["ridge", "mast", "valley"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rtsp://a:s3cret/x@127.0.0.1"], "%2F"),
        (["a:s3cret@127.0.0.1/x"], "not a folder"),
        (["ftp://a:s3cret@127.0.0.1"], "must begin with"),
        (["http://a:s3cret@127.0.0.1", "--once"], "is live"),
        (["a=.", "b=.", "--mask", "1,1,2,2"], "camera's name"),
        ([".", "--mask", "rtsp://a:s3cret@127.0.0.1=1,1,2,2"], "camera's name"),
        ([".", "--mask", "rtsp://a:s3cret@127.0.0.1"], "left,top,right,bottom"),
        ([".", "--mask", "5,1,2,2"], "left,top,right,bottom"),
        ([".", "--webhook", "a:s3cret@127.0.0.1"], "address"),
        ([], "--site"),
    ],
)
def test_bad_arguments_are_refused_without_showing_a_password(arguments, message, capsys):
    assert main(["watch", *arguments]) == 1
    error = capsys.readouterr().err
    assert message in error and "s3cret" not in error


def test_check_tries_everything_once_and_says_what_is_wrong(site, monkeypatch, capsys):
    monkeypatch.setenv("CAMERA_PASSWORD", PASSWORD)
    upload(site.parent / "frames/north/latest.jpg", view())
    upload(site.parent / "frames/east/20190813_120000.jpg", view())
    receiver = Receiver()

    def camera(request):
        return (200, jpeg(view())) if request.headers["Authorization"] == BASIC else (401, b"")

    with serve(camera, "camera") as host, serve(receiver) as hook:
        site.write_text(SITE.replace("@127.0.0.1", f"@{host}").replace("//127.0.0.1", f"//{hook}"))
        assert main(["watch", "--check", "--site", str(site), f"strange=https://{host}/s3cret"]) == 1
        table = capsys.readouterr().out
        for row in (
            "01/north +ok +files of 128 x 96",
            "01/east +FAILED .*--timezone",
            "no +ok +snapshots of 128 x 96",
            "strange +FAILED +its certificate is not trusted",
            f"Webhook 1 at http://{hook} +ok",
            "Store in .* ok",
        ):
            assert re.search(f"^{row}", table, re.MULTILINE), table
        assert receiver.kinds() == ["test"] and "s3cret" not in table and not (site.parent / "kept").exists()
        (site.parent / "frames/east/20190813_120000.jpg").unlink()
        assert main(["watch", "--check", "--site", str(site)]) == 0
