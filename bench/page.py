"""Writes one marked region of the page, and its bar chart."""

from dataclasses import dataclass, field
from html import escape
from pathlib import Path

from servers import PEERS, BenchError

WIDTH, LABEL_WIDTH, MAX_BAR_WIDTH, ROW_HEIGHT = 640, 150, 400, 22

Chart = dict[str, dict[str, float]]  # A title, and a value for each server. Each title has its own scale.


@dataclass
class Region:
    blocks: list[str]
    chart: Chart = field(default_factory=dict)

    def text(self) -> str:
        return "\n\n".join(filter(None, self.blocks))


def render_svg(chart: Chart) -> str:
    parts, y = [], 0
    for title, values in chart.items():
        y += ROW_HEIGHT + 4
        parts.append(f'<text x="10" y="{y}" font-weight="bold">{escape(title)}</text>')
        for name, value in values.items():
            y += ROW_HEIGHT
            length = MAX_BAR_WIDTH * value / max(values.values()) if value > 0 else 0
            colour = "#8c959f" if name in PEERS else "#d0d7de" if name == "floor" else "#0969da"
            parts += [
                f'<text x="{LABEL_WIDTH - 8}" y="{y}" text-anchor="end">{escape(name)}</text>',
                f'<rect x="{LABEL_WIDTH}" y="{y - 13}" width="{length:.1f}" height="16" fill="{colour}"/>',
                f'<text x="{LABEL_WIDTH + length + 6:.1f}" y="{y}">{value:,.{1 if value >= 5 else 2}f}</text>',
            ]
    size = f'width="{WIDTH}" height="{y + 14}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([start, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"])


def publish_region(page: Path, name: str, region: Region, provenance: str) -> None:
    begin, end = f"<!-- bench:{name} -->", f"<!-- /bench:{name} -->"
    before, _, rest = page.read_text().partition(begin)
    _, found, after = rest.partition(end)
    if not found:
        raise BenchError(f"{page} has no region from {begin} to {end}")
    blocks = [region.text(), f"<sub>{provenance}</sub>"]
    # A chart needs at least two bars.
    if chart := {title: values for title, values in region.chart.items() if len(values) > 1}:
        image = f"images/bench-{name}.svg"
        (page.parent / "images").mkdir(exist_ok=True)
        (page.parent / image).write_text(render_svg(chart))
        blocks.insert(0, f"![{'; '.join(chart)}]({image})")
    page.write_text("\n\n".join([before + begin, *blocks, end + after]))
