"""Draws latency over time as SVG: a panel for each scenario, all on the same axes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from .results import Result, format_ms

WIDTH, LEFT, RIGHT = 880, 70, 856
HEADER, PANEL, FOOTER = 66, 200, 12
PLOT_TOP, PLOT_HEIGHT = 38, 120
COLOURS = ["#c0392b", "#b36b00", "#1f6fb2", "#14804a"]
FOREGROUND, MUTED, GRID, BAND = "#1f2328", "#59636e", "#dfe3e8", "#e6e1f5"


@dataclass(frozen=True)
class Axes:
    seconds: float
    powers: range  # Powers of ten, in milliseconds.

    def x(self, seconds: float) -> float:
        return LEFT + (RIGHT - LEFT) * max(seconds, 0) / self.seconds

    def y(self, ms: float) -> float:
        return PLOT_TOP + PLOT_HEIGHT * (self.powers[-1] - math.log10(ms)) / (len(self.powers) - 1)


def draw_text(
    x: float, y: float, content: str, anchor: str = "start", colour: str = MUTED, heading: bool = False
) -> str:
    font = ' font-size="15" font-weight="bold"' if heading else ""
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}"{font}>{escape(content)}</text>'


def draw_grid(axes: Axes) -> Iterator[str]:
    for power in axes.powers:
        ms = 10.0**power
        yield f'<path d="M{LEFT} {axes.y(ms):.1f}H{RIGHT}" stroke="{GRID}"/>'
        yield draw_text(LEFT - 8, axes.y(ms) + 4, f"{ms:g} ms" if ms < 1000 else f"{ms / 1000:g} s", "end")
    step = 10 * math.ceil(axes.seconds / 120) if axes.seconds > 24 else 2
    for second in range(0, int(axes.seconds) + 1, step):
        yield draw_text(axes.x(second), PLOT_TOP + PLOT_HEIGHT + 16, f"{second} s", "middle")


def draw_bands(result: Result, axes: Axes) -> Iterator[str]:
    zero = result.requests[0].start
    for number, fill in enumerate(result.fills):
        left, right = axes.x(fill[0].start - zero), axes.x(max(query.end for query in fill) - zero)
        width = max(right - left, 2)
        yield f'<rect x="{left:.1f}" y="{PLOT_TOP}" width="{width:.1f}" height="{PLOT_HEIGHT}" fill="{BAND}"/>'
        if number == 0:
            yield draw_text(LEFT, PLOT_TOP - 6, "first fill")
        else:
            yield draw_text(
                left + width / 2, PLOT_TOP - 6, "1 query" if len(fill) == 1 else f"{len(fill)} queries", "middle"
            )


def draw_panel(result: Result, axes: Axes, colour: str) -> Iterator[str]:
    yield draw_text(16, 12, result.name, colour=colour, heading=True)
    figures = f"p99 {format_ms(result.get_latency_ms(99))}, maximum {format_ms(result.get_latency_ms(100))}"
    yield draw_text(RIGHT, 12, figures, "end", FOREGROUND, heading=True)
    yield from draw_bands(result, axes)
    yield from draw_grid(axes)
    first, *rest = result.requests
    yield f'<circle cx="{LEFT}" cy="{axes.y(first.seconds * 1000):.0f}" r="3" fill="none" stroke="{colour}"/>'
    dots = dict.fromkeys(
        f"M{axes.x(start - first.start):.0f} {axes.y(latency * 1000):.0f}h0" for start, latency in rest
    )
    yield f'<path d="{"".join(dots)}" stroke="{colour}" stroke-width="3.5" stroke-linecap="round"/>'


def draw_chart(results: list[Result]) -> str:
    powers = [math.log10(request.seconds * 1000) for result in results for request in result.requests]
    seconds = max(request.end - result.requests[0].start for result in results for request in result.requests)
    axes = Axes(seconds, range(math.floor(min(powers)), math.ceil(max(powers)) + 1))
    height = HEADER + PANEL * len(results) + FOOTER
    title = "Latency of /trending as its cached response expires"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
        ' font-family="Helvetica, Arial, sans-serif" font-size="12" role="img">',
        f'<title>{title}</title><rect width="100%" height="100%" fill="#fff"/>',
        draw_text(16, 24, title, colour=FOREGROUND, heading=True),
        draw_text(16, 43, "A dot is a request, on a log scale. In the shaded bands the database is running the query."),
    ]
    for row, (result, colour) in enumerate(zip(results, COLOURS, strict=True)):
        parts += [f'<g transform="translate(0 {HEADER + row * PANEL})">', *draw_panel(result, axes, colour), "</g>"]
    caption = "Time at which the request was sent. The figures leave out the first fill."
    return "\n".join([*parts, draw_text((LEFT + RIGHT) / 2, height - 12, caption, "middle"), "</svg>\n"])
