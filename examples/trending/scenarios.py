"""The four scenarios for serving /trending, and the load that measures one."""

import contextlib
import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from fleet_processes import find_free_port

from .app import App, start_server
from .database import Database
from .processes import START_SECONDS, start_program
from .results import USERS, Result, Span, group_by_fill

MAX_FILL_SECONDS = 60


@dataclass(frozen=True)
class Scenario:
    name: str
    handler: Callable[[App], bytes]
    replicas: int = 0
    settings: dict[str, object] = field(default_factory=dict)


UNPROTECTED = Scenario("Cache-aside in the app", App.get_cache_aside)
SINGLE_FLIGHT = Scenario("The app's own single flight", App.get_single_flight)
COALESCED = Scenario("herdgate, early refresh off", App.get_uncached, replicas=1, settings={"early_refresh": False})
FLEET = Scenario("herdgate's defaults, three replicas", App.get_uncached, replicas=3)
SCENARIOS = [UNPROTECTED, SINGLE_FLIGHT, COALESCED, FLEET]


@dataclass(frozen=True)
class Trial:
    database: Database
    binary: Path
    lifetime: int
    expiries: int

    def measure(self, scenario: Scenario) -> Result:
        with (
            tempfile.TemporaryDirectory(prefix="herdgate-trending-") as name,
            self._start_servers(scenario, Path(name)) as urls,
        ):
            return self._run_load(scenario, urls, Path(name))

    @contextlib.contextmanager
    def _start_servers(self, scenario: Scenario, directory: Path) -> Iterator[list[str]]:
        """Starts a new Redis, app and replicas, and yields the URLs that users request."""
        with contextlib.ExitStack() as stack:
            port = find_free_port()
            redis_url = f"redis://127.0.0.1:{port}"
            redis = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
            stack.enter_context(start_program(redis, directory / "redis.log", "Ready to accept connections"))
            app = stack.enter_context(contextlib.closing(App(self.database.dsn, redis_url, self.lifetime)))
            origin = stack.enter_context(start_server(partial(scenario.handler, app)))
            defaults: dict[str, object] = {"ttl": f"{self.lifetime}s"}
            settings: dict[str, object] = {
                # Each replica is reached under its own port, which would otherwise be part of the key.
                "origin": {"url": origin, "preserve_host": False},
                "admin": "off",
                "defaults": defaults | scenario.settings,
            }
            if scenario.replicas > 1:
                settings["redis"] = {"url": redis_url, "namespace": "trending"}
            (directory / "herdgate.yaml").write_text(json.dumps(settings))
            urls = []
            for replica in range(scenario.replicas):
                address = f"127.0.0.1:{find_free_port()}"
                command = [str(self.binary), "--config", "herdgate.yaml", "--listen", address]
                stack.enter_context(start_program(command, directory / f"herdgate-{replica}.log", "herdgate is ready"))
                urls.append(f"http://{address}")
            yield urls or [origin]

    def _run_load(self, scenario: Scenario, urls: list[str], directory: Path) -> Result:
        """Runs Locust until the last expiry's queries have ended. Any failed request fails the run."""
        started_at = time.time()
        limit = (self.expiries + 1) * (self.lifetime + MAX_FILL_SECONDS)

        def get_fills() -> list[list[Span]]:
            return group_by_fill(self.database.get_queries(started_at), self.lifetime)

        command = [sys.executable, "-m", "locust", "--locustfile", str(Path(__file__).with_name("locustfile.py"))]
        command += ["--headless", "--only-summary", "--host", ",".join(urls), "--stop-timeout", str(START_SECONDS)]
        command += ["--users", str(USERS), "--spawn-rate", str(USERS)]
        with start_program(command, directory / "locust.log") as locust:
            locust.wait_until(lambda: len(get_fills()) > self.expiries and self.database.is_idle(), limit)
            time.sleep(self.lifetime / 10)  # Lets the chart show the recovery.
            locust.process.terminate()
            locust.wait_for_exit(START_SECONDS)
        lines = (directory / "requests.txt").read_text().splitlines()
        return Result(scenario.name, sorted(Span(*map(float, line.split())) for line in lines), get_fills())
