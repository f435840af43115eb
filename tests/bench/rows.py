"""The rows of the comparison. Each measures one figure of a running lab, on topics of its own."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from bench import clients
from bench.lab import Lab
from bench.layouts import ALONE, FAILOVER_TRIO, FOR_CLIENTS, SYNC_PAIR, Layout
from bench.load import GROUP, MARKED_FILTER, Outcome, Shape
from bench.method import Figure, rate_per_cpu_second, repeatedly
from harness import Client, Result, consumer_data, wait_until
from harness.daemons import Crocket
from harness.replicas import wait_knows_topic

PIPELINED = Shape(connections=4, in_flight=64)
BLOCKING = Shape(connections=64, in_flight=1)
MATCHING_PERCENT = 1
REPLICA_TIMEOUT_S = 120
# By default a pull passes over 800 entries at most, which would leave its batch mostly empty.
APACHE_FILTER_SCAN_BYTES = 320_000


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    measure: Callable[[Lab], Figure]
    target: float  # How many times better than the better Apache.
    higher_is_better: bool = True
    fills_store: bool = False  # Whether it warms up by sending. Others add one backlog at most.
    layout: Layout = ALONE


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
    for broker_id, slave in lab.slaves.items():
        wait_knows_topic(slave, topic.name)
        topic.read_back(broker_id)
    if topic.refusals:
        lab.notes.append(f"refused sends, which were not counted: {dict(topic.refusals)}")
    return figure


def pipelined(lab: Lab) -> Figure:
    return store_rate(lab, "pipelined", PIPELINED)


def blocking(lab: Lab) -> Figure:
    return store_rate(lab, "blocking", BLOCKING)


def replicated(lab: Lab) -> Figure:
    """A send that no slave confirmed is stored all the same, so the first ones go elsewhere."""
    probe = lab.new_topic("probe")
    with Client(lab.broker.address, timeout=REPLICA_TIMEOUT_S) as client:
        wait_until(
            lambda: client.send(probe.name, properties={"WAIT": "true"}).code == Result.SUCCESS,
            REPLICA_TIMEOUT_S,
            "a send to be replicated",
        )
    return store_rate(lab, "replicated", PIPELINED)


def drain_rate(lab: Lab, drain: Callable[[], Outcome]) -> Figure:
    lab.settle()
    return rate_per_cpu_second(lab, repeatedly(drain))


def backlog(lab: Lab) -> Figure:
    topic = lab.new_topic("backlog")
    topic.produce(PIPELINED, lab.pace.backlog_messages)
    return drain_rate(lab, topic.read_back)


def filtered_rate(lab: Lab, bitmaps: bool) -> Figure:
    """Counts every message of the backlog, whether it was delivered or passed over."""
    settings: dict[str, object] = {"enablePropertyFilter": True, "enableCalcFilterBitMap": bitmaps}
    if lab.name != Crocket.name:
        settings.update(
            enableConsumeQueueExt=bitmaps, maxFilterMessageSize=APACHE_FILTER_SCAN_BYTES
        )
    lab.empty_store(**settings)
    topic = lab.new_topic("filtered")
    subscription = {
        "topic": topic.name,
        "subString": MARKED_FILTER,
        "subVersion": 1,
        "expressionType": "SQL92",
    }
    subscriber = consumer_data(GROUP, {}, subscriptionDataSet=[subscription])
    # Bitmaps cover only the filters that are registered while the messages arrive.
    with Client(lab.broker.address) as member:
        member.heartbeat("bench@member", [subscriber]).ok()
        sent = topic.produce(PIPELINED, lab.pace.backlog_messages, marked_percent=MATCHING_PERCENT)
        return drain_rate(lab, lambda: replace(topic.read_marked(sent), messages=sent.messages))


def filter_evaluated(lab: Lab) -> Figure:
    return filtered_rate(lab, bitmaps=False)


def filter_bitmaps(lab: Lab) -> Figure:
    return filtered_rate(lab, bitmaps=True)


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
    Row("filter", "Filtered to 1% per CPU second", filter_evaluated, 5),
    Row("filter-bitmaps", "Filtered to 1% per CPU second, bitmaps", filter_bitmaps, 5),
    Row(
        "replicated",
        "Stored per CPU second, master and slave",
        replicated,
        3,
        fills_store=True,
        layout=SYNC_PAIR,
    ),
    Row(
        "failover",
        "Stored per CPU second, failover group of three",
        replicated,
        3,
        fills_store=True,
        layout=FAILOVER_TRIO,
    ),
    Row(
        "client-send",
        "Client library: sent per CPU second",
        clients.send_rate,
        3,
        fills_store=True,
        layout=FOR_CLIENTS,
    ),
    Row(
        "client-consume",
        "Client library: consumed per CPU second",
        clients.consume_rate,
        3,
        layout=FOR_CLIENTS,
    ),
)
