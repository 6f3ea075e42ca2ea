"""Cameras at an address: logins, certificates, streams and proxies."""

import itertools
import threading
import time
from contextlib import closing

import pytest
from tests.sequences import PATCH, jpeg, view
from tests.service.running import HAIR_TRIGGER, wait_until, watching
from tests.service.servers import BASIC, CERTIFICATES, LOGIN, digest_is_right, drip, serve, serve_rtsp

from tcsn_yolo.media.images import ImageError
from tcsn_yolo.service import requests
from tcsn_yolo.service.addresses import CAMERA_SCHEMES, Address, LoginRefused, Unreachable
from tcsn_yolo.service.sources import network, web

PICTURE = jpeg(view())


def frames(url, count=1, certificate=None, interval=1e-9):
    address = Address(url, CAMERA_SCHEMES, certificate and CERTIFICATES / f"{certificate}.pem")
    with closing(network.connect(address, interval)) as source:
        return list(itertools.islice(source, count))


def guarded(challenges, logins):
    def camera(request):
        if login := request.headers["Authorization"]:
            logins.append(login)
            if login == BASIC or (
                login.startswith("Digest") and request.path in login and digest_is_right(login)
            ):
                return 200, PICTURE
        return 401, b"", *(("WWW-Authenticate", challenge) for challenge in challenges)

    return camera


def smoke():
    return (view(0, moment, PATCH) for moment in itertools.count())


@pytest.mark.parametrize(
    "challenges",
    [
        ['Digest realm="a, b c=d", nonce="n"'],
        ['Digest realm="r", nonce="n", qop="auth", algorithm=SHA-256, opaque="o"'],
        ['Digest realm="r", nonce="n", qop="auth", algorithm=MD5-sess'],
        ['Digest qop="auth-int, auth", realm="r", nonce="n", stale=FALSE'],
        ['Digest realm="r", nonce="n", algorithm=SHA-512-256', 'Digest realm="r", nonce="n", algorithm=MD5'],
        ['Basic realm="r"', 'Digest realm="r", nonce="n"'],
        ['Negotiate, Basic realm="r", Digest realm="r", nonce="n"'],
        ["Basic"],
        ['basic realm="r"'],
        [],
    ],
)
def test_each_login_works_and_digest_comes_before_basic(challenges):
    logins = []
    with serve(guarded(challenges, logins)) as host:
        assert frames(f"http://{LOGIN}@{host}/still.jpg?size=1")[0].image == PICTURE
    assert [login.split()[0] for login in logins] == ["Digest" if "Digest" in str(challenges) else "Basic"]


def test_an_unknown_login_is_named_and_gets_no_password():
    logins = []
    with serve(guarded(["NTLM"], logins)) as host, pytest.raises(Unreachable, match="other than Basic"):
        frames(f"http://{LOGIN}@{host}/")
    assert logins == []


def test_a_wrong_password_is_tried_once_and_then_left_alone(out, output):
    logins = []
    with (
        serve(guarded(['Digest realm="r", nonce="n"'], logins)) as host,
        watching(out, f"http://admin:wrong@{host}/", "--interval=0.01"),
    ):
        wait_until(output.kinds)
    assert [event["reason"] for event in output.events()] == ["it refuses the user name or password"]
    assert len(logins) == 1


def test_no_half_hour_holds_five_failed_logins():
    times = list(itertools.accumulate([0, *network.LOGIN_WAITS, *network.LOGIN_WAITS[-1:] * 5]))
    assert all(fifth - first > 1800 for first, fifth in zip(times, times[4:], strict=False))


def test_a_refused_login_is_tried_again_later(monkeypatch):
    monkeypatch.setattr(network, "LOGIN_WAITS", (0.05,))
    statuses = iter([401, 401, 200])
    with serve(lambda _: (next(statuses), PICTURE)) as host:
        items = network.live_frames(Address(f"http://{LOGIN}@{host}", ("http",)), 0.01, threading.Event())
        assert "refuses" in next(items).reason
        assert next(item for item in items if not hasattr(item, "reason")).image == PICTURE


