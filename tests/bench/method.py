"""How a figure is measured: warm up until it stops improving, then take a few runs' median."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Protocol

from bench.load import Outcome
from bench.pace import Pace

RISE_MIN = 1.03
FLAT_ROUNDS = 3
COMPILING_SHARE_MAX = 0.05
DRAIN_SHARE = 0.5  # Pulls run far less code than sends, and their rate steadies sooner.

Load = Callable[[int, float], Sequence[Outcome]]
"""Loads the broker until about so many messages or seconds have passed."""

Prepare = Callable[[int], None]
"""Readies the machine for a load of so many messages, before anything is counted."""


class Subject(Protocol):
    """Whose CPU is counted: a lab's brokers, or a client."""

    pace: Pace
    notes: list[str]

    def cpu_seconds(self) -> float: ...
    def compiler_seconds(self) -> float: ...
    def settle(self) -> None: ...
    def idle_share(self) -> float: ...
    def say(self, text: str) -> None: ...


@dataclass(frozen=True)
class Figure:
    value: float
    runs: Sequence[float] = ()  # If the value is their median.
    at_rest: float | None = None  # The same without the disturbance that the row is about.


def median_of(runs: Sequence[float]) -> Figure:
    return Figure(median(runs), runs)


def repeatedly(drain: Callable[[], Outcome]) -> Load:
    def load(_count: int, seconds: float) -> list[Outcome]:
        """Reading fills no disk, so only the time bounds it."""
        deadline = time.monotonic() + seconds * DRAIN_SHARE
        drains = [drain()]
        while time.monotonic() < deadline:
            drains.append(drain())
        return drains

    return load


def has_stopped_rising(rates: Sequence[float]) -> bool:
    """Whether none of the latest rounds has clearly beaten the best one before them."""
    earlier, latest = rates[:-FLAT_ROUNDS], rates[-FLAT_ROUNDS:]
    return bool(earlier) and max(latest) <= max(earlier) * RISE_MIN


def warm_up(subject: Subject, one_round: Callable[[], float], per_cpu_second: bool) -> None:
    """A round returns an amount of work to divide by the CPU time, or else a time to lower."""
    speeds: list[float] = []
    while len(speeds) < subject.pace.rounds_max:
        cpu_before, compiler_before = subject.cpu_seconds(), subject.compiler_seconds()
        result = one_round()
        cpu = subject.cpu_seconds() - cpu_before
        compiling = (subject.compiler_seconds() - compiler_before) / cpu
        speeds.append(result / cpu if per_cpu_second else 1 / result)
        figure = f"{speeds[-1]:,.0f} a CPU second" if per_cpu_second else f"{result:,.3f}"
        share = f", {compiling:.0%} of the CPU compiling" if compiling > 0 else ""
        subject.say(f"warm-up round {len(speeds)}: {figure}{share}")
        # On one core, a JVM's rate can stay flat for a long time while it is still compiling.
        if has_stopped_rising(speeds) and compiling < COMPILING_SHARE_MAX:
            return
    subject.notes.append("the warm-up ended before the figure had stopped improving")


def unprepared(_count: int) -> None:
    """Takes the machine as it is."""


def warm_up_rate(subject: Subject, load: Load, prepare: Prepare = unprepared) -> None:
    def one_round() -> int:
        prepare(subject.pace.round_messages)
        outcomes = load(subject.pace.round_messages, subject.pace.round_seconds)
        return sum(outcome.messages for outcome in outcomes)

    warm_up(subject, one_round, per_cpu_second=True)


def rate_per_cpu_second(
    subject: Subject, load: Load, prepare: Prepare = unprepared, run_load: Load | None = None
) -> Figure:
    """`run_load` replaces `load` once the warm-up is over."""
    warm_up_rate(subject, load, prepare)
    subject.settle()
    runs = []
    for _ in range(subject.pace.runs):
        prepare(subject.pace.run_messages)
        runs.append(run_once(subject, run_load or load))
    return median_of(runs)


def latency(subject: Subject, measure: Callable[[float], float]) -> Figure:
    """`measure` loads the subject for so many seconds."""
    pace = subject.pace
    warm_up(subject, lambda: measure(pace.latency_round_seconds), per_cpu_second=False)
    return median_of([measure(pace.latency_run_seconds) for _ in range(pace.runs)])


def while_cheap(pace: Pace, measure: Callable[[], float], reset: Callable[[], object]) -> Figure:
    """For a time in milliseconds, of something that has to be undone before it is done again."""
    runs = [measure()]
    while len(runs) < pace.cheap_runs and (sum(runs) + runs[-1]) / 1000 < pace.cheap_seconds:
        reset()
        runs.append(measure())
    return median_of(runs)


def run_once(subject: Subject, load: Load) -> float:
    """Begins and ends with the subject quiet, so that the run is charged with all its work. What
    it would have used anyway during the wait for that is no part of it."""
    before = subject.cpu_seconds()
    outcomes = load(subject.pace.run_messages, subject.pace.run_seconds)
    loaded, began = subject.cpu_seconds(), time.monotonic()
    subject.settle()
    settling, waited = subject.cpu_seconds() - loaded, time.monotonic() - began
    left_behind = max(settling - subject.idle_share() * waited, 0)
    messages = sum(outcome.messages for outcome in outcomes)
    seconds = sum(outcome.seconds for outcome in outcomes)
    subject.say(
        f"run: {messages:,} messages in {seconds:.1f} s, or {messages / seconds:,.0f} a second; "
        f"CPU {loaded - before:.2f} s under load and {left_behind:.2f} s after it"
    )
    return messages / (loaded - before + left_behind)
