"""The rows' figures: how they are judged, and the JSON file that keeps them."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from bench import floor
from bench.load import BenchError
from bench.method import Figure
from bench.rows import AS_SHOWN, Row, Yardstick
from harness import SERVERS
from harness.daemons import Crocket

Figures = Mapping[str, Figure | None]
"""One row's figures by server. None stands for a measurement that failed."""


def advantage(row: Row, figures: Figures) -> float | None:
    """How many times better Crocket is than the better Apache, unless any of them failed."""
    ours = figures.get(Crocket.name)
    rivals = [figures[name] for name in SERVERS if name in figures and name != Crocket.name]
    values = [figure.value for figure in rivals if figure]
    if not ours or not values or len(values) < len(rivals):
        return None
    return ours.value / max(values) if row.higher_is_better else min(values) / ours.value


def ratio(row: Row, figures: Figures) -> float | None:
    """What the row's target is about."""
    ours, limit = figures.get(Crocket.name), figures.get(floor.NAME)
    if row.yardstick is Yardstick.FLOOR:
        return ours.value / limit.value if ours and limit else None
    if row.yardstick is Yardstick.REST:
        return ours.value / ours.at_rest if ours and ours.at_rest else None
    return advantage(row, figures)


def misses_target(row: Row, figures: Figures) -> bool:
    reached = ratio(row, figures)
    if reached is None or row.target is None:
        return False
    return reached < row.target if row.yardstick is Yardstick.APACHE else reached > row.target


@dataclass
class Results:
    machine: str
    quick: bool
    figures: dict[str, dict[str, Figure | None]] = field(default_factory=dict)  # By row and server.
    notes: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # Likewise.

    def add(self, row: Row, server: str, figure: Figure | None, notes: list[str]) -> None:
        """Of a server's figures the better one is kept, and none if either failed."""
        figures = self.figures.setdefault(row.name, {})
        earlier = figures.get(server, figure)
        better = max if row.higher_is_better else min
        figures[server] = earlier and figure and better(earlier, figure, key=lambda f: f.value)
        self.notes.setdefault(row.name, {}).setdefault(server, []).extend(dict.fromkeys(notes))

    def laid_over(self, earlier: Self) -> "Results":
        merged = Results(self.machine, self.quick)
        for name in {**earlier.figures, **self.figures}:
            merged.figures[name] = earlier.figures.get(name, {}) | self.figures.get(name, {})
            merged.notes[name] = earlier.notes.get(name, {}) | self.notes.get(name, {})
        return merged

    def rows(self) -> Iterator[tuple[Row, Figures]]:
        return ((row, self.figures[row.name]) for row in AS_SHOWN if row.name in self.figures)

    def save(self, path: Path) -> None:
        draft = path.with_name(f"{path.name}.new")
        draft.write_text(json.dumps(asdict(self), indent=1, ensure_ascii=False) + "\n", "utf-8")
        draft.replace(path)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            results = cls(**json.loads(path.read_bytes(), object_hook=_as_figure))
            for row, figures in results.rows():
                misses_target(row, figures)
        except (OSError, ValueError, TypeError, AttributeError, ZeroDivisionError) as failure:
            raise BenchError(f"{path} holds no results of tools/bench: {failure}") from None
        return results


def _as_figure(fields: dict[str, object]) -> object:
    return Figure(**fields) if "value" in fields else fields  # type: ignore[arg-type]
