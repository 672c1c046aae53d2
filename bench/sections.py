"""Each region of docs/performance.md, and the measurements that fill it."""

import argparse
import contextlib
import datetime
import os
import platform
import re
import socket
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median

import fleet
import memory
import purge
import zipf
from measure import Environment, Sample, measure
from origin import start_origin
from page import Region
from report import (
    Results,
    Target,
    format_herd_table,
    format_load_table,
    format_markdown_table,
    format_redis_table,
    format_target_table,
    get_cpu_targets,
    get_median_cpu,
)
from servers import FAILURES, PEERS, REDIS, Program, make_floor, make_herdgate
from workloads import CORE_LOADS, HIT, PROXIES, WIDE_LOADS, Workload

BASELINE = "-baseline"


def describe_processor() -> str:
    model = re.search(r"^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}"


@dataclass
class Run:
    options: argparse.Namespace
    binary: Path
    floor_binary: Path
    server_core: int
    load_core: int
    failures: list[str] = field(default_factory=list)

    @contextlib.contextmanager
    def record_failures(self, description: str) -> Iterator[None]:
        """Records a failure and suppresses the exception."""
        try:
            yield
        except FAILURES as error:
            self.failures.append(f"{description}: {' '.join(str(error).split())}")
            print(f"FAILED {self.failures[-1]}", file=sys.stderr)

    @contextlib.contextmanager
    def start_environment(self, *workloads: Workload) -> Iterator[Environment]:
        with start_origin(self.load_core, workloads) as origin:
            yield Environment(origin, self.server_core, self.load_core, self.options.seconds)

    def select_programs(self, names: Iterable[str], body_bytes: int = 0) -> dict[str, Program]:
        known = {**PEERS, "floor": make_floor(self.floor_binary, body_bytes)}
        chosen = {}
        for name in filter(self.options.servers.__contains__, names):
            make_program = partial(make_herdgate, with_redis=name == "herdgate-redis")
            chosen[name] = known.get(name) or make_program(self.binary)
            if self.options.baseline and name not in known:
                chosen[name + BASELINE] = make_program(self.options.baseline.resolve())
        return chosen

    def describe_provenance(self) -> str:
        flags = f"--rounds {self.options.rounds} --seconds {self.options.seconds}"
        return f"`{flags}`, {datetime.date.today()}, {describe_processor()}."


def describe_machine(run: Run) -> Region:
    gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    versions = "; ".join(
        program.get_version().split(" sha=")[0] for program in (make_herdgate(run.binary), *PEERS.values(), REDIS)
    )
    return Region([f"{describe_processor()}, {gib:.0f} GiB of memory, Linux {platform.release()}.", f"{versions}."])


def run_rounds(run: Run, env: Environment, workload: Workload) -> dict[str, list[Sample]]:
    programs = run.select_programs(workload.servers, workload.body_bytes)
    names = list(programs)
    samples: dict[str, list[Sample]] = {name: [] for name in names}
    for round_index in range(run.options.rounds if names else 0):
        # The order of the servers rotates, so that a drift in the machine's speed favours none.
        first = round_index % len(names)
        for name in names[first:] + names[:first]:
            if len(samples[name]) < round_index:
                continue
            # A failure discards the server's earlier rounds too.
            earlier, samples[name] = samples[name], []
            with run.record_failures(f"{workload.title}, {name}"):
                sample = measure(env, programs[name], workload)
                samples[name] = [*earlier, sample]
                print(f"{workload.title}, round {round_index + 1}, {name}: {sample.cpu_us:.1f} µs", file=sys.stderr)
    return samples


def measure_loads(workloads: list[Workload], run: Run) -> Region:
    with run.start_environment(*workloads) as env:
        results: Results = {workload: run_rounds(run, env, workload) for workload in workloads}
    chart = {f"{workload.title}: CPU per request, µs": get_median_cpu(samples) for workload, samples in results.items()}
    return Region(
        [format_target_table(list(get_cpu_targets(results))), format_load_table(results), format_redis_table(results)],
        chart,
    )


def measure_herd_rows(run: Run, *measures: Callable[[fleet.HerdEnvironment], Iterator[fleet.Row]]) -> list[fleet.Row]:
    rows: list[fleet.Row] = []
    for each in measures:
        with run.record_failures("Herd"), socket.create_server(("127.0.0.1", 0)) as origin:
            rows += each(fleet.HerdEnvironment(run.binary, origin, run.server_core, run.load_core, run.options.rounds))
    return rows


def measure_herds(measures: list[Callable[[fleet.HerdEnvironment], Iterator[fleet.Row]]], run: Run) -> Region:
    return Region([format_herd_table(measure_herd_rows(run, *measures))])


def measure_herd(run: Run) -> Region:
    rows = measure_herd_rows(run, partial(fleet.measure_last_waiter, waiters=fleet.HERD_WAITERS, with_peer=True))
    times = {name: median(values) for _, name, values in rows}
    targets = [
        Target(
            f"Varnish's time ÷ that of {name}", bound, times[fleet.PEER] / times[name] if fleet.PEER in times else None
        )
        for name, bound in ((fleet.STANDALONE, 8), (fleet.FLEET, 4))
    ]
    return Region(
        [format_target_table(targets), format_herd_table(rows)], {description: times for description, _, _ in rows}
    )


@dataclass(frozen=True)
class Footprint:
    description: str
    workload: Workload
    measure: Callable[[Environment, Program], float]
    servers: tuple[str, ...]
    at_most: float

    def __call__(self, run: Run) -> Region:
        sizes = {}
        with run.start_environment(self.workload) as env:
            for name, program in run.select_programs(self.servers).items():
                with run.record_failures(f"{self.description}, {name}"):
                    sizes[name] = self.measure(env, program)
        target = Target(self.description, self.at_most, sizes.get("herdgate"), at_most=True)
        rows = [(self.description, name, f"{size:.2f}") for name, size in sizes.items()]
        comparison = format_markdown_table(("Measure", "Server", "Measured"), rows) if len(rows) > 1 else ""
        return Region([format_target_table([target]), comparison], {self.description: sizes})


def measure_flood(env: Environment, program: Program) -> float:
    return memory.measure_flood_growth_mib(env, program) / memory.FLOOD.setup.cache_mib


def measure_hit_ratio(run: Run) -> Region:
    with run.start_environment(zipf.ZIPF) as env:
        entries, herdgate_ratio, lru = zipf.measure_hit_ratios(env, make_herdgate(run.binary), run.options.trace)
    trace = f"{run.options.trace:,} requests"
    rows = [
        (trace, name, f"{entries:,}", f"{ratio:.1%}") for name, ratio in (("herdgate", herdgate_ratio), ("LRU", lru))
    ]
    return Region([format_markdown_table(("Trace", "Cache", "Entries", "Hit ratio"), rows)])


def measure_purges(run: Run) -> Region:
    region, program = Region([]), make_herdgate(run.binary, with_redis=True)
    with run.record_failures("Purges"), run.start_environment(HIT, purge.FILL) as env:
        region.blocks += purge.measure_purges(env, program, run.options.entries, run.options.rounds)
    return region


Section = Callable[[Run], Region]

CORE: dict[str, Section] = {
    "machine": describe_machine,
    **{name: partial(measure_loads, workloads) for name, workloads in CORE_LOADS.items()},
    "herd": measure_herd,
    "idle": Footprint("Idle connection, KiB", memory.IDLE, memory.measure_idle_connection_kib, PROXIES, 2),
    "entry": Footprint(
        "1 KiB entry, KiB", memory.ENTRY, memory.measure_entry_kib, ("herdgate", "nginx", "varnish"), 1.6
    ),
    "flood": Footprint("Growth under a flood ÷ `max_memory`", memory.FLOOD, measure_flood, ("herdgate",), 1.25),
}
WIDE: dict[str, Section] = {
    **{name: partial(measure_loads, workloads) for name, workloads in WIDE_LOADS.items()},
    "waiters": partial(measure_herds, [partial(fleet.measure_last_waiter, waiters=count) for count in (1000, 10_000)]),
    "wake": partial(measure_herds, [fleet.measure_wake_latency]),
    "round-trips": partial(measure_herds, [fleet.measure_round_trips]),
    "zipf": measure_hit_ratio,
}
GROUPS = {"core": list(CORE), "wide": list(WIDE)}
SECTIONS = {**CORE, **WIDE, "purge": measure_purges}
