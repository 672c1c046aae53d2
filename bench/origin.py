"""The origin behind every server: nginx, serving files from tmpfs and counting its requests."""

import contextlib
import functools
import random
import time
from collections.abc import Iterable, Iterator

from servers import ORIGIN, Server, start_program, wait_until
from workloads import Workload

IDLE_SECONDS = 0.05


class Origin:
    def __init__(self, server: Server) -> None:
        self.port = server.port
        self.directory = server.directory
        self._server = server
        self._own_requests = 0

    def get_fetch_count(self) -> int:
        """Returns the origin's request count, excluding this method's own status requests."""
        self._own_requests += 1
        _accepted, _handled, requests = self._server.get("/status").splitlines()[2].split()
        return int(requests) - self._own_requests

    def get_settled_fetch_count(self) -> int:
        """Returns the fetch count after the last requests from wrk have arrived."""

        def is_idle() -> bool:
            before = self.get_fetch_count()
            time.sleep(IDLE_SECONDS)
            return self.get_fetch_count() == before

        wait_until(is_idle, "the origin to become idle")
        return self.get_fetch_count()


@functools.cache
def make_body(size: int) -> bytes:
    return random.Random(size).randbytes(size)


def get_body(workload: Workload) -> bytes:
    return make_body(workload.body_bytes)


@contextlib.contextmanager
def start_origin(core: int, workloads: Iterable[Workload]) -> Iterator[Origin]:
    with start_program(ORIGIN, core) as server:
        for workload in workloads:
            for path, size in workload.get_file_sizes().items():
                file = server.directory / path.lstrip("/")
                file.parent.mkdir(parents=True, exist_ok=True)
                for directory in file.relative_to(server.directory).parents:
                    (server.directory / directory).chmod(0o755)
                file.write_bytes(make_body(size))
                file.chmod(0o644)
        yield Origin(server)
