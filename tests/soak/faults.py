"""Fault injection. Each kind of fault has its own schedule, so faults overlap."""

import asyncio
import random
import signal
import time
from collections.abc import Awaitable, Callable

from . import content
from .origin import Origin
from .recorder import Recorder
from .servers import Fleet


class Faults:
    def __init__(self, fleet: Fleet, origin: Origin, recorder: Recorder, rng: random.Random) -> None:
        self._fleet = fleet
        self._origin = origin
        self._recorder = recorder
        self._rng = rng

    async def run(self, deadline: float) -> None:
        """Returns with every server up again."""

        async def repeat(mean_interval: float, *faults: Callable[[], Awaitable[None]]) -> None:
            while True:
                for fault in faults:
                    interval = mean_interval * self._rng.uniform(0.3, 1.7)
                    if time.monotonic() + interval > deadline:
                        return
                    await asyncio.sleep(interval)
                    await fault()

        await asyncio.gather(
            repeat(7, self._reload),
            repeat(20, self._kill_replica),
            repeat(14, self._pause_redis, self._restart_redis, self._pause_redis),
            repeat(5, self._inject_origin_failure),
        )

    async def _reload(self) -> None:
        replica = self._rng.choice(self._fleet.serving)
        self._recorder.record_event("reloads", replica.name)
        await replica.reload()

    async def _kill_replica(self) -> None:
        replica = self._rng.choice(self._fleet.serving[1:])
        self._recorder.record_event("replicas killed", replica.name)
        self._fleet.serving.remove(replica)
        await replica.stop(signal.SIGKILL)
        await asyncio.sleep(self._rng.uniform(0, 2))
        await self._fleet.add_replica()

    async def _pause_redis(self) -> None:
        """Pauses for about redis.timeout, so that some calls fail, or until every replica is in standalone mode."""
        seconds = self._rng.choice([self._rng.uniform(0.2, 0.8), self._rng.uniform(1, 7)])
        self._recorder.record_event("Redis paused", f"for {seconds:.3f} s")
        self._fleet.redis.process.send_signal(signal.SIGSTOP)
        await asyncio.sleep(seconds)
        self._fleet.redis.process.send_signal(signal.SIGCONT)

    async def _restart_redis(self) -> None:
        """Restarts Redis empty, or from a snapshot that has entries which were purged since."""
        empty = self._rng.random() < 0.5
        if not empty:
            await self._fleet.redis.save()
            await asyncio.sleep(2)
        seconds = self._rng.uniform(0, 3)
        self._recorder.record_event("Redis restarted", f"in {seconds:.3f} s, {'empty' if empty else 'from a snapshot'}")
        self._fleet.redis.kill()
        await asyncio.sleep(seconds)
        self._fleet.redis.restart(empty=empty)

    async def _inject_origin_failure(self) -> None:
        self._origin.fail_path(content.pick_resource(self._rng).path, self._rng.uniform(1, 4))
