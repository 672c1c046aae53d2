"""The measurements of a run."""

import math
from dataclasses import dataclass
from typing import NamedTuple

USERS = 30


class Span(NamedTuple):
    """A request or a query. It starts at a Unix time."""

    start: float
    seconds: float

    @property
    def end(self) -> float:
        return self.start + self.seconds


def group_by_fill(queries: list[Span], lifetime: int) -> list[list[Span]]:
    """Queries belong to one fill if they overlap or start within half a lifetime of each other."""
    fills: list[list[Span]] = []
    for query in queries:
        if fills and any(query.start < max(other.end, other.start + lifetime / 2) for other in fills[-1]):
            fills[-1].append(query)
        else:
            fills.append([query])
    return fills


@dataclass(frozen=True)
class Result:
    """`requests[0]` and `fills[0]` belong to the initial fill of the empty cache."""

    name: str
    requests: list[Span]
    fills: list[list[Span]]

    @property
    def queries_per_expiry(self) -> list[int]:
        return [len(fill) for fill in self.fills[1:]]

    def get_latency_ms(self, percentile: int) -> float:
        """By nearest rank, after the first fill."""
        ordered = sorted(request.seconds for request in self.requests[1:])
        return 1000 * ordered[math.ceil(len(ordered) * percentile / 100) - 1]


def format_ms(ms: float) -> str:
    return f"{ms:.1f} ms" if ms < 100 else f"{ms:,.0f} ms"
