"""How a rate is measured: warm up until it stops rising, then charge one run with all its work."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bench.lab import Lab
from bench.load import Outcome

RISE_MIN = 1.03
FLAT_ROUNDS = 3
COMPILING_SHARE_MAX = 0.05

Load = Callable[[int, float], Sequence[Outcome]]
"""Loads the broker until about so many messages or seconds have passed."""


@dataclass(frozen=True)
class Figure:
    value: float
    detail: str = ""


def has_stopped_rising(rates: Sequence[float]) -> bool:
    """Whether none of the latest rounds has clearly beaten the best one before them."""
    earlier, latest = rates[:-FLAT_ROUNDS], rates[-FLAT_ROUNDS:]
    return bool(earlier) and max(latest) <= max(earlier) * RISE_MIN


def warm_up(lab: Lab, load: Load) -> bool:
    """False if the broker was still getting faster in the last round allowed."""
    rates: list[float] = []
    while len(rates) < lab.pace.rounds_max:
        cpu_before, compiler_before = lab.cpu_seconds(), lab.compiler_seconds()
        outcomes = load(lab.pace.round_messages, lab.pace.round_seconds)
        cpu = lab.cpu_seconds() - cpu_before
        compiling = (lab.compiler_seconds() - compiler_before) / cpu
        rates.append(sum(outcome.messages for outcome in outcomes) / cpu)
        share = f", {compiling:.0%} of it compiling" if compiling > 0 else ""
        lab.say(f"warm-up round {len(rates)}: {rates[-1]:,.0f} a CPU second{share}")
        # On one core, a JVM's rate can stay flat for a long time while it is still compiling.
        if has_stopped_rising(rates) and compiling < COMPILING_SHARE_MAX:
            return True
    return False


def rate_per_cpu_second(lab: Lab, load: Load) -> Figure:
    if not warm_up(lab, load):
        lab.notes.append("the warm-up ended before the rate had stopped rising")
    lab.settle()
    before = lab.cpu_seconds()
    outcomes = load(lab.pace.run_messages, lab.pace.run_seconds)
    loaded = lab.cpu_seconds()
    lab.settle()
    after = lab.cpu_seconds()
    messages = sum(outcome.messages for outcome in outcomes)
    seconds = sum(outcome.seconds for outcome in outcomes)
    return Figure(
        messages / (after - before),
        f"{messages:,} messages in {seconds:.1f} s, or {messages / seconds:,.0f} a second; "
        f"CPU {loaded - before:.2f} s under load and {after - loaded:.2f} s after it",
    )
