"""How a rate is measured: warm up until it stops rising, then take the median of a few runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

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
    runs: Sequence[float] = ()  # If the value is their median.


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
    rates = [run_once(lab, load) for _ in range(lab.pace.runs)]
    return Figure(median(rates), rates)


def run_once(lab: Lab, load: Load) -> float:
    """Begins and ends with the broker quiet, so that the run is charged with all its work."""
    before = lab.cpu_seconds()
    outcomes = load(lab.pace.run_messages, lab.pace.run_seconds)
    loaded = lab.cpu_seconds()
    lab.settle()
    after = lab.cpu_seconds()
    messages = sum(outcome.messages for outcome in outcomes)
    seconds = sum(outcome.seconds for outcome in outcomes)
    lab.say(
        f"run: {messages:,} messages in {seconds:.1f} s, or {messages / seconds:,.0f} a second; "
        f"CPU {loaded - before:.2f} s under load and {after - loaded:.2f} s after it"
    )
    return messages / (after - before)
