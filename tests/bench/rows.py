"""The rows of the comparison. Each measures one figure of a running lab, on topics of its own."""

from collections.abc import Callable
from dataclasses import dataclass

from bench.lab import Lab
from bench.load import Outcome, Shape
from bench.method import Figure, rate_per_cpu_second

PIPELINED = Shape(connections=4, in_flight=64)
BLOCKING = Shape(connections=64, in_flight=1)
DRAIN_SHARE = 0.5  # Pulls run far less code than sends, and their rate steadies sooner.


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    measure: Callable[[Lab], Figure]
    target: float  # How many times better than the better Apache.
    higher_is_better: bool = True
    fills_store: bool = False  # Whether it warms up by sending. Others add one backlog at most.


def start_time(lab: Lab) -> Figure:
    return Figure(lab.boot_seconds * 1000)


def idle_memory(lab: Lab) -> Figure:
    assert not lab.topics, "this row must come before any load"
    lab.settle()
    return Figure(lab.memory_mib())


def store_rate(lab: Lab, name: str, shape: Shape) -> Figure:
    topic = lab.new_topic(name)
    figure = rate_per_cpu_second(lab, lambda count, seconds: [topic.produce(shape, count, seconds)])
    topic.read_back()
    if topic.refusals:
        lab.notes.append(f"refused sends, which were not counted: {dict(topic.refusals)}")
    return figure


def pipelined(lab: Lab) -> Figure:
    return store_rate(lab, "pipelined", PIPELINED)


def blocking(lab: Lab) -> Figure:
    return store_rate(lab, "blocking", BLOCKING)


def backlog(lab: Lab) -> Figure:
    topic = lab.new_topic("backlog")
    topic.produce(PIPELINED, lab.pace.backlog_messages)
    lab.settle()

    def drain_repeatedly(_count: int, seconds: float) -> list[Outcome]:
        """Reading fills no disk, so only the time bounds it."""
        drains = [topic.read_back()]
        while sum(drain.seconds for drain in drains) < seconds * DRAIN_SHARE:
            drains.append(topic.read_back())
        return drains

    return rate_per_cpu_second(lab, drain_repeatedly)


def loaded_memory(lab: Lab) -> Figure:
    topic = lab.new_topic("memory")
    topic.produce(PIPELINED, lab.pace.backlog_messages)
    after_sends = lab.memory_mib()
    lab.settle()
    topic.read_back()
    return Figure(max(after_sends, lab.memory_mib()))


# In the order in which they run.
ROWS = (
    Row("start", "Time to `boot success`, ms", start_time, 20, higher_is_better=False),
    Row("idle-memory", "Memory when idle, MiB", idle_memory, 20, higher_is_better=False),
    Row("pipelined", "Stored per CPU second, 4 x 64 in flight", pipelined, 5, fills_store=True),
    Row("blocking", "Stored per CPU second, 64 blocking", blocking, 3, fills_store=True),
    Row("backlog", "Served from a backlog per CPU second", backlog, 2),
    Row("loaded-memory", "Memory after load, MiB", loaded_memory, 20, higher_is_better=False),
)
