"""The rows that count messages per second of the server's CPU."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from bench.floor import Floor
from bench.lab import Lab
from bench.load import (
    BLOCKING,
    GROUP,
    MARKED_FILTER,
    PIPELINED,
    TIMEOUT_S,
    BenchError,
    Outcome,
    Shape,
    Topic,
)
from bench.method import (
    Figure,
    Load,
    Prepare,
    rate_per_cpu_second,
    repeatedly,
    unprepared,
    warm_up_rate,
)
from harness import Client, Result, consumer_data, wait_until
from harness.daemons import Crocket
from harness.replicas import wait_knows_topic

SMALL_BODY_BYTES = 128
BACKLOG_TOPIC = "backlog"
MATCHING_PERCENT = 1
REPLICA_TIMEOUT_S = 120
RUNS_TO_CHECKPOINT = 2  # How many ordinary runs one that waits for a checkpoint may be worth.
# By default a pull passes over 800 entries at most, which would leave its batch mostly empty.
APACHE_FILTER_SCAN_BYTES = 320_000


def _sending(topic: Topic, shape: Shape) -> Load:
    return lambda count, seconds: [topic.produce(shape, count, seconds)]


def verify(server: Lab | Floor, topic: Topic) -> None:
    """The newest topic must hold what was acknowledged, on every member."""
    if topic.refusals:
        server.notes.append(f"refused sends, which were not counted: {dict(topic.refusals)}")
    if isinstance(server, Floor):
        return
    server.await_dispatch()
    topic.read_back()
    for broker_id, slave in server.slaves.items():
        wait_knows_topic(slave, topic.name)
        topic.read_back(broker_id)


def ensure_warm(server: Lab | Floor) -> None:
    """A light load would take minutes to get a JVM's sends and pulls compiled."""
    if not server.is_warm:
        topic = server.new_topic(f"warm-up-{len(server.topics)}")
        warm_up_rate(server, _sending(topic, PIPELINED))
        verify(server, topic)
        server.settle()
        server.is_warm = True


def store_rate(
    server: Lab | Floor, topic: Topic, shape: Shape = PIPELINED, prepare: Prepare | None = None
) -> Figure:
    figure = rate_per_cpu_second(server, _sending(topic, shape), prepare or server.touch_memory)
    verify(server, topic)
    server.is_warm = True
    return figure


def pipelined(server: Lab | Floor) -> Figure:
    return store_rate(server, server.new_topic("pipelined"))


def untouched(lab: Lab) -> Figure:
    return store_rate(lab, lab.new_topic("untouched"), prepare=unprepared)


def small(server: Lab | Floor) -> Figure:
    return store_rate(server, server.new_topic("small", body_bytes=SMALL_BODY_BYTES))


def blocking(server: Lab | Floor) -> Figure:
    return store_rate(server, server.new_topic("blocking"), BLOCKING)


def _sending_to_checkpoint(lab: Lab, topic: Topic) -> Load:
    """With thousands of queues, Crocket's checkpoints are costly and further apart than a run is
    long. A run that ends just after one is charged with a whole interval's work."""
    path = lab.broker.store / "crocket" / "checkpoint"

    def written_ns() -> int:
        with suppress(FileNotFoundError):
            return path.stat().st_mtime_ns
        return 0

    def load(count: int, seconds: float) -> list[Outcome]:
        before, deadline = written_ns(), time.monotonic() + TIMEOUT_S
        steps = [topic.produce(PIPELINED, count, seconds)]
        while written_ns() == before:
            if time.monotonic() > deadline:
                raise BenchError(f"the broker took no checkpoint in {TIMEOUT_S} s of load")
            steps.append(topic.produce(PIPELINED, lab.pace.round_messages, seconds))
        return steps

    return load


def many_queues(lab: Lab) -> Figure:
    waits = lab.name == Crocket.name and lab.pace.awaits_checkpoints
    if waits and lab.topics:
        lab.empty_store()  # Such runs are longer than the room that is kept for a row.
    topic = lab.new_topic("queues", lab.pace.many_queues)
    # Making the queues' files happens once, and would hide the rise that the warm-up looks for.
    topic.produce(PIPELINED, topic.queues)
    lab.await_dispatch()
    run_load = _sending_to_checkpoint(lab, topic) if waits else None
    figure = rate_per_cpu_second(
        lab,
        _sending(topic, PIPELINED),
        lambda count: lab.touch_memory(count * (RUNS_TO_CHECKPOINT if waits else 1)),
        run_load,
    )
    verify(lab, topic)
    return figure


def replicated(lab: Lab) -> Figure:
    """A send that no slave confirmed is stored all the same, so the first ones go elsewhere."""
    probe = lab.new_topic("probe")
    with Client(lab.broker.address, timeout=REPLICA_TIMEOUT_S) as client:
        wait_until(
            lambda: client.send(probe.name, properties={"WAIT": "true"}).code == Result.SUCCESS,
            REPLICA_TIMEOUT_S,
            "a send to be replicated",
        )
    return store_rate(lab, lab.new_topic("replicated"))


def drain_rate(lab: Lab, drain: Callable[[], Outcome]) -> Figure:
    lab.await_dispatch()
    return rate_per_cpu_second(lab, repeatedly(drain))


def backlog_of(lab: Lab) -> Topic:
    """One topic serves all the rows that only read."""
    for topic in lab.topics:
        if topic.name == BACKLOG_TOPIC:
            return topic
    topic = lab.new_topic(BACKLOG_TOPIC)
    topic.produce(PIPELINED, lab.pace.backlog_messages)
    return topic


def backlog(lab: Lab) -> Figure:
    return drain_rate(lab, backlog_of(lab).read_back)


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