def test_a_surprise_in_one_cameras_stream_is_only_its_own_failure(monkeypatch):
    monkeypatch.setattr(network, "connect", lambda *_: 1 / 0)
    items = network.live_frames(Address("rtsp://127.0.0.1", ("rtsp",)), 0.01, threading.Event())
    assert all("ZeroDivisionError" in item.reason for item in itertools.islice(items, 2))


def test_a_redirect_takes_the_login_along_only_on_the_same_server():
    logins = []
    camera = guarded(['Digest realm="r", nonce="n"'], logins)
    with serve(camera) as other:
        places = {"/here": "/moved", "/away": f"http://{other}/"}

        def moving(request):
            return (
                (302, b"", ("Location", places[request.path])) if request.path in places else camera(request)
            )

        with serve(moving) as host:
            assert frames(f"http://{LOGIN}@{host}/here")[0].image == PICTURE
            with pytest.raises(LoginRefused):
                frames(f"http://{LOGIN}@{host}/away")
    assert len(logins) == 1


@pytest.mark.parametrize("own", ["camera", "expired"])
def test_a_self_signed_camera_is_trusted_by_its_own_certificate_alone(own):
    with serve(lambda _: (200, PICTURE), own) as host:
        assert frames(f"https://{host}/", certificate=own)[0].image == PICTURE
        for wrong in {None, "camera", "expired"} - {own}:
            with pytest.raises(Unreachable, match=r"certificate is not trusted.*`certificate`"):
                frames(f"https://{host}/", certificate=wrong)


@pytest.mark.parametrize("has_length", [True, False])
@pytest.mark.parametrize("boundary", ["edge", '"--edge"'])
def test_mjpeg_gives_each_picture_however_it_is_cut(has_length, boundary):
    pictures = [jpeg(view(0, moment)) for moment in range(3)]
    lengths = [b"Content-Length: %d\r\n" % len(picture) if has_length else b"" for picture in pictures]
    body = b"".join(b"--edge\r\n%b\r\n%b\r\n" % part for part in zip(lengths, pictures, strict=True))
    header = "Content-Type", f"multipart/x-mixed-replace; boundary={boundary}"
    with serve(lambda _: (200, body, header)) as host:
        assert [frame.image for frame in frames(f"http://{host}/", 9)] == pictures
        assert len(frames(f"http://{host}/", 9, interval=1000)) == 1
    assert list(web._Body(bytes([byte]) for byte in body).parts(b"edge")) == pictures


def test_a_jpeg_without_its_end_marker_is_whole_and_one_that_is_cut_is_not():
    with serve(lambda request: (200, PICTURE[: int(request.path[1:])])) as host:
        whole, without, cut = (frames(f"http://{host}/{end}")[0] for end in (len(PICTURE), -2, -500))
    assert (without.pixels() == whole.pixels()).all() and without.jpeg() == PICTURE
    with pytest.raises(ImageError, match="truncated"):
        cut.pixels()


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (lambda: (None, drip(b"HTTP/1.1 200 OK\r\nSlow: ")), "does not answer in time"),
        (lambda: (200, drip(b"")), "takes more than"),
        (lambda: (200, bytes(200_000)), "larger than"),
        (lambda: (200, b"text", ("Content-Type", "multipart/mixed; boundary=b")), "no JPEG"),
        (lambda: (None, b"s3cret\r\n\r\n"), "cannot be understood"),
        (lambda: (302, b"", ("Location", "/")), "redirects too often"),
    ],
)
def test_a_bad_answer_ends_with_its_reason(answer, reason, monkeypatch):
    monkeypatch.setattr(requests, "DEADLINE_SECONDS", 0.3 if "in time" in reason else 30)
    monkeypatch.setattr(web, "PICTURE_SECONDS", 0.1 if "takes" in reason else 30)
    monkeypatch.setattr(web, "MOST_BYTES", 100_000)
    with serve(lambda _: answer()) as host, pytest.raises(Unreachable, match=reason):
        frames(f"http://{host}/")


