"""The memory and descriptors of the replica that is never killed."""

import asyncio
import contextlib
import statistics
import time
from pathlib import Path

from .recorder import Recorder
from .servers import Replica, wait_until

MIB = 1024 * 1024
# The growth allowed between the middle and the last third of a run. The first third is the warm-up.
MEMORY_GROWTH = 0.1
DESCRIPTOR_GROWTH = 8


class Usage:
    def __init__(self, replica: Replica, recorder: Recorder) -> None:
        self._replica = replica
        self._proc = Path(f"/proc/{replica.process.pid}")
        self._recorder = recorder
        self._memory: list[float] = []
        self._descriptors: list[int] = []
        self._idle_descriptor_counts: list[int] = []

    def _list_open_files(self) -> dict[Path, str]:
        files = {}
        for link in (self._proc / "fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                files[link] = str(link.readlink())
        return files

    async def run(self, deadline: float) -> None:
        while time.monotonic() < deadline:
            if (exit_status := self._replica.process.poll()) is not None:
                raise RuntimeError(f"{self._replica.name} ended with status {exit_status}; see its log")
            files = self._list_open_files()
            status = dict(line.split(":", 1) for line in (self._proc / "status").read_text().splitlines())
            heap = int(status["RssAnon"].split()[0]) * 1024
            # The file of large bodies counts whether or not its pages are mapped.
            bodies = sum(link.stat().st_blocks * 512 for link, name in files.items() if name.startswith("/memfd:"))
            self._memory.append((heap + bodies) / MIB)
            self._descriptors.append(len(files))
            self._recorder.write_journal(
                f"usage heap {heap / MIB:.1f} MiB, file {bodies / MIB:.1f} MiB, {len(files)} descriptors"
            )
            await asyncio.sleep(1)

    def check_growth(self) -> list[str]:
        third = len(self._memory) // 3
        middle, last = slice(third, -third), slice(-third, None)
        # Uses medians, because stalls and emptied caches change memory use temporarily.
        memory = statistics.median(self._memory[middle]), statistics.median(self._memory[last])
        # Uses minimums, because a slow machine has more concurrent requests. A leak raises the minimums too.
        minimums = min(self._descriptors[middle]), min(self._descriptors[last])
        lines = [
            f"Memory      median {memory[0]:.1f} MiB, then {memory[1]:.1f}; at most {max(self._memory):.1f}",
            f"Descriptors at least {minimums[0]}, then {minimums[1]}; at most {max(self._descriptors)}; "
            f"idle {self._idle_descriptor_counts[0]} before and {self._idle_descriptor_counts[1]} after",
        ]
        if memory[1] > memory[0] * (1 + MEMORY_GROWTH):
            self._recorder.record_failure("memory grows", lines[0])
        if (
            minimums[1] > minimums[0] + DESCRIPTOR_GROWTH
            or self._idle_descriptor_counts[1] > self._idle_descriptor_counts[0]
        ):
            self._recorder.record_failure("descriptors grow", lines[1])
        return lines

    async def count_idle_descriptors(self) -> None:
        """Call before and after the load. Excludes the memfd for large bodies, which is opened on first use."""

        def count_descriptors() -> int:
            return sum(not name.startswith("/memfd:") for name in self._list_open_files().values())

        async def has_no_leak() -> bool:
            return not self._idle_descriptor_counts or count_descriptors() <= self._idle_descriptor_counts[0]

        await check_idle(self._replica, self._recorder)
        # Idle connections to the origin take a moment to close.
        await wait_until(has_no_leak)
        self._idle_descriptor_counts.append(count_descriptors())


async def check_idle(replica: Replica, recorder: Recorder) -> None:
    """Without clients or faults, a replica must be back in the fleet and have no work in flight."""
    expected = {"redis_up": 1, "connections": 0, "flights": 0, "waiters": 0, "redis_calls": 0}
    found: dict[str, float | None] = {}

    async def is_idle() -> bool:
        metrics = await replica.get_metrics()
        found.update({name: metrics.get(name) for name in expected})
        return found == expected

    replica.disconnect()
    if not await wait_until(is_idle):
        recorder.record_failure("not idle", f"{replica.name} has {found}")
