"""How fast topics are made, and what more loops and more broker groups give."""

import time
from collections.abc import Sequence
from statistics import median
from typing import Any

from bench import report, scale
from bench.lab import BROKER_SETTINGS, Lab
from bench.layouts import PATIENCE
from bench.load import QUEUES, Shape, Topic
from bench.scale import Finding, expect, sized, summary, trials
from harness import Client, Request
from harness.bulk import create_topics, numbered

CREATED_TOPICS = 2500
EXISTING_TOPICS = 100_000
CREATION_MS_MAX = 1000
LOAD = Shape(connections=4, in_flight=64)
LOOP_MESSAGES = 200_000
LOOP_TRIALS = 5
FILTER_DRAINS = 10
BROKER_GROUPS = 4
GROUP_MESSAGES = 200_000


def create_one_by_one(broker: Client, namesrv: Client, names: Sequence[str]) -> float:
    """The milliseconds of the creations alone. Each topic must be routable once it is answered."""
    seconds = 0.0
    for name in names:
        began = time.perf_counter()
        broker.create_topic(name, QUEUES)
        seconds += time.perf_counter() - began
        namesrv.call(Request.GET_ROUTEINFO_BY_TOPIC, {"topic": name}).ok()
    return seconds * 1000


def measure_creation(lab: Lab) -> list[Finding]:
    findings = []
    count = sized(lab, CREATED_TOPICS)
    for existing in (0, sized(lab, EXISTING_TOPICS)):
        with scale.new_broker(lab) as (namesrv, broker):
            client, routes = broker.connect(), namesrv.connect()
            create_topics(client, numbered("old", existing))
            samples = [
                create_one_by_one(client, routes, numbered(f"new-{trial}", count))
                for trial in trials(lab)
            ]
        title = f"Creating {count:,} topics one by one beside {existing:,} others, ms"
        cells = [title, summary(samples), f"under {CREATION_MS_MAX:,}"]
        findings.append(Finding(cells, median(samples) >= CREATION_MS_MAX))
    return findings


def rates_with(lab: Lab, loops: int) -> tuple[float, float]:
    """Thousands of messages a second: stored, and passed through a filter."""
    settings: dict[str, Any] = {"eventLoops": loops, "enablePropertyFilter": True, "prefix": ()}
    with scale.new_broker(lab, **settings) as (namesrv, broker):
        topic = Topic(broker.create_topic("loops", QUEUES), namesrv.address)
        sent = topic.produce(LOAD, sized(lab, LOOP_MESSAGES), marked_percent=1)
        topic.read_back()
        drain_seconds = median(topic.read_marked(sent).seconds for _ in range(FILTER_DRAINS))
    return sent.messages / sent.seconds / 1000, sent.messages / drain_seconds / 1000


def measure_loops(lab: Lab) -> list[Finding]:
    """The load shares the two cores. Sending costs it about what it costs the broker, which leaves
    a second loop no core, so only the filter has a target."""
    with scale.on_both_cores(lab):
        runs = [(rates_with(lab, 1), rates_with(lab, 2)) for _ in trials(lab, LOOP_TRIALS)]
    findings = []
    for index, (title, judged) in enumerate((("Stored", False), ("Filtered from a backlog", True))):
        one, two = ([run[side][index] for run in runs] for side in (0, 1))
        gain = median(two) / median(one)
        cells = [title, summary(one), summary(two), f"{gain:.2f}x", "over 1x" if judged else "-"]
        findings.append(Finding(cells, judged and gain <= 1))
    return findings


def measure_groups(lab: Lab) -> list[Finding]:
    settings: dict[str, Any] = BROKER_SETTINGS | PATIENCE | {"slaveReadEnable": True}
    with scale.on_both_cores(lab), scale.new_cluster(lab) as cluster:
        namesrv = cluster.namesrv()
        names = numbered("broker", BROKER_GROUPS)
        masters = [cluster.group(namesrv, brokerName=name, **settings)[0] for name in names]
        for master in masters:
            master.create_topic("shared", QUEUES)
        topic, count = Topic("shared", namesrv.address), sized(lab, GROUP_MESSAGES)
        sent = topic.produce(LOAD, count)
        reads = {"masters": topic.read_back(), "slaves": topic.read_back(broker_id=1)}
        clients = [master.connect() for master in masters]
        shares = [sum(c.max_offset(topic.name, queue) for queue in range(QUEUES)) for c in clients]
    expect("messages in all groups", sum(shares), sent.messages)
    least = count * 9 // (10 * BROKER_GROUPS)
    counts = {"Acknowledged": sent.messages}
    counts |= {f"Verified on the {side}": read.messages for side, read in reads.items()}
    return [
        *(Finding([title, f"{n:,}", f"{count:,}"], n != count) for title, n in counts.items()),
        Finding(["Fewest in a group", f"{min(shares):,}", f"{least:,}"], min(shares) < least),
        Finding(["Stored a second", report.number(sent.messages / sent.seconds), "-"]),
    ]
