"""The results as a Markdown table, which also reads well in a terminal."""

from collections.abc import Mapping, Sequence

from bench.rows import Row
from harness.daemons import Crocket

Values = Mapping[str, float]
"""One row's figures by server. A server whose measurement failed is absent."""

ABSENT = "-"


def advantage(row: Row, values: Values, servers: Sequence[str]) -> float | None:
    """How many times better Crocket is than the better Apache, if all of them were measured."""
    rivals = [server for server in servers if server != Crocket.name]
    if not rivals or any(server not in values for server in (Crocket.name, *rivals)):
        return None
    if row.higher_is_better:
        return values[Crocket.name] / max(values[rival] for rival in rivals)
    return min(values[rival] for rival in rivals) / values[Crocket.name]


def misses_target(row: Row, values: Values, servers: Sequence[str]) -> bool:
    ratio = advantage(row, values, servers)
    return ratio is not None and ratio < row.target


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def spread(values: Sequence[float]) -> str:
    return f"{number(min(values))} to {number(max(values))}"


def _cells(row: Row, values: Values, servers: Sequence[str]) -> list[str]:
    ratio = advantage(row, values, servers)
    verdict = ", missed" if misses_target(row, values, servers) else ""
    return [
        row.title,
        *(number(values[server]) if server in values else "failed" for server in servers),
        f"{number(ratio)}x" if ratio else ABSENT,
        f"{row.target:g}x{verdict}",
    ]


def heading(server: str) -> str:
    return server.replace("-", " ").title()


def table(results: Mapping[Row, Values], servers: Sequence[str]) -> str:
    head = ["", *map(heading, servers), "Advantage", "Target"]
    return markdown(head, [_cells(row, values, servers) for row, values in results.items()])


def markdown(head: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(head, *body, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

    def line(cells: Sequence[str]) -> str:
        padded = [cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, (head, rule, *body)))
