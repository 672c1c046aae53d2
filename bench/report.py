"""Turns the samples into Markdown tables."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import median

from fleet import Row
from measure import Sample
from servers import PEERS
from workloads import Outcome, Workload

Results = dict[Workload, dict[str, list[Sample]]]

HEADINGS = ("Workload", "Server", "Requests/s", "p99, ms", "CPU/request, µs", "CPU range, µs", "Best peer's CPU ÷ this")


def get_median_cpu(by_server: dict[str, list[Sample]]) -> dict[str, float]:
    return {name: median(sample.cpu_us for sample in samples) for name, samples in by_server.items() if samples}


def format_rows(workload: Workload, by_server: dict[str, list[Sample]]) -> Iterator[tuple[str, ...]]:
    """A server that failed has no samples."""
    cpu = get_median_cpu(by_server)
    best_peer = min((value for name, value in cpu.items() if name in PEERS), default=None)
    for name, samples in by_server.items():
        if not samples:
            yield workload.title, name, "", "", "failed", "", ""
            continue
        yield (
            workload.title,
            name,
            f"{median(sample.requests_per_second for sample in samples):,.0f}",
            f"{median(sample.p99_ms for sample in samples):.2f}",
            f"{cpu[name]:,.1f}",
            f"{min(sample.cpu_us for sample in samples):,.1f} to {max(sample.cpu_us for sample in samples):,.1f}",
            f"{best_peer / cpu[name]:.2f}" if best_peer else "",
        )


def format_redis_table(results: Results) -> str:
    body = []
    for workload, by_server in results.items():
        for name, samples in by_server.items():
            if costs := [sample.redis_cpu_us for sample in samples if sample.redis_cpu_us is not None]:
                max_request_rate = (
                    f"{1e6 / median(costs):,.0f}" if workload.keys or workload.outcome is Outcome.MISS else ""
                )
                body.append((workload.title, name, f"{median(costs):.1f}", max_request_rate))
    headings = ("Workload", "Server", "Redis's CPU/request, µs", "Requests/s that fill Redis's core")
    return format_markdown_table(headings, body) if body else ""


@dataclass(frozen=True)
class Target:
    description: str
    bound: float
    measured: float | None
    at_most: bool = False

    def format_row(self) -> tuple[str, ...]:
        expected = f"at {'most' if self.at_most else 'least'} {self.bound:g}"
        if self.measured is None:
            return self.description, expected, "", "not measured"
        met = self.measured <= self.bound if self.at_most else self.measured >= self.bound
        return self.description, expected, f"{self.measured:.3f}", "met" if met else "**missed**"


def format_target_table(targets: list[Target]) -> str:
    return (
        format_markdown_table(("Measure", "Target", "Measured", "Result"), map(Target.format_row, targets))
        if targets
        else ""
    )


def get_cpu_targets(results: Results) -> Iterator[Target]:
    """A ratio needs every peer: the one that is missing might have been the best."""
    for workload, by_server in results.items():
        if workload.target:
            cpu, peers = get_median_cpu(by_server), [name for name in workload.servers if name in PEERS]
            ratio = min(cpu[name] for name in peers) / cpu["herdgate"] if cpu.keys() >= {"herdgate", *peers} else None
            yield Target(f"{workload.title}: best peer's CPU ÷ herdgate's", workload.target, ratio)


def format_markdown_table(headings: tuple[str, ...], body: Iterable[tuple[str, ...]]) -> str:
    lines = [headings, ("---", "---", *["---:"] * (len(headings) - 2)), *body]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def format_load_table(results: Results) -> str:
    return format_markdown_table(
        HEADINGS, (cells for workload, by_server in results.items() for cells in format_rows(workload, by_server))
    )


def format_herd_table(measured: Iterable[Row], counted: str = "Keys") -> str:
    body = (
        (description, server, f"{median(values):.2f}", f"{min(values):.2f} to {max(values):.2f}", str(len(values)))
        for description, server, values in measured
    )
    return format_markdown_table(("Measure", "Server", "Median", "Range", counted), body)
