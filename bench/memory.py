"""Memory measurements: an idle connection, an entry, and a flood of new keys."""

import contextlib
from dataclasses import replace

from load import send_load, send_many, warm_up
from measure import WARM_UP_SECONDS, Environment, check_storing, start_server
from origin import get_body
from servers import BenchError, Program, send_get
from setups import Setup
from workloads import HIT, KIB, MANY_CONNECTIONS, MANY_CONNECTIONS_SETUP, MIB, MISS, Outcome, Workload

ENTRIES = 20_000
FLOOD_TURNOVERS = 20
MAX_FLOOD_SECONDS = 60

IDLE = replace(HIT, setup=MANY_CONNECTIONS_SETUP)
ENTRY = replace(MISS, setup=Setup(cache_mib=1024))
SIZES = (*[100, 300, KIB, 3 * KIB] * 8, *[10 * KIB, 30 * KIB] * 4, 100 * KIB, 100 * KIB, 300 * KIB, MIB)
FLOOD = Workload("Flood", "/mixed", min(SIZES), Outcome.MISS, mixed_sizes=SIZES)


def measure_idle_connection_kib(env: Environment, program: Program) -> float:
    with start_server(env, program, IDLE) as (server, _), contextlib.ExitStack() as stack:
        check_storing(server, env.origin, IDLE, IDLE.path)
        before = server.get_memory_kib()
        connections = [
            stack.enter_context(contextlib.closing(server.make_connection())) for _ in range(MANY_CONNECTIONS)
        ]
        for connection in connections:
            send_get(connection, IDLE.path)
        growth_kib = server.get_memory_kib() - before
        # A server at its connection limit closes the oldest connection first, which makes this request fail.
        send_get(connections[0], IDLE.path)
    return growth_kib / MANY_CONNECTIONS


def measure_entry_kib(env: Environment, program: Program) -> float:
    with start_server(env, program, ENTRY) as (server, _):
        check_storing(server, env.origin, ENTRY, ENTRY.path)
        warm_up(server, ENTRY, env.load_core, WARM_UP_SECONDS)
        before, fetched = server.get_memory_kib(), env.origin.get_fetch_count()
        max(send_many(env.load_core, server, ENTRY, ENTRIES))
        growth_kib, entries = server.get_memory_kib() - before, env.origin.get_fetch_count() - fetched
        fetched = env.origin.get_settled_fetch_count()
        if server.get(ENTRY.path) != get_body(ENTRY) or env.origin.get_fetch_count() != fetched:
            raise BenchError("the oldest entry was dropped")
        check_storing(server, env.origin, ENTRY, f"{ENTRY.path}?key=last")
    return growth_kib / entries


def measure_flood_growth_mib(env: Environment, program: Program) -> float:
    """Returns the peak resident set size minus the initial size."""
    with start_server(env, program, FLOOD) as (server, _):
        before, read = server.read_proc_kib("status", "VmRSS"), 0
        for _second in range(MAX_FLOOD_SECONDS):
            read += send_load(server, FLOOD, env.load_core, 1).bytes_read
            if read >= FLOOD_TURNOVERS * FLOOD.setup.cache_mib * MIB:
                break
        else:
            raise BenchError(f"the flood totalled only {read} bytes")
        if server.get_metric("store_bytes") < FLOOD.setup.cache_mib * MIB / 2:
            raise BenchError("the flood did not fill the cache")
        return (server.read_proc_kib("status", "VmHWM") - before) / KIB
