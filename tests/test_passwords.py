import pytest

from tcsn_yolo.passwords import hide_passwords


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("rtsp://admin:hunter2@cam:554/stream", "rtsp://cam:554/…"),
        ("rtsp:/admin:hunter2@cam does not exist.", "rtsp:/cam does not exist."),
        ("'rtsp://admin:hun/ter?#2@x y@cam', and", "'rtsp://cam', and"),
        ("a=rtsp://u:hunter2@[::1]:80 b=HTTP://u:hunter2@two.", "a=rtsp://[::1]:80 b=HTTP://two."),
        ("rtsp://cam/user=admin_password=hunter2_channel=1.sdp", "rtsp://cam/…"),
        ("http://cam/snap.cgi?usr=a&p=hunter2: refused", "http://cam/snap.cgi: refused"),
        ("https://hunter2@host/runs/1/best.pth", "https://host/…/best.pth"),
        ("https://host/services/T0/hunter2", "https://host/…"),
        ("tgram://hunter2/chat", "tgram://…"),
        ("rtsp://admin:hunter2", "rtsp://admin/…"),
        ("north=admin:hunter2@cam/stream", "north=…@cam/stream"),
        ("cam/snap.cgi?user=a&pwd=hunter2", "cam/snap.cgi?user=a&pwd=…"),
    ],
)
def test_passwords_are_hidden(text, shown):
    assert hide_passwords(text) == shown
    assert hide_passwords(shown) == shown


@pytest.mark.parametrize(
    "text",
    [
        "An address must begin with rtsp:// or http://.",
        "http://cam:8080 is down: refused",
        "hf://owner/set@main",
        r"C:\photos\icon@2x.png and /data/2025-07-01T12:00:00.jpg",
    ],
)
def test_other_text_stays(text):
    assert hide_passwords(text) == text
