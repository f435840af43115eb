"""The results as a Markdown table, which also reads well in a terminal."""

from collections.abc import Sequence

from bench import floor
from bench.method import Figure
from bench.results import Figures, Results, advantage, misses_target, ratio
from bench.rows import Row, Yardstick
from harness import SERVERS

ABSENT = "-"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def spread(values: Sequence[float]) -> str:
    return f"{number(min(values))} to {number(max(values))}"


def heading(server: str) -> str:
    return server.capitalize() if server == floor.NAME else server.replace("-", " ").title()


def figure_cell(figure: Figure | None) -> str:
    if figure is None:
        return "failed"
    runs = f" ({spread(figure.runs)})" if len(figure.runs) > 1 else ""
    rest = f"; {number(figure.at_rest)} at rest" if figure.at_rest else ""
    return number(figure.value) + runs + rest


def _target_cell(row: Row, figures: Figures) -> str:
    if row.target is None:
        return ABSENT
    verdict = ", missed" if misses_target(row, figures) else ""
    if row.yardstick is Yardstick.APACHE:
        return f"{row.target:g}x{verdict}"
    reached = ratio(row, figures)
    outcome = f": {reached:.2f}x" if reached else ""
    return f"at most {row.target:g}x {row.yardstick.value}{outcome}{verdict}"


def table(results: Results) -> str:
    measured = {server for _, figures in results.rows() for server in figures}
    servers = [server for server in (*SERVERS, floor.NAME) if server in measured]
    body = []
    for row, figures in results.rows():
        cells = [figure_cell(figures[name]) if name in figures else ABSENT for name in servers]
        times = advantage(row, figures)
        gain = f"{number(times)}x" if times else ABSENT
        body.append([row.title, *cells, gain, _target_cell(row, figures)])
    return markdown(["", *map(heading, servers), "Advantage", "Target"], body)


def notes(results: Results) -> list[str]:
    return [
        f"{server}, {row.name}: {note}"
        for row, _ in results.rows()
        for server, texts in results.notes.get(row.name, {}).items()
        for note in texts
    ]


def markdown(head: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(head, *body, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

    def line(cells: Sequence[str]) -> str:
        padded = [cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, (head, rule, *body)))
