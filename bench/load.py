"""Sends requests to a server: with wrk, or in a given order."""

import contextlib
import itertools
import json
import secrets
import signal
import socket
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from servers import HOST, TIMEOUT_SECONDS, BenchError, Server, pin_command
from workloads import Workload

SCRIPT = Path(__file__).parent / "load.lua"
PIPELINE_DEPTH = 32
MAX_LOAD_SECONDS = 600


@dataclass(frozen=True)
class Load:
    """The last line that load.lua prints."""

    requests: int
    seconds: float
    bytes_read: int
    p99_ms: float
    socket_errors: int
    bad_statuses: int


def get_script_arguments(workload: Workload) -> tuple[str, tuple[int, ...]]:
    if workload.mixed_sizes:
        return "MIXED", workload.mixed_sizes
    if workload.keys:
        return "KEYS", (workload.keys,)
    if workload.setup.variants:
        return "VARIANTS", (workload.setup.variants,)
    return workload.outcome.name, (workload.upload_bytes,)


def make_wrk_command(server: Server, workload: Workload, core: int, seconds: int) -> list[str]:
    command = ["wrk", "-t1", f"-c{workload.connections}", f"-d{seconds}s", f"--timeout={TIMEOUT_SECONDS}s"]
    for name, value in {"Host": HOST, **dict(workload.headers)}.items():
        command += ["-H", f"{name}: {value}"]
    url = f"{'https' if server.tls else 'http'}://127.0.0.1:{server.port}{workload.path}"
    kind, numbers = get_script_arguments(workload)
    return pin_command(core, *command, "-s", str(SCRIPT), url, "--", kind, secrets.token_hex(4), *map(str, numbers))


def warm_up(server: Server, workload: Workload, core: int, seconds: float) -> None:
    """wrk takes only whole seconds, so it is interrupted."""
    with subprocess.Popen(make_wrk_command(server, workload, core, int(seconds) + 1), stdout=subprocess.DEVNULL) as wrk:
        with contextlib.suppress(subprocess.TimeoutExpired):
            wrk.wait(seconds)
        wrk.send_signal(signal.SIGINT)


def send_load(server: Server, workload: Workload, core: int, seconds: int) -> Load:
    """Raises BenchError unless every request got a complete, successful response."""
    wrk = subprocess.run(make_wrk_command(server, workload, core, seconds), capture_output=True, text=True, check=False)
    if wrk.returncode != 0:
        raise BenchError(f"wrk failed: {wrk.stderr}")
    load = Load(**json.loads(wrk.stdout.splitlines()[-1]))
    if load.socket_errors or load.bad_statuses:
        raise BenchError(f"{load.socket_errors} socket errors and {load.bad_statuses} error statuses")
    if load.requests == 0 or load.bytes_read < load.requests * workload.body_bytes:
        raise BenchError(f"{load.requests} responses totalled only {load.bytes_read} bytes")
    return load


def send_many(core: int, server: Server, workload: Workload, count: int) -> Iterator[int]:
    """Sends at least `count` requests, and yields the running total after each second."""
    sent = 0
    for _ in range(MAX_LOAD_SECONDS):
        sent += send_load(server, workload, core, 1).requests
        yield sent
        if sent >= count:
            return
    raise BenchError(f"only {sent} of {count} requests completed in {MAX_LOAD_SECONDS} s")


def format_request(target: str, headers: str = "") -> bytes:
    return f"GET {target} HTTP/1.1\r\nHost: {HOST}\r\n{headers}\r\n".encode()


def replay_requests(server: Server, requests: Iterable[bytes], body: bytes) -> None:
    """Sends the requests in order on one connection. Each response must have `body`."""
    remaining = iter(requests)
    with (
        socket.create_connection(("127.0.0.1", server.port), TIMEOUT_SECONDS) as connection,
        connection.makefile("rb") as responses,
    ):
        while batch := list(itertools.islice(remaining, PIPELINE_DEPTH)):
            connection.sendall(b"".join(batch))
            for _ in batch:
                status = responses.readline()
                while responses.readline().strip():
                    pass
                if not status.startswith(b"HTTP/1.1 200") or responses.read(len(body)) != body:
                    raise BenchError(f"a response had the wrong status or body; its status line was {status!r}")
