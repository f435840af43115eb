"""What the studies of scale share. Each starts daemons of its own, and gives rows for a table."""

import os
import resource
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from bench import process, report
from bench.lab import BROKER_SETTINGS, Lab
from bench.load import BenchError
from bench.pace import QUICK
from harness import Broker, Cluster, NameServer
from harness.daemons import Crocket, Daemon

FACTOR = 10
QUICK_DIVISOR = 100
QUICK_SIZE_MIN = 5
TRIALS = 3
REPEATS = 5
SPARE_DESCRIPTORS = 2000

Costs = dict[str, float]
"""What one trial measured, by the title of each row."""


@dataclass(frozen=True)
class Finding:
    cells: Sequence[str]  # The title first, and the target last.
    missed: bool = False


@dataclass(frozen=True)
class Study:
    NAME: str
    head: Sequence[str]
    measure: Callable[[Lab], list[Finding]]

    def misses_target(self, findings: Sequence[Finding]) -> bool:
        return any(finding.missed for finding in findings)

    def table(self, findings: Sequence[Finding]) -> str:
        body = [[*f.cells[:-1], f.cells[-1] + (", missed" if f.missed else "")] for f in findings]
        return report.markdown(self.head, body)


def sized(lab: Lab, size: int) -> int:
    return max(size // QUICK_DIVISOR, QUICK_SIZE_MIN) if lab.pace == QUICK else size


def trials(lab: Lab, count: int = TRIALS) -> range:
    return range(1 if lab.pace == QUICK else count)


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise BenchError(f"{what}: found {found!r:.200}, not {wanted!r:.200}")


def allow_connections(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = count + SPARE_DESCRIPTORS
    if hard < needed:
        raise BenchError(f"{count} connections need `ulimit -n` to allow {needed}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, needed), hard))


@contextmanager
def new_cluster(lab: Lab) -> Iterator[Cluster]:
    home = Path(tempfile.mkdtemp(dir=lab.home))
    try:
        with Cluster(home, Crocket()) as cluster:
            yield cluster
    finally:
        shutil.rmtree(home, ignore_errors=True)


def pinned(lab: Lab) -> tuple[str, ...]:
    return ("taskset", "--cpu-list", str(lab.core))


@contextmanager
def on_both_cores(lab: Lab) -> Iterator[None]:
    """For this process, and whatever it starts meanwhile."""
    own = os.sched_getaffinity(0)
    os.sched_setaffinity(0, own | {lab.core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, own)


@contextmanager
def new_broker(lab: Lab, **settings: Any) -> Iterator[tuple[NameServer, Broker]]:
    options: dict[str, Any] = BROKER_SETTINGS | {"prefix": pinned(lab)} | settings
    with new_cluster(lab) as cluster:
        namesrv = cluster.namesrv()
        yield namesrv, cluster.broker(namesrv, **options)


def used_ms(daemon: Daemon) -> float:
    return process.cpu_seconds(daemon.pid) * 1000


def memory_mib(daemon: Daemon) -> float:
    return process.unmapped_resident_mib(daemon.pid)


def cpu_ms(daemon: Daemon, work: Callable[[], object], repeats: int = 1) -> float:
    """The median of what the daemon uses for each repeat, which leaves its rare chores out."""
    costs = []
    for _ in range(repeats):
        before = used_ms(daemon)
        work()
        costs.append(used_ms(daemon) - before)
    return median(costs)


def summary(samples: Sequence[float]) -> str:
    return f"{report.number(median(samples))} ({report.spread(samples)})"


def judge_growth(title: str, small: Sequence[float], large: Sequence[float]) -> Finding:
    """A cost that is exactly linear lands above the factor half of the time. So that is a miss only
    if no pairing of the trials stays within it; the table marks the doubtful case."""
    growth = median(large) / median(small)
    missed = min(large) > FACTOR * max(small)
    doubt = ", within the spread" if growth > FACTOR and not missed else ""
    cells = [title, summary(small), summary(large), f"{growth:.1f}x", f"{FACTOR}x{doubt}"]
    return Finding(cells, missed)


def tenfold(lab: Lab, trial: Callable[[Lab, int], Costs], size: int) -> list[Finding]:
    """The two sizes take turns, so that a drift in the machine's speed falls on both."""
    sizes = (sized(lab, size), sized(lab, size) * FACTOR)
    runs: Mapping[int, list[Costs]] = {each: [] for each in sizes}
    for _ in trials(lab):
        for each in sizes:
            runs[each].append(trial(lab, each))
            lab.say(f"{trial.__name__}: measured {each:,}")
    return [
        judge_growth(title, *([costs[title] for costs in runs[each]] for each in sizes))
        for title in runs[sizes[0]][0]
    ]
