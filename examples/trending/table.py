"""Formats the results and their targets as Markdown."""

import re
from pathlib import Path

from fleet_processes import DemoError

from .results import Result, format_ms

TARGET_RATIO = 10
REGION = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- /results -->)", re.DOTALL)


def format_results(results: list[Result]) -> str:
    rows = ["| Scenario | Queries at each expiry | Requests | Median | p99 | Maximum |", "|---|---|--:|--:|--:|--:|"]
    for result in results:
        cells = [result.name, ", ".join(map(str, result.queries_per_expiry)), f"{len(result.requests) - 1:,}"]
        cells += [format_ms(result.get_latency_ms(percentile)) for percentile in (50, 99, 100)]
        rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)


def format_targets(fleet: Result, single_flight: Result) -> str:
    max_queries, ratio = max(fleet.queries_per_expiry), single_flight.get_latency_ms(100) / fleet.get_latency_ms(100)
    status_text = {True: "met", False: "**missed**"}
    return (
        "| For three replicas | Measured | Target | |\n|---|--:|--:|---|\n"
        f"| Most queries at an expiry | {max_queries} | 1 | {status_text[max_queries == 1]} |\n"
        f"| The single flight's maximum latency, divided by theirs | {ratio:.2f} | at least {TARGET_RATIO} "
        f"| {status_text[ratio >= TARGET_RATIO]} |"
    )


def replace_region(page: Path, content: str) -> None:
    text, found = REGION.subn(lambda _: content, page.read_text())
    if not found:
        raise DemoError(f"{page} has no region between <!-- results --> and <!-- /results -->")
    page.write_text(text)
