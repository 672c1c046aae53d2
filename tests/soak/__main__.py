"""Runs the soak and prints its summary. The exit status is 1 if any check failed."""

import argparse
import asyncio
import contextlib
import random
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from . import wire
from .faults import Faults
from .origin import Origin
from .recorder import Recorder
from .servers import Fleet
from .traffic import Traffic
from .usage import Usage, check_idle

REPLICAS = 3


async def run_soak(binary: Path, minutes: float, seed: int, directory: Path, recorder: Recorder) -> None:
    task = asyncio.current_task()
    assert task
    for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(stop_signal, task.cancel)
    origin = Origin(recorder, random.Random(f"origin {seed}"))
    server = await asyncio.start_server(origin.serve, wire.HOST, 0, backlog=1024)
    fleet = Fleet(binary, directory, server.sockets[0].getsockname()[1], recorder)
    with contextlib.closing(server), contextlib.closing(fleet):
        for _ in range(REPLICAS):
            await fleet.add_replica()
        usage = Usage(fleet.serving[0], recorder)
        await usage.count_idle_descriptors()
        deadline = time.monotonic() + minutes * 60
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(Traffic(fleet, origin, recorder, random.Random(f"traffic {seed}")).run(deadline))
            tasks.create_task(Faults(fleet, origin, recorder, random.Random(f"faults {seed}")).run(deadline))
            tasks.create_task(usage.run(deadline))
        await usage.count_idle_descriptors()
        evictions = (await fleet.serving[0].get_metrics()).get("store_evictions_total", 0)
        for replica in fleet.serving:
            await check_idle(replica, recorder)
            await replica.stop(signal.SIGTERM)
    # Forwarding every read, or failing to reach Redis, would satisfy all other checks.
    for name in ("hit", "from Redis", "collapsed", "stale"):
        if recorder.counts[name] == 0:
            recorder.record_failure("missing coverage", f"no read was served as '{name}'")
    print(*recorder.format_summary(), f"Evictions   {evictions:,.0f}", *usage.check_growth(), sep="\n")


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/soak", usage=argparse.SUPPRESS)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    if not options.minutes >= 1:
        parser.error("--minutes must be at least 1")

    directory = Path(tempfile.mkdtemp(prefix="herdgate-soak-"))
    recorder = Recorder(directory)
    print(f"Soaking {options.binary} for {options.minutes:g} min with seed {options.seed}, in {directory}", flush=True)
    try:
        asyncio.run(run_soak(options.binary.resolve(), options.minutes, options.seed, directory, recorder))
    except* (RuntimeError, asyncio.CancelledError) as errors:
        recorder.record_failure("aborted", str(errors.exceptions[0]) or "interrupted")
    if recorder.failures:
        print(f"FAILED: {'; '.join(f'{count:,} {kind}' for kind, count in recorder.failures.items())}. See {directory}")
        return 1
    shutil.rmtree(directory)
    print("Passed")
    return 0


sys.exit(main())
