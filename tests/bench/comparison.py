"""Takes the rows through each server in turn, with one lab for all rows that share a layout."""

from collections.abc import Callable, Sequence
from functools import partial

from bench import floor, report
from bench.lab import RECORD_OVERHEAD_BYTES, Lab
from bench.layouts import ALONE, Layout
from bench.load import BODY_BYTES, BenchError
from bench.method import Figure
from bench.results import Results
from bench.rows import Row
from harness.daemons import Crocket

STORE_BYTES_MAX = 20 << 30
STORE_RESERVED_BYTES = 3 << 30  # Segments and index files that are allocated ahead of their use.
# The harness reports a daemon's failure by assertion, and a wait's or a socket's as an OSError.
FAILURES = (BenchError, AssertionError, OSError)


def _make_room(lab: Lab, row: Row) -> None:
    messages = lab.pace.row_messages_max if row.fills_store else lab.pace.backlog_messages
    size = lab.stored_bytes + messages * (BODY_BYTES + RECORD_OVERHEAD_BYTES)
    if lab.topics and size * len(lab.members) > STORE_BYTES_MAX - STORE_RESERVED_BYTES:
        lab.empty_store()


def _measure_broker(lab: Lab, row: Row) -> Figure:
    _make_room(lab, row)
    return row.measure(lab)


def _measure_floor(lab: Lab, measure: Callable[[floor.Floor], Figure]) -> Figure:
    with floor.Floor(lab) as server:
        figure = measure(server)
    lab.notes += server.notes
    return figure


class Comparison:
    """Adds to `results`, and calls `save` after each figure."""

    def __init__(self, results: Results, save: Callable[[], None]) -> None:
        self._results, self._save = results, save
        self.failures: list[str] = []  # Of daemons, to start or to stop.

    def run(
        self, rows: Sequence[Row], servers: Sequence[str], new_lab: Callable[[str, Layout], Lab]
    ) -> None:
        layouts = dict.fromkeys(layout for row in rows for layout in row.layouts)
        for layout in sorted(layouts, key=lambda layout: layout != ALONE):
            for server in servers:
                waiting = [row for row in rows if layout in row.layouts]
                try:
                    with new_lab(server, layout) as lab:
                        while waiting:
                            self._measure(lab, waiting.pop(0))
                except FAILURES as failure:
                    self.failures.append(f"{server} failed: {failure}")
                    for row in waiting:
                        self._results.add(row, server, None, [])
                    self._save()

    def _measure(self, lab: Lab, row: Row) -> None:
        """The floor comes straight after Crocket, as a machine's speed drifts."""
        self._record(lab, row, lab.name, partial(_measure_broker, lab, row))
        if row.floor and lab.name == Crocket.name:
            self._record(lab, row, floor.NAME, partial(_measure_floor, lab, row.floor))

    def _record(self, lab: Lab, row: Row, server: str, measure: Callable[[], Figure]) -> None:
        figure = None
        try:
            figure = measure()
            outcome = report.figure_cell(figure)
        except FAILURES as failure:
            outcome = f"failed: {failure}"
        lab.say(f"{row.name} of {server}: {outcome}")
        notes = lab.notes.copy()
        lab.notes.clear()
        if len(row.layouts) > 1:
            placement = "pinned" if lab.layout.pinned else "unpinned"
            notes = [f"{placement}: {note}" for note in (outcome, *notes)]
        elif figure is None:
            notes.append(outcome)
        self._results.add(row, server, figure, notes)
        self._save()
