"""Invalidation measurements: purge latency, the CPU cost of a hit after purges, and memory use under writes."""

import contextlib
import json
import os
import re
import socket
import time
from collections.abc import Iterator
from dataclasses import replace
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from fleet import REPLICAS, Row
from load import send_load, send_many
from measure import Environment, check_fetches
from report import format_herd_table, format_markdown_table
from servers import REDIS, TIMEOUT_SECONDS, BenchError, Program, Server, start_program, start_replicas, wait_until
from workloads import HIT, Outcome, Workload

TAG = "catalogue"  # The origin sets it on every response under /tagged/.
TIMED_PURGES = 21
MANY_PURGES = 100_000
MANY_WRITES = 600_000
MEMORY_READINGS = 8

FILL = Workload("Tagged entries", "/tagged/64", 64, Outcome.MISS)
PURGES = Workload("Purges", "/purge", 0, Outcome.PURGE, headers=(("Host", "localhost"),))
WRITES = Workload("Writes", "/write/item", 0, Outcome.WRITE)


@contextlib.contextmanager
def start_fleet(env: Environment, program: Program) -> Iterator[tuple[list[Server], Server]]:
    with (
        start_program(REDIS, env.load_core) as redis,
        start_replicas(program, REPLICAS, env.server_core, redis, env.origin.port) as replicas,
    ):
        yield replicas, redis


def open_connection(port: int) -> contextlib.closing[HTTPConnection]:
    connection = HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_SECONDS)
    connection.connect()
    return contextlib.closing(connection)


def is_memory_hit(connection: HTTPConnection, target: str) -> bool:
    # Each replica has its own port, so a fixed Host keeps the cache key the same.
    connection.request("GET", target, headers={"Host": "api.test"})
    response = connection.getresponse()
    response.read()
    if response.status != 200:
        raise BenchError(f"GET {target} returned status {response.status}")
    return re.fullmatch(r"herdgate; hit; ttl=\d+", response.getheader("Cache-Status", "")) is not None


def wait_until_stored(connection: HTTPConnection, target: str) -> None:
    wait_until(lambda: is_memory_hit(connection, target), f"{target} to be stored")


def time_purge(admin: HTTPConnection, readers: list[HTTPConnection]) -> tuple[float, float]:
    """Returns the milliseconds from sending a purge to its response, and to a miss on every other replica."""
    own, *others = [(reader, f"{FILL.path}?reader={index}") for index, reader in enumerate(readers)]
    for reader, target in (own, *others):
        wait_until_stored(reader, target)
    start = time.perf_counter()
    admin.request("POST", "/purge", json.dumps({"tags": [TAG]}), {"Content-Type": "application/json"})
    response = admin.getresponse()
    response.read()
    acknowledged = time.perf_counter()
    if response.status != 200:
        raise BenchError(f"a purge returned status {response.status}")
    for reader, target in others:
        while is_memory_hit(reader, target):
            if time.perf_counter() > start + TIMEOUT_SECONDS:
                raise BenchError("a replica did not apply a purge")
    applied = time.perf_counter()
    if is_memory_hit(*own):
        raise BenchError("a replica did not apply its own purge")
    return (acknowledged - start) * 1e3, (applied - start) * 1e3


def measure_tag_purge(env: Environment, program: Program, entries: int) -> Iterator[Row]:
    with (
        start_fleet(env, replace(program, config="herdgate-large.yaml")) as (replicas, _),
        contextlib.ExitStack() as stack,
    ):
        sent = max(send_many(env.load_core, replicas[0], FILL, entries))
        wait_until(lambda: replicas[0].get_metric("redis_calls") == 0, "the entries to reach Redis")
        if (entry_count := replicas[0].get_metric("store_entries")) < entries:
            raise BenchError(f"{sent} misses left only {entry_count} entries")
        admin = stack.enter_context(open_connection(replicas[0].admin_port))
        readers = [stack.enter_context(open_connection(replica.port)) for replica in replicas]
        times = [time_purge(admin, readers) for _ in range(TIMED_PURGES)]
    # Only the first purge finds the entries valid, so it is also reported separately.
    for which, chosen in (("First purge", times[:1]), ("Each purge", times)):
        description = f"{which} of a tag on {entry_count:,} entries"
        yield f"{description}, acknowledged, ms", "that replica", [acknowledged for acknowledged, _ in chosen]
        yield f"{description}, applied, ms", f"the other {REPLICAS - 1}", [applied for _, applied in chosen]


