"""Usage: herd.py COMMAND...

Runs an installed herdgate in front of the example API, and checks its health command, a herd and a clean exit.
In the command, {origin}, {listen} and {admin} stand for addresses on loopback.
"""

import os
import signal
import socket
import subprocess
import sys
import threading
import time

from api import SlowApi
from demo import HERD_SIZE, send_herd


def find_free_addresses():
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        return [f"127.0.0.1:{each.getsockname()[1]}" for each in (one, other)]


def run_health_check(command):
    return subprocess.run([*command, "health"], capture_output=True, timeout=60, check=False).returncode


def find_innermost_process(pid):
    """Returns herdgate's pid. buildah handles SIGTERM by killing its child, so the signal must bypass it."""
    child = subprocess.run(["pgrep", "--parent", str(pid)], capture_output=True, check=False).stdout
    return find_innermost_process(int(child)) if child else pid


def main():
    api = SlowApi()
    threading.Thread(target=api.serve_forever, daemon=True).start()
    listen, admin = find_free_addresses()
    command = [argument.format(origin=api.url, listen=listen, admin=admin) for argument in sys.argv[1:]]
    assert run_health_check(command) == 1, "healthy before it was started"
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as herdgate:
        try:
            deadline = time.monotonic() + 60
            while run_health_check(command) != 0:
                assert herdgate.poll() is None, "herdgate exited"
                assert time.monotonic() < deadline, "herdgate never became healthy"
            send_herd([listen])
        finally:
            if herdgate.poll() is None:
                os.kill(find_innermost_process(herdgate.pid), signal.SIGTERM)
    assert api.fetches == 1, f"{HERD_SIZE} requests made {api.fetches} fetches"
    assert herdgate.returncode == 0, f"SIGTERM ended herdgate with {herdgate.returncode}"
    print(f"{HERD_SIZE} requests made one fetch")


if __name__ == "__main__":
    main()
