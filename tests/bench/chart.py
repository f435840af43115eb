"""Draws the main table of the results that tools/bench --output saved, and prints every row."""

import argparse
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from html import escape
from pathlib import Path

from bench import report
from bench.load import BenchError
from bench.results import Figures, Results, misses_target, ratio
from bench.rows import HEADLINE, Row, Yardstick

WIDTH, MARGIN, AXIS_LEFT, AXIS_RIGHT = 880, 20, 375, 745
ROW_HEIGHT, BAR_HEIGHT, PANEL_HEAD, PANEL_FOOT = 28, 16, 44, 24
TIMES = "\N{MULTIPLICATION SIGN}"
# It has a background of its own, so it is legible even where the page's theme is not the system's.
STYLE = """
text { font: 13px system-ui, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
.title { font-weight: 600; font-size: 15px } .figure { font-weight: 600 }
.aside { font-size: 12px; fill: #59636e } .page { fill: #fff } .grid { stroke: #d1d9e0 }
.met { fill: #2f76d2 } .short { fill: #d9730d } .target { stroke: #1f2328; stroke-width: 2 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .aside { fill: #9198a1 } .page { fill: #0d1117 }
  .grid { stroke: #30363d } .target { stroke: #e6edf3 }
}
"""

Bars = Sequence[tuple[Row, Figures]]
Scale = Callable[[float], float]
"""From a ratio to its share of the axis."""


def _text(x: float, y: float, style: str, text: str, anchor: str = "start") -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f'<text {place} class="{style}">{escape(text)}</text>'


def _upright(x: float, top: float, bottom: float, style: str) -> str:
    return f'<path d="M{x:.1f} {top:.0f}V{bottom:.0f}" class="{style}"/>'


def _place(scale: Scale, value: float) -> float:
    return AXIS_LEFT + (AXIS_RIGHT - AXIS_LEFT) * scale(value)


def _bar(row: Row, figures: Figures, middle: float, scale: Scale) -> Iterator[str]:
    against_apache, baseline = row.yardstick is Yardstick.APACHE, middle + 4
    title = (
        row.title.replace("`", "").removesuffix(", µs").removesuffix(", ms").removesuffix(", MiB")
    )
    title += "" if against_apache else f" / {row.yardstick.value}"
    yield _text(AXIS_LEFT - 10, baseline, "label", title, "end")
    reached, missed = ratio(row, figures), misses_target(row, figures)
    if reached is None:
        yield _text(AXIS_LEFT + 8, baseline, "aside", "not measured")
        return
    # A bar that pointed left would cover the label, so a loss is a stub.
    right = max(_place(scale, reached), AXIS_LEFT + 2)
    box = f'x="{AXIS_LEFT}" y="{middle - BAR_HEIGHT / 2:.0f}" width="{right - AXIS_LEFT:.1f}"'
    yield f'<rect {box} height="{BAR_HEIGHT}" class="{"short" if missed else "met"}"/>'
    if row.target:
        mark = _place(scale, row.target)
        yield _upright(mark, middle - BAR_HEIGHT / 2 - 3, middle + BAR_HEIGHT / 2 + 3, "target")
    figure = report.number(reached) if against_apache else f"{reached:.2f}"
    yield _text(AXIS_RIGHT + 14, baseline, "figure", figure + TIMES + ", missed" * missed)


def _panel(title: str, bars: Bars, top: int, ticks: Sequence[float], scale: Scale) -> Iterator[str]:
    first, last = top + PANEL_HEAD, top + PANEL_HEAD + len(bars) * ROW_HEIGHT
    yield _text(MARGIN, top + 30, "title", title)
    for tick in ticks:
        yield _upright(_place(scale, tick), first, last, "grid")
        yield _text(_place(scale, tick), last + 16, "aside", f"{tick:,g}{TIMES}", "middle")
    for index, (row, figures) in enumerate(bars):
        yield from _bar(row, figures, first + (index + 0.5) * ROW_HEIGHT, scale)


def _highest(bars: Bars) -> float:
    return max(max(ratio(row, figures) or 0, row.target or 0, 2) for row, figures in bars)


def _gains(bars: Bars, top: int) -> Iterator[str]:
    highest = _highest(bars)
    ticks = [step * 10**power for power in range(6) for step in (1, 3)]
    return _panel(
        "How many times better Crocket is than Apache RocketMQ at its best (logarithmic)",
        bars,
        top,
        [tick for tick in ticks if tick <= highest],
        lambda value: math.log(value) / math.log(highest),
    )


def _limits(bars: Bars, top: int) -> Iterator[str]:
    step = math.ceil(_highest(bars) / 5)
    end = math.ceil(_highest(bars) / step) * step
    title = "Crocket's latency against its own yardsticks (shorter is better)"
    return _panel(title, bars, top, range(0, end + 1, step), lambda value: value / end)


def draw(results: Results) -> str:
    shown = [(row, figures) for row, figures in results.rows() if row.name in HEADLINE]
    parts: list[str] = []
    top = 0
    for panel, against_apache in ((_gains, True), (_limits, False)):
        bars = [bar for bar in shown if (bar[0].yardstick is Yardstick.APACHE) == against_apache]
        if bars:
            parts += panel(bars, top)
            top += PANEL_HEAD + len(bars) * ROW_HEIGHT + PANEL_FOOT
    caveat = " With --quick, these figures mean nothing." * results.quick
    parts.append(_upright(MARGIN + 1, top + 8, top + 24, "target"))
    parts.append(_text(MARGIN + 10, top + 20, "aside", f"The target. {results.machine}{caveat}"))
    size = f'width="{WIDTH}" height="{top + 40}"'
    view = f'viewBox="0 0 {WIDTH} {top + 40}"'
    return "\n".join(
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} {view} role="img">',
            "<title>Crocket against Apache RocketMQ</title>",
            f"<style>{STYLE}</style>",
            f'<rect {size} rx="6" class="page"/>',
            *parts,
            "</svg>\n",
        )
    )


def main() -> None:
    parser = argparse.ArgumentParser("tools/bench-chart", description=__doc__)
    parser.add_argument("results", type=Path, help="the JSON file to read")
    parser.add_argument("chart", type=Path, help="the SVG file to write")
    arguments = parser.parse_args()
    try:
        results = Results.load(arguments.results)
        arguments.chart.write_text(draw(results), "utf-8")
    except (BenchError, OSError) as failure:
        sys.exit(f"tools/bench-chart: {failure}")
    print(report.table(results), results.machine, sep="\n\n")
    print("".join(f"\n- {note}" for note in report.notes(results)))


if __name__ == "__main__":
    main()
