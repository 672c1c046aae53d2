"""Starts a Redis and herdgate replicas on loopback, and stops them again."""

import contextlib
import json
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import IO

FIRST_DEFAULT_PORT = 8080


class DemoError(Exception):
    pass


def find_free_port(preferred_port: int = 0) -> int:
    """Returns `preferred_port`, or any free port if it is in use."""
    try:
        listener = socket.create_server(("127.0.0.1", preferred_port))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    with listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def start_process(command: list[str], ready: str, stopped: threading.Event) -> Iterator[None]:
    """Runs `command` and waits for `ready` in its log. Copies the rest of the log to stderr; EOF sets `stopped`."""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
    ) as process:
        log, is_stopping = process.stdout, threading.Event()
        assert log

        def forward_log(lines: IO[str]) -> None:
            sys.stderr.writelines(line for line in lines if not is_stopping.is_set())
            stopped.set()

        try:
            text = ""
            while ready not in text:
                if not (line := log.readline()):
                    raise DemoError(f"{command[0]} did not start:\n{text}")
                text += line
            threading.Thread(target=forward_log, args=[log], daemon=True).start()
            yield
        finally:
            is_stopping.set()
            process.terminate()
            process.wait()


@contextlib.contextmanager
def start_fleet(binary: str, origin: str, replicas: int, stopped: threading.Event) -> Iterator[list[str]]:
    """Yields the replicas' addresses."""
    with contextlib.ExitStack() as stack:
        directory, port = stack.enter_context(tempfile.TemporaryDirectory(prefix="herdgate-demo-")), find_free_port()
        redis = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", directory]
        stack.enter_context(start_process(redis, "Ready to accept connections", stopped))
        settings = {
            # Each replica is reached under its own port, which would otherwise be part of the key.
            "origin": {"url": origin, "preserve_host": False},
            "redis": {"url": f"redis://127.0.0.1:{port}", "namespace": "demo"},
            "admin": "off",
        }
        config = Path(directory, "herdgate.yaml")
        config.write_text(json.dumps(settings))
        addresses = []
        for replica in range(replicas):
            addresses.append(f"127.0.0.1:{find_free_port(FIRST_DEFAULT_PORT + replica)}")
            command = [binary, "--config", str(config), "--listen", addresses[-1]]
            stack.enter_context(start_process(command, "herdgate is ready", stopped))
        yield addresses
