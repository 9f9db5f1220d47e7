"""Starts the binary that PARATIME_BINARY names, on a free port of loopback."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest
import requests

ROOT = Path(__file__).parents[2]
BINARY = Path(os.environ.get("PARATIME_BINARY", ROOT / "target/debug/paratime")).resolve()

# Only a test that is about to fail waits this long.
PATIENCE = 60


def wait_for(look):
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return found


class Server:
    def __init__(self, folder, token):
        self.folder, self.token, self.log = folder, token, folder / "log"
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.headers["Authorization"] = f"Bearer {token}"
        self.address = "127.0.0.1:0"

    def start(self):
        command = [BINARY, "serve", "--listen", self.address, "--data", self.folder / "data"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, env={"PARATIME_TOKEN": self.token}, stderr=log)
        line = wait_for(lambda: [line for line in self.log.read_text().splitlines() if "listening" in line])[0]
        self.address = json.loads(line)["address"]
        self.url = f"http://{self.address}"

    def kill(self):
        self.process.kill()
        self.process.wait()

    def get(self, path):
        reply = self.session.get(f"{self.url}/v1/{path}", timeout=PATIENCE)
        reply.raise_for_status()
        return reply

    def submit(self, spec, wait=0):
        headers = {"Prefer": f"wait={wait}"}
        reply = self.session.post(f"{self.url}/v1/jobs", json=spec, headers=headers, timeout=2 * PATIENCE)
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def solve(self, spec):
        return self.submit(spec, wait=PATIENCE)


@pytest.fixture
def server(tmp_path, request):
    """It has no token, unless the test is parametrised with one."""
    server = Server(tmp_path, getattr(request, "param", ""))
    server.start()
    yield server
    server.kill()
