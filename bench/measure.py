"""One measurement: a new server, a warm-up, the load, and checks that the server did the expected work."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from load import format_request, replay_requests, send_load, warm_up
from origin import Origin, get_body
from servers import REDIS, BenchError, Program, Server, start_program, start_replicas
from workloads import Outcome, Workload

WARM_UP_SECONDS = 0.3
FILL_SECONDS = 2  # The warm-up for misses, so that a cache has begun to evict.
MIN_REDIS_CALL_RATIO = 0.9


@dataclass(frozen=True)
class Environment:
    origin: Origin
    server_core: int
    load_core: int
    seconds: int


@dataclass(frozen=True)
class Sample:
    requests_per_second: float
    p99_ms: float
    cpu_us: float
    redis_cpu_us: float | None


def check_storing(server: Server, origin: Origin, workload: Workload, target: str) -> None:
    """Requests `target` twice: the body must match the origin's, and be stored unless the workload is a pass."""
    before = origin.get_settled_fetch_count()
    for _ in range(2):
        if server.get(target, workload.headers) != get_body(workload):
            raise BenchError("the body differs from the origin's")
    fetches, expected = origin.get_fetch_count() - before, 2 if workload.outcome is Outcome.PASS else 1
    if fetches != expected:
        raise BenchError(f"two requests for one key caused {fetches} fetches, not {expected}")


def check_fetches(workload: Workload, requests: int, fetches: int) -> None:
    # wrk does not count the requests that are in flight when it stops, in the warm-up or in the run.
    uncounted = 2 * workload.connections
    expected = range(1) if workload.outcome is Outcome.HIT else range(requests, requests + uncounted + 1)
    if fetches not in expected:
        raise BenchError(
            f"{requests} requests caused {fetches} fetches, so not every request was a {workload.outcome.name}"
        )


@contextlib.contextmanager
def start_server(env: Environment, program: Program, workload: Workload) -> Iterator[tuple[Server, Server | None]]:
    """Yields the server, and its Redis if it has one."""
    setup = workload.setup
    program = replace(program, setup=setup)
    if setup.access_log:  # The log grows by hundreds of megabytes, which may exceed the capacity of /dev/shm.
        program = replace(program, parent_directory=None)
    with contextlib.ExitStack() as stack:
        if program.uses_redis:
            redis = stack.enter_context(start_program(REDIS, env.load_core))
            yield (stack.enter_context(start_replicas(program, 1, env.server_core, redis, env.origin.port))[0], redis)
        else:
            cores = f"{env.server_core},{env.load_core}" if setup.threads > 1 else str(env.server_core)
            origin = f"unix:{env.origin.directory}/origin.sock" if setup.unix_origin else f"127.0.0.1:{env.origin.port}"
            yield (stack.enter_context(start_program(program, cores, origin=origin, origin_port=env.origin.port)), None)


def fill_cache(server: Server, origin: Origin, workload: Workload) -> None:
    """Stores each key or variant that the load will request. Each must cause exactly one fetch."""
    requests = [format_request(f"{workload.path}?key={key + 1}") for key in range(workload.keys)]
    requests += [
        format_request(workload.path, f"Referer: /{variant + 1}\r\n") for variant in range(workload.setup.variants)
    ]
    if requests:
        before = origin.get_fetch_count()
        replay_requests(server, requests, get_body(workload))
        if (fetches := origin.get_fetch_count() - before) != len(requests):
            raise BenchError(f"{len(requests)} different requests caused {fetches} fetches")


def check_work(server: Server, env: Environment, program: Program, workload: Workload, target: str) -> None:
    if program.config is None:  # The floor has no origin.
        if server.get(target) != b"x" * workload.body_bytes:
            raise BenchError("the floor's body is wrong")
    elif workload.outcome is not Outcome.UPLOAD:
        check_storing(server, env.origin, workload, target)


def check_upload(origin: Origin, workload: Workload) -> None:
    arrived = origin.directory / "temp" / workload.path.rpartition("/")[2]
    if arrived.read_bytes() != b"x" * workload.upload_bytes:
        raise BenchError("the uploaded file differs from the request body")
    arrived.unlink()


def measure(env: Environment, program: Program, workload: Workload) -> Sample:
    with start_server(env, program, workload) as (server, redis):

        def read_counters() -> tuple[float, ...]:
            redis_counters = (
                (redis.get_cpu_seconds(), server.get_metric("redis_duration_seconds_count")) if redis else (0, 0)
            )
            return env.origin.get_fetch_count(), server.get_cpu_seconds(), *redis_counters

        check_work(server, env, program, workload, workload.path)
        fill_cache(server, env.origin, workload)
        warm_up(server, workload, env.load_core, FILL_SECONDS if workload.outcome is Outcome.MISS else WARM_UP_SECONDS)
        before = read_counters()
        load = send_load(server, workload, env.load_core, max(env.seconds, workload.min_seconds))
        fetches, cpu, redis_cpu, redis_calls = (now - then for now, then in zip(read_counters(), before, strict=True))
        check_fetches(workload, load.requests, int(fetches))
        if redis and workload.keys and redis_calls < MIN_REDIS_CALL_RATIO * load.requests:
            raise BenchError(f"{load.requests} hits made only {redis_calls} calls to Redis")
        if workload.setup.access_log and (dropped := server.get_metric("log_lines_dropped_total")):
            raise BenchError(f"{dropped} lines of the access log were dropped")
        if workload.outcome is Outcome.UPLOAD:
            check_upload(env.origin, workload)
        # A cache that stopped storing once it was full would have had less to do.
        check_work(server, env, program, workload, f"{workload.path}?key=last")
    us_per_request = 1e6 / load.requests
    return Sample(
        load.requests / load.seconds, load.p99_ms, cpu * us_per_request, redis_cpu * us_per_request if redis else None
    )
