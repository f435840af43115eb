"""Runs the measurements that have a table of their own, each in a new lab."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, Protocol

from bench import failover, restart, scale_studies, timers
from bench.comparison import FAILURES
from bench.lab import Lab
from bench.layouts import ALONE, FAILOVER_TRIO, Layout
from bench.pace import Pace
from harness.daemons import Crocket


class Study(Protocol):
    """Of Crocket alone."""

    def measure(self, lab: Lab, /) -> Any: ...
    def table(self, figures: Any, /) -> str: ...
    def misses_target(self, figures: Any, /) -> bool: ...


OF_CROCKET: dict[str, tuple[Study, Layout]] = {
    restart.NAME: (restart, ALONE),
    failover.NAME: (failover, FAILOVER_TRIO),
    **{study.NAME: (study, ALONE) for study in scale_studies.STUDIES},
}
STUDY_NAMES = (*OF_CROCKET, timers.NAME)


class Studies:
    def __init__(self, new_lab: Callable[[str, Layout], Lab]) -> None:
        self._new_lab = new_lab
        self.tables: list[str] = []
        self.notes: list[str] = []
        self.failed = self.missed = False

    def run(self, names: Collection[str], servers: Sequence[str]) -> None:
        for name, (study, layout) in OF_CROCKET.items():
            if name in names and Crocket.name in servers:
                self._study_crocket(name, study, layout)
        if timers.NAME in names:
            self._compare_timers([server for server in servers if server in timers.SERVERS])

    def _study_crocket(self, name: str, study: Study, layout: Layout) -> None:
        try:
            with self._new_lab(Crocket.name, layout) as lab:
                figures = study.measure(lab)
            self.tables.append(study.table(figures))
            self.missed |= study.misses_target(figures)
        except FAILURES as failure:
            self.notes.append(f"{name} failed: {failure}")
            self.failed = True

    def _compare_timers(self, servers: Sequence[str]) -> None:
        timed: timers.Results = {}
        for server in servers:
            try:
                with self._new_lab(server, ALONE) as lab:
                    timed[server] = timers.measure(lab)
                self.notes += [f"{server}, {timers.NAME}: {note}" for note in lab.notes]
            except FAILURES as failure:
                self.notes.append(f"{server}, {timers.NAME} failed: {failure}")
                self.failed = True
        if timed:
            self.tables.append(timers.table(timed))
            self.missed |= timers.misses_target(timed, Pace.pending_timers)
