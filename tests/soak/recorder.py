"""Records the events and failures of a run."""

import time
from collections import Counter
from pathlib import Path

MAX_PRINTED = 5

COUNTS = {
    "Reads": ["full", "range", "head", "not modified", "abandoned"],
    "Of these": ["per-user", "over 256 KiB", "first after a purge"],
    "Served as": ["hit", "from Redis", "stale", "collapsed", "fetched"],
    "Changes": ["by URL", "by tag", "by prefix", "soft", "writes", "purged without Redis"],
    "Faults": ["reloads", "replicas killed", "Redis paused", "Redis restarted"],
    "Origin": ["fetches", "stalled", "hung", "reset", "truncated", "refused"],
    "Tolerated": ["by a kill", "by the origin"],
}


class Recorder:
    def __init__(self, directory: Path) -> None:
        self.counts: Counter[str] = Counter()
        self.failures: Counter[str] = Counter()
        self._journal = (directory / "journal.log").open("w", buffering=1)

    def write_journal(self, text: str) -> str:
        """Adds a line to the journal, with a timestamp in the format of herdgate's log."""
        now = time.time()
        line = f"{time.strftime('%H:%M:%S', time.gmtime(now))}.{int(now % 1 * 1000):03} {text}"
        print(line, file=self._journal)
        return line

    def record_event(self, name: str, detail: str = "") -> None:
        self.counts[name] += 1
        self.write_journal(f"{name} {detail}")

    def record_failure(self, kind: str, detail: str) -> None:
        self.failures[kind] += 1
        line = self.write_journal(f"FAILURE {kind}: {detail}")
        if self.failures[kind] <= MAX_PRINTED:
            print(line, flush=True)

    def format_summary(self) -> list[str]:
        return [
            f"{title:<12}{'; '.join(f'{self.counts[name]:,} {name}' for name in names)}"
            for title, names in COUNTS.items()
        ]