def measure_hit_cpu_us(env: Environment, server: Server) -> float:
    fetches, cpu = env.origin.get_fetch_count(), server.get_cpu_seconds()
    load = send_load(server, HIT, env.load_core, env.seconds)
    cpu = server.get_cpu_seconds() - cpu
    check_fetches(HIT, load.requests, env.origin.get_fetch_count() - fetches)
    return cpu / load.requests * 1e6


def measure_hit_cost(env: Environment, program: Program, rounds: int) -> Iterator[Row]:
    with start_fleet(env, program) as ([server, *_], _):
        send_load(server, HIT, env.load_core, 1)
        before = [measure_hit_cpu_us(env, server) for _ in range(rounds)]
        sent = max(send_many(env.load_core, replace(server, port=server.admin_port), PURGES, MANY_PURGES))
        if (purge_count := server.get_metric("purges_total")) < sent:
            raise BenchError(f"only {purge_count} of {sent} purges were applied")
        after = [measure_hit_cpu_us(env, server) for _ in range(rounds)]
    yield "CPU per 1 KiB hit before any purge, µs", "that replica", before
    yield f"The same after {sent:,} purges, µs", "that replica", after
    yield "After ÷ before", "that replica", [median(after) / median(before)]


def get_resident_mib(server: Server) -> float:
    pages = int(Path(f"/proc/{server.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def get_redis_mib(redis: Server) -> float:
    with (
        socket.create_connection(("127.0.0.1", redis.port), TIMEOUT_SECONDS) as connection,
        connection.makefile("rb") as lines,
    ):
        connection.sendall(b"INFO memory\r\n")
        return next(int(line.split(b":")[1]) for line in lines if line.startswith(b"used_memory:")) / 2**20


def measure_memory_under_writes(env: Environment, program: Program) -> Iterator[tuple[str, ...]]:
    with start_fleet(env, program) as (replicas, redis), contextlib.ExitStack() as stack:
        readers = [stack.enter_context(open_connection(replica.port)) for replica in replicas]
        for reader in readers:
            wait_until_stored(reader, HIT.path)
        misses = readings = 0

        def read_memory_usage(writes: int) -> tuple[str, ...]:
            sizes = get_resident_mib(replicas[0]), max(map(get_resident_mib, replicas[1:])), get_redis_mib(redis)
            return f"{writes:,}", str(misses), *(f"{size:.1f}" for size in sizes)

        yield read_memory_usage(0)
        for sent in send_many(env.load_core, replicas[0], WRITES, MANY_WRITES):
            misses += sum(not is_memory_hit(reader, HIT.path) for reader in readers)
            if (due := sent * MEMORY_READINGS // MANY_WRITES) > readings:
                readings = due
                yield read_memory_usage(sent)
        wait_until(lambda: all(each.get_metric("purges_total") >= sent for each in replicas), "every write's purge")


def measure_purges(env: Environment, program: Program, entries: int, rounds: int) -> Iterator[str]:
    yield format_herd_table(
        [*measure_tag_purge(env, program, entries), *measure_hit_cost(env, program, rounds)], "Samples"
    )
    headings = ("Writes", "Misses of a hot entry", "That replica's RSS, MiB", "Others' RSS, MiB", "Redis, MiB")
    yield format_markdown_table(headings, measure_memory_under_writes(env, program))
