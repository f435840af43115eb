"""What do pending timers cost in memory, and how punctual are those that fall due?"""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from bench import report
from bench.lab import Lab
from bench.load import PIPELINED, BenchError, Outcome
from harness import Client
from harness.daemons import Crocket

NAME = "timers"
SERVERS = (Crocket.name, "apache-5.5.0")  # 4.9 has no timers.
TIMER_TOPIC = "rmq_sys_wheel_timer"
FILL_STEPS = 50
FIRST_DELAY_S, LAST_DELAY_S = 3600, 24 * 3600
LEAD_FACTOR = 1.2  # The first timer of a round is due only after its last has been sent.


@dataclass(frozen=True)
class Figures:
    pending: int
    memory_mib: float
    late_p99_ms: float
    early: int


# Each field of the Figures, its title, and the value that Crocket must stay under.
TARGETS = (
    ("pending", "Timers pending", None),
    ("memory_mib", "Memory that they add, MiB", 64),
    ("late_p99_ms", "Lateness at 10,000 due a second, p99, ms", 20),
    ("early", "Delivered early", 1),
)

Results = dict[str, Figures]
"""By server."""


def fill(lab: Lab) -> tuple[int, float]:
    """Returns how many timers were stored in the time allowed, and the most memory they added."""
    topic, pace = lab.new_topic("pending"), lab.pace
    lab.settle()
    before = highest = lab.memory_mib()
    deadline = time.monotonic() + pace.timer_fill_seconds
    stored = 0
    for step in range(FILL_STEPS):
        count = min(pace.pending_timers - stored, pace.timer_step_messages)
        seconds = deadline - time.monotonic()
        if count <= 0 or seconds < 0.1:
            break
        delay = FIRST_DELAY_S + (LAST_DELAY_S - FIRST_DELAY_S) * step / FILL_STEPS
        stored += topic.schedule(PIPELINED, count, delay, "--seconds", seconds).messages
        highest = max(highest, lab.memory_mib())
    lab.say(f"stored {stored:,} timers")
    if stored < pace.pending_timers:
        lab.notes.append(f"the fill ended after {pace.timer_fill_seconds:g} s")
    lab.settle()
    with Client(lab.broker.address) as client:
        if client.max_offset(TIMER_TOPIC) < stored or client.max_offset(topic.name):
            raise BenchError(f"the {stored} acknowledged timers are not all pending")
    return stored, max(highest, lab.memory_mib()) - before


def fire(lab: Lab, name: str, seconds: float) -> Outcome:
    """One round of timers, as a waiting consumer saw it."""
    topic, rate = lab.new_topic(name), lab.pace.timer_rate
    count = round(rate * seconds)
    with ThreadPoolExecutor(1) as pool:
        receiving = pool.submit(topic.await_timers, count)
        sent = topic.schedule(PIPELINED, count, seconds * LEAD_FACTOR, "--rate", rate)
    read = receiving.result()
    if sent.messages != count or set(read.failures) - {"EARLY"}:
        failures = dict(sent.failures + read.failures)
        raise BenchError(f"{read.messages} of {count} timers arrived; the failures: {failures}")
    lab.say(f"{name}: {count:,} sent in {sent.seconds:.1f} s; ms late: {read.latency_ms}")
    return read


def measure(lab: Lab) -> Figures:
    pending, memory_mib = fill(lab)
    warm_up = fire(lab, "warm-up", lab.pace.timer_round_seconds)
    read = fire(lab, "due", lab.pace.timer_round_seconds)
    if not read.messages:
        raise BenchError("every timer was early")
    early = warm_up.failures["EARLY"] + read.failures["EARLY"]
    return Figures(pending, memory_mib, read.latency_ms["p99"], early)


def _misses(results: Results, field: str, limit: float | None) -> bool:
    ours = results.get(Crocket.name)
    return ours is not None and limit is not None and getattr(ours, field) >= limit


def misses_target(results: Results, pending: int) -> bool:
    """Memory proves nothing if fewer than `pending` timers were stored."""
    short = Crocket.name in results and results[Crocket.name].pending < pending
    return short or any(_misses(results, field, limit) for field, _, limit in TARGETS)


def table(results: Results) -> str:
    body = []
    for field, title, limit in TARGETS:
        values = [getattr(figures, field) for figures in results.values()]
        cells = [f"{v:,}" if isinstance(v, int) else report.number(v) for v in values]
        target = {None: report.ABSENT, 1: "none"}.get(limit, f"under {limit}")
        body.append([title, *cells, target + ", missed" * _misses(results, field, limit)])
    return report.markdown(["", *map(report.heading, results), "Target"], body)
