# mypy: disable-error-code="import", allow-subclassing-any, allow-untyped-calls, allow-untyped-decorators
"""Locust's users. --host is a comma-separated list of server URLs. Each request becomes a line of requests.txt."""

import itertools
import random
import threading
import time
from pathlib import Path

from locust import HttpUser, between, task

numbers = itertools.count()
filled = threading.Event()
record = Path("requests.txt").open("w", buffering=1)  # noqa: SIM115 - open for as long as Locust runs


class Reader(HttpUser):
    wait_time = between(0.5, 1.5)

    def on_start(self) -> None:
        """One user fills the cache. Then all begin, spread over a second."""
        number, servers = next(numbers), str(self.host).split(",")
        self.url = servers[number % len(servers)] + "/trending"
        if number == 0:
            self.get_trending()
            filled.set()
        filled.wait()
        time.sleep(random.random())

    @task
    def get_trending(self) -> None:
        start, started_at = time.time(), time.perf_counter()
        with self.client.get(self.url, timeout=120, catch_response=True) as response:
            print(start, time.perf_counter() - started_at, file=record)
            if response.status_code == 200 and not response.json():
                response.failure("the list of posts is empty")
