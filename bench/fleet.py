"""Herd measurements: the latency of waiters, and the number of Redis calls for a fetch."""

import contextlib
import re
import socket
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from herd import Fleet, hold_herd
from servers import REDIS, TIMEOUT_SECONDS, Server, make_herdgate, make_varnish, start_program, start_replicas

REPLICAS = 3
WAKE_KEYS = 100
HERD_KEYS = 3
HERD_WAITERS = 1000
STANDALONE, FLEET, PEER = "1 replica, no Redis", f"{REPLICAS} replicas", "varnish"
# A thread is ready for each client, and all are woken at once.
VARNISH = make_varnish(HERD_WAITERS + 200, "-p", "rush_exponent=1000")
LEASE_SCRIPT = re.compile(rb'\] "eval(sha)?" .*:lease:', re.IGNORECASE)

Row = tuple[str, str, list[float]]  # The measure's name, the server's name, and a value for each key.


@dataclass(frozen=True)
class HerdEnvironment:
    binary: Path
    origin: socket.socket
    server_core: int
    load_core: int
    rounds: int

    @property
    def origin_port(self) -> int:
        return int(self.origin.getsockname()[1])

    def make_warm_fleet(self, replicas: list[Server], get_waiter_count: Callable[[], int] | None = None) -> Fleet:
        fleet = Fleet(
            self.origin, replicas, get_waiter_count or (lambda: sum(each.get_metric("waiters") for each in replicas))
        )
        with hold_herd(fleet, 2 * REPLICAS) as herd:
            herd.release()
        return fleet


@contextlib.contextmanager
def start_standalone_herdgate(env: HerdEnvironment) -> Iterator[Fleet]:
    with start_program(make_herdgate(env.binary), env.server_core, origin_port=env.origin_port) as server:
        yield env.make_warm_fleet([server])


@contextlib.contextmanager
def start_herdgate_fleet(env: HerdEnvironment, size: int = REPLICAS) -> Iterator[tuple[Fleet, Server]]:
    """Yields the replicas and their Redis."""
    program = make_herdgate(env.binary, with_redis=True)
    with (
        start_program(REDIS, env.load_core) as redis,
        start_replicas(program, size, env.server_core, redis, env.origin_port) as replicas,
    ):
        yield env.make_warm_fleet(replicas), redis


@contextlib.contextmanager
def start_varnish(env: HerdEnvironment) -> Iterator[Fleet]:
    with start_program(VARNISH, env.server_core, origin_port=env.origin_port) as server:
        command = ["varnishstat", "-n", f"{server.directory}/work", "-1", "-f", "MAIN.busy_sleep"]
        yield env.make_warm_fleet([server], lambda: int(subprocess.check_output(command).split()[1]))


def measure_release_times(fleet: Fleet, waiters: int, keys: int) -> Iterator[list[float]]:
    for _ in range(keys):
        with hold_herd(fleet, waiters) as herd:
            times = herd.release()
        yield times


def measure_wake_latency(env: HerdEnvironment) -> Iterator[Row]:
    with start_herdgate_fleet(env) as (fleet, _):
        delays = [
            median(time for i, time in enumerate(times) if i % REPLICAS) - times[0]
            for times in measure_release_times(fleet, 2 * REPLICAS - 1, WAKE_KEYS * env.rounds)
        ]
    yield "Leader's response to waiters on other replicas, ms", f"{REPLICAS} replicas", delays


def measure_last_waiter(env: HerdEnvironment, waiters: int, *, with_peer: bool = False) -> Iterator[Row]:
    slowest: dict[str, list[float]] = {name: [] for name in (STANDALONE, FLEET, PEER) if with_peer or name != PEER}
    names = list(slowest)
    for round_index in range(env.rounds):
        for name in names[round_index % len(names) :] + names[: round_index % len(names)]:
            with contextlib.ExitStack() as stack:
                if name == FLEET:
                    fleet = stack.enter_context(start_herdgate_fleet(env))[0]
                else:
                    fleet = stack.enter_context(
                        start_standalone_herdgate(env) if name == STANDALONE else start_varnish(env)
                    )
                slowest[name] += map(max, measure_release_times(fleet, waiters, HERD_KEYS))
    for name, times in slowest.items():
        yield f"Origin's response to the last of {waiters:,} waiters, ms", name, times


def count_lease_calls(fleet: Fleet, redis: Server, waiters: int) -> int:
    """Counts the script calls that name a lease key between a herd's arrival and its release, using MONITOR."""
    address = ("127.0.0.1", redis.port)
    with socket.create_connection(address, TIMEOUT_SECONDS) as monitor, monitor.makefile("rb") as lines:
        monitor.sendall(b"MONITOR\r\n")
        lines.readline()
        with hold_herd(fleet, waiters, leader_first=False) as herd, socket.create_connection(address) as marker:
            marker.sendall(b"ECHO all-waiting\r\n")
            calls = 0
            for line in lines:
                if b"all-waiting" in line:
                    break
                calls += bool(LEASE_SCRIPT.search(line))
            herd.release()
    return calls


def measure_round_trips(env: HerdEnvironment) -> Iterator[Row]:
    with start_herdgate_fleet(env, 1) as (fleet, redis):
        for waiters in (1, 100):
            calls: list[float] = [count_lease_calls(fleet, redis, waiters) for _ in range(HERD_KEYS * env.rounds)]
            yield "Redis round trips before an uncontended fetch", f"1 replica, {waiters} waiting", calls
