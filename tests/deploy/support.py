"""Real processes on loopback, for the deployment tests."""

import http.client
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HERDGATE = os.environ.get("HERDGATE_BINARY", str(ROOT / "build/release/herdgate"))
API_SCRIPT = ROOT / "examples/slow_api/api.py"
TIMEOUT_SECONDS = 20


def wait_until(description, condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"timed out after {TIMEOUT_SECONDS} s waiting for {description}")
        time.sleep(0.005)
    return result


def connect(port):
    return http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_SECONDS)


def send_request(connection, path="/trending", method="GET", body=None, headers=None):
    """Sends one request, closes `connection`, and returns the response status and body."""
    try:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def purge_all(port, token):
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    return send_request(connect(port), "/purge", "POST", json.dumps({"all": True}), headers)[0]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class ChildProcess(subprocess.Popen):
    """A subprocess whose environment is only PATH and `environment`. It is killed when the test process exits."""

    def __init__(self, arguments, environment, log, **options):
        self.log = log
        with log.open("w") as output:
            super().__init__(
                ["setpriv", "--pdeathsig", "KILL", *map(str, arguments)],
                env={"PATH": os.environ["PATH"], **environment},
                stdout=output,
                stderr=output,
                **options,
            )

    def wait_for_log(self, pattern):
        try:
            return wait_until(pattern, lambda: re.search(pattern, self.log.read_text()))
        except TimeoutError as error:
            error.add_note(self.log.read_text())
            raise

    def get_port(self, log_prefix):
        self.wait_for_log("herdgate is ready")
        return int(self.wait_for_log(rf"{log_prefix} 127\.0\.0\.1:(\d+)")[1])


class DeployTest(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.children = []

    def start_process(self, *arguments, environment=None, **options):
        child = ChildProcess(arguments, environment or {}, self.directory / f"{len(self.children)}.log", **options)
        self.children.append(child)
        self.addCleanup(child.wait)
        self.addCleanup(child.kill)
        return child

    def write_file(self, name, text):
        path = self.directory / name
        path.write_text(text)
        return path

    def reserve_port(self):
        """Returns a port that stays bound until the test ends, so that the kernel does not assign it elsewhere."""
        reservation = self.enterContext(socket.socket())
        reservation.bind(("127.0.0.1", 0))
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        return reservation.getsockname()[1]

    def start_server(self, port, *arguments):
        self.start_process(*arguments, cwd=self.directory)
        wait_until(f"{arguments[0]} to listen", lambda: is_listening(port))
        return port

    def start_api(self):
        port = self.reserve_port()
        return self.start_server(port, sys.executable, API_SCRIPT, port, "127.0.0.1")

    def start_redis(self, *arguments):
        port = self.reserve_port()
        return self.start_server(port, "redis-server", *arguments, "--bind", "127.0.0.1", "--port", port)

    def run_command(self, *arguments, **options):
        """Runs a command, asserts exit status 0, and returns its stdout and stderr."""
        result = subprocess.run(arguments, capture_output=True, text=True, timeout=60, check=False, **options)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout + result.stderr
