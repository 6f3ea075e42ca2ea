"""Local servers that play cameras and receivers. Their certificates are self-signed, and for tests only."""

import base64
import hashlib
import itertools
import json
import re
import socketserver
import ssl
import struct
import threading
import time
from contextlib import contextmanager
from fractions import Fraction
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import av

CERTIFICATES = Path(__file__).parent / "certificates"
USER, PASSWORD = "admin", "s3cret@"
LOGIN = "admin:s3cret%40"
BASIC = "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 100

    def handle_error(self, *_):
        """Clients hang up whenever they like."""


@contextmanager
def _listening(handler, certificate):
    with _Server(("127.0.0.1", 0), handler) as server:
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(CERTIFICATES / f"{certificate}.pem", CERTIFICATES / f"{certificate}.key")
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def serve(answer, certificate=None):
    """Gives host:port. `answer(request)` returns a status, a body or its pieces, and perhaps headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body, *headers = answer(self)
            if status:
                self.send_response(status)
                for header in headers:
                    self.send_header(*header)
                self.end_headers()
            for piece in [body] if isinstance(body, bytes) else body:
                self.wfile.write(piece)

        def do_POST(self):
            self.do_GET()

        def do_CONNECT(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    return _listening(Handler, certificate)


class Receiver:
    """A webhook, for `serve`. It keeps the events that it takes."""

    def __init__(self, status=200):
        self.status, self.events, self.posts = status, [], 0

    def __call__(self, request):
        self.posts += 1
        if (status := self.status) == 200:
            self.events.append(json.loads(request.body))
        return status, b"", ("Location", "/elsewhere")

    def kinds(self):
        return [event["event"] for event in self.events]


def digest_is_right(header, method="GET"):
    """RFC 7616, section 3.4."""
    fields = {
        key: quoted or plain for key, quoted, plain in re.findall(r'(\w+)=(?:"([^"]*)"|([^,]+))', header)
    }
    algorithm = fields.get("algorithm", "MD5").lower()

    def digest(*parts):
        return hashlib.new(
            algorithm.removesuffix("-sess").replace("-", ""), ":".join(parts).encode()
        ).hexdigest()

    secret = digest(USER, fields["realm"], PASSWORD)
    if algorithm.endswith("-sess"):
        secret = digest(secret, fields["nonce"], fields["cnonce"])
    counters = [fields[key] for key in ("nc", "cnonce", "qop")] if "qop" in fields else []
    return fields["response"] == digest(secret, fields["nonce"], *counters, digest(method, fields["uri"]))


def serve_rtsp(pictures, logins, certificate=None):
    """An H.264 camera with a Digest login. It adds to `logins` whether each DESCRIBE's password was right."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            while line := self.rfile.readline().decode():
                method = line.split()[0]
                lines = iter(lambda: self.rfile.readline().decode().strip(), "")
                headers = dict(header.split(": ", 1) for header in lines)
                status, extra, body = self.answer(method, headers.get("Authorization"))
                head = f"RTSP/1.0 {status}\r\nCSeq: {headers['CSeq']}\r\nContent-Length: {len(body)}\r\n"
                self.wfile.write(f"{head}{extra}\r\n{body}".encode())
                if method == "PLAY":
                    return self.play()
            return None

        def answer(self, method, login):
            if method != "DESCRIBE":
                return "200 OK", "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n", ""
            logins.extend([digest_is_right(login, method)] if login else [])
            if not (login and logins[-1]):
                return "401 Unauthorized", 'WWW-Authenticate: Digest realm="camera", nonce="n"\r\n', ""
            return "200 OK", "", "v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:1\r\n"

        def play(self):
            encoder, numbers = av.CodecContext.create("libx264", "w"), itertools.count()
            encoder.width, encoder.height, encoder.pix_fmt = 128, 96, "yuv420p"
            encoder.time_base, encoder.thread_count = Fraction(1, 25), 1
            encoder.options = {"preset": "ultrafast", "tune": "zerolatency", "g": "5", "crf": "15"}
            for count, pixels in enumerate(pictures()):
                frame = av.VideoFrame.from_ndarray(pixels, "bgr24")
                frame.pts = count
                units = re.split(b"\0?\0\0\1", b"".join(map(bytes, encoder.encode(frame))))[1:]
                for unit in units:
                    kind = 96 | 128 * (unit is units[-1])
                    packet = struct.pack("!BBHII", 128, kind, next(numbers), count * 3600, 1) + unit
                    self.wfile.write(struct.pack("!cBH", b"$", 0, len(packet)) + packet)
                time.sleep(0.04)

    return _listening(Handler, certificate)


def drip(start):
    """An answer that never ends."""
    yield start
    while True:
        time.sleep(0.02)
        yield b"x"