def test_the_proxy_is_for_the_internet_alone(monkeypatch):
    asked = []
    with (
        serve(lambda request: (asked.append(request.path), (200, PICTURE))[1]) as proxy,
        serve(lambda _: (200, PICTURE)) as host,
        serve_rtsp(smoke, [], "camera") as stream,
    ):
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            monkeypatch.setenv(name, f"http://{proxy}")
        monkeypatch.setenv("no_proxy", "")
        assert frames(f"http://{host}/?password=s3cret")
        requests.post(Address(f"http://{host}/", ("http",)), {})
        assert frames(f"rtsps://{LOGIN}@{stream}/", certificate="camera") and asked == []
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setattr(requests, "is_public", lambda _: True)
        assert frames(f"http://{host}/public") and asked == [f"http://{host}/public"]


def test_an_rtsp_camera_raises_an_alarm_and_shows_no_password(out, output, capfd):
    with (
        serve_rtsp(smoke, []) as host,
        watching(out, f"rtsp://{LOGIN}@{host}/s3cret", "--interval=0.1", HAIR_TRIGGER),
    ):
        wait_until(output.kinds)
    (alarm,) = output.events("alarm")
    assert alarm["box"] == pytest.approx(PATCH, abs=2) and alarm["source"] == f"rtsp://{host}"
    assert "s3cret" not in output.everything() + str(capfd.readouterr())


def test_a_wrong_rtsp_password_is_named_and_tried_once():
    logins = []
    with serve_rtsp(smoke, logins) as host, pytest.raises(LoginRefused, match="user name or password"):
        frames(f"rtsp://admin:wrong@{host}/")
    assert logins == [False]


def test_an_rtsps_camera_with_another_certificate_gets_no_password():
    logins = []
    with serve_rtsp(smoke, logins, "camera") as host:
        for wrong in (None, "expired"):
            with pytest.raises(Unreachable, match="certificate is not trusted"):
                frames(f"rtsps://{LOGIN}@{host}/", certificate=wrong)
    assert logins == []


def test_a_camera_fails_and_returns_and_its_password_never_shows(out, output):
    pictures, works = smoke(), threading.Event()
    with (
        serve(lambda _: (200, jpeg(next(pictures))) if works.is_set() else (503, b"")) as host,
        watching(out, f"http://{LOGIN}@{host}/s3cret.jpg?key=s3cret", "--interval=0.01", HAIR_TRIGGER),
    ):
        wait_until(output.kinds)
        works.set()
        wait_until(lambda: "alarm" in output.kinds())
    assert output.kinds() == ["camera_down", "camera_up", "alarm"]
    assert output.events()[0]["reason"] == "HTTP 503"
    stored = b"".join(file.read_bytes() + bytes(file) for file in out.rglob("*") if file.is_file())
    assert "s3cret" not in output.everything() and b"s3cret" not in stored.replace(bytes(out), b"")


def test_a_hung_camera_holds_up_no_other(out, output):
    release, pictures = threading.Event(), smoke()
    with (
        serve(lambda _: (release.wait(), (500, b""))[1]) as hung,
        serve(lambda _: (time.sleep(0.02), (200, jpeg(next(pictures))))[1]) as good,
    ):
        sources = [f"hung=http://{hung}"] * 5 + [f"good=http://{good}"]
        with watching(out, *sources, "--interval=0.01", "--down-after=1", HAIR_TRIGGER):
            wait_until(lambda: "alarm" in output.kinds("good") and output.kinds("hung"))
            release.set()
    assert output.kinds("hung") == ["camera_down"]
