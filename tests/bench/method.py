"""How a rate is measured: warm up until it stops rising, then take the median of a few runs."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Protocol

from bench.lab import Pace
from bench.load import Outcome

RISE_MIN = 1.03
FLAT_ROUNDS = 3
COMPILING_SHARE_MAX = 0.05
DRAIN_SHARE = 0.5  # Pulls run far less code than sends, and their rate steadies sooner.

Load = Callable[[int, float], Sequence[Outcome]]
"""Loads the broker until about so many messages or seconds have passed."""


class Subject(Protocol):
    """Whose CPU is counted: a lab's brokers, or a client."""

    pace: Pace
    notes: list[str]

    def cpu_seconds(self) -> float: ...
    def compiler_seconds(self) -> float: ...
    def settle(self) -> None: ...
    def say(self, text: str) -> None: ...


@dataclass(frozen=True)
class Figure:
    value: float
    runs: Sequence[float] = ()  # If the value is their median.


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


def warm_up(subject: Subject, load: Load) -> bool:
    """False if it was still getting faster in the last round allowed."""
    rates: list[float] = []
    while len(rates) < subject.pace.rounds_max:
        cpu_before, compiler_before = subject.cpu_seconds(), subject.compiler_seconds()
        outcomes = load(subject.pace.round_messages, subject.pace.round_seconds)
        cpu = subject.cpu_seconds() - cpu_before
        compiling = (subject.compiler_seconds() - compiler_before) / cpu
        rates.append(sum(outcome.messages for outcome in outcomes) / cpu)
        share = f", {compiling:.0%} of it compiling" if compiling > 0 else ""
        subject.say(f"warm-up round {len(rates)}: {rates[-1]:,.0f} a CPU second{share}")
        # On one core, a JVM's rate can stay flat for a long time while it is still compiling.
        if has_stopped_rising(rates) and compiling < COMPILING_SHARE_MAX:
            return True
    return False


def rate_per_cpu_second(subject: Subject, load: Load) -> Figure:
    if not warm_up(subject, load):
        subject.notes.append("the warm-up ended before the rate had stopped rising")
    subject.settle()
    rates = [run_once(subject, load) for _ in range(subject.pace.runs)]
    return Figure(median(rates), rates)


def run_once(subject: Subject, load: Load) -> float:
    """Begins and ends with the subject quiet, so that the run is charged with all its work."""
    before = subject.cpu_seconds()
    outcomes = load(subject.pace.run_messages, subject.pace.run_seconds)
    loaded = subject.cpu_seconds()
    subject.settle()
    after = subject.cpu_seconds()
    messages = sum(outcome.messages for outcome in outcomes)
    seconds = sum(outcome.seconds for outcome in outcomes)
    subject.say(
        f"run: {messages:,} messages in {seconds:.1f} s, or {messages / seconds:,.0f} a second; "
        f"CPU {loaded - before:.2f} s under load and {after - loaded:.2f} s after it"
    )
    return messages / (after - before)
