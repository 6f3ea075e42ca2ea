"""Real servers on loopback, which can be stopped and started again. A test without its program is skipped."""

import os
import shutil
import socket
import subprocess

import pytest
from tests.service.running import wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Program:
    def __init__(self, name, port, *arguments):
        path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
        if not path:
            pytest.skip(f"{name} is not installed")
        self.port, self.host, self._command = port, f"127.0.0.1:{port}", [path, *map(str, arguments)]

    def start(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(self._listens)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def _listens(self):
        assert self._process.poll() is None, f"{self._command} has ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
