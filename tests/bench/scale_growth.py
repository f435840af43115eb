"""What ten times the topics, groups, connections or stored bytes cost one broker."""

import json
import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import partial

from bench import scale
from bench.lab import Lab
from bench.load import QUEUES, Shape, Topic
from bench.scale import REPEATS, Costs, Finding, cpu_ms, expect, memory_mib, new_broker, used_ms
from harness import Broker, Client, Frame, NameServer, Request, consumer_data, wait_until
from harness.bulk import create_groups, create_topics, numbered, pages
from harness.wire import ONEWAY

TOPICS = 10_000
GROUPS = 5_000
CONNECTIONS = 1_000
MESSAGES = 50_000
GROUPS_PER_TOPIC = 10
GROUPS_PER_HEARTBEAT = 100
BEATS_AT_ONCE = 100
PARTS = 10
WINDOW = 500
TIMEOUT_S = 60


def call_all(client: Client, frames: Sequence[Frame]) -> list[Frame]:
    windows = (list(frames[first : first + WINDOW]) for first in range(0, len(frames), WINDOW))
    return [reply.ok() for window in windows for reply in client.pipeline(window)]


def restart_costs(subject: str, broker: Broker) -> Costs:
    broker.restart()
    return {f"{subject}: start": used_ms(broker), f"{subject}: memory, MiB": memory_mib(broker)}


def listing_ms(broker: Broker, kind: str, names: Iterable[str]) -> float:
    client = broker.connect()
    listed = {name for page in pages(client, kind) for name in page}
    expect(f"each {kind} listed", listed >= set(names), True)
    return cpu_ms(broker, lambda: sum(1 for _ in pages(client, kind, parse=False)), REPEATS)


def register_again(namesrv: NameServer, broker: Broker) -> None:
    done = broker.log().count("registered with")
    namesrv.restart()
    wait_until(lambda: broker.log().count("registered with") > done, TIMEOUT_S, "a registration")


def topics(lab: Lab, count: int) -> Costs:
    names = numbered("topic", count)
    with new_broker(lab) as (namesrv, broker):
        costs = {"Topics: creating": cpu_ms(broker, lambda: create_topics(broker.connect(), names))}
        costs |= restart_costs("Topics", broker)
        costs["Topics: listing"] = listing_ms(broker, "topic", names)
        costs["Topics: registering"] = cpu_ms(broker, lambda: register_again(namesrv, broker), 3)
        routed = namesrv.connect().call(Request.GET_ALL_TOPIC_LIST_FROM_NAMESERVER).ok().body
        expect("each topic routed", set(json.loads(routed)["topicList"]) >= set(names), True)
        broker.kill()
    return costs


def commit_offsets(client: Client, pairs: Sequence[tuple[str, str]]) -> None:
    frames = []
    for group, topic in pairs:
        fields = {"consumerGroup": group, "topic": topic, "queueId": 0, "commitOffset": 0}
        frames.append(client.frame(Request.UPDATE_CONSUMER_OFFSET, fields))
        frames[-1].flag = ONEWAY
    client.write(b"".join(frame.encode() for frame in frames))
    expect("the last offset", client.query_offset(*pairs[-1]), 0)


def heartbeats_of(client: Client, pairs: Sequence[tuple[str, str]]) -> list[Frame]:
    consumers = [consumer_data(group, {topic: "*"}) for group, topic in pairs]
    starts = range(0, len(consumers), GROUPS_PER_HEARTBEAT)
    parts = (consumers[first : first + GROUPS_PER_HEARTBEAT] for first in starts)
    bodies = ({"clientID": "client", "consumerDataSet": part} for part in parts)
    return [client.frame(Request.HEART_BEAT, body=body) for body in bodies]


def groups(lab: Lab, count: int) -> Costs:
    names, read = numbered("group", count), numbered("topic", count // GROUPS_PER_TOPIC)
    pairs = [(name, read[number // GROUPS_PER_TOPIC]) for number, name in enumerate(names)]
    with new_broker(lab) as (_, broker):
        client = broker.connect()
        create_topics(client, read)
        costs = {"Groups: creating": cpu_ms(broker, lambda: create_groups(client, names))}
        commit_offsets(client, pairs)
        costs |= restart_costs("Groups", broker)
        costs["Groups: listing"] = listing_ms(broker, "group", names)

        client = broker.connect()
        list_offsets = partial(client.call, Request.GET_ALL_CONSUMER_OFFSET)
        expect("offsets", list_offsets().ok().body.count(b"@group-"), count)
        costs["Groups: listing offsets"] = cpu_ms(broker, list_offsets, REPEATS)
        asks = [client.frame(Request.QUERY_TOPIC_CONSUME_BY_WHO, {"topic": name}) for name in read]

        def list_by_topic() -> None:
            replies = call_all(client, asks)
            expect("groups of topics", sum(r.body.count(b'"group-') for r in replies), count)

        costs["Groups: listing each topic's"] = cpu_ms(broker, list_by_topic)
        beat = partial(call_all, client, heartbeats_of(client, pairs))
        costs["Groups: first heartbeats"] = cpu_ms(broker, beat)
        costs["Groups: later heartbeats"] = cpu_ms(broker, beat, 3)
        deletions = [client.frame(Request.DELETE_TOPIC_IN_BROKER, {"topic": name}) for name in read]
        # In parts, since the export that follows the heartbeats falls into one of them.
        parts = (deletions[part::PARTS] for part in range(PARTS))
        part_ms = cpu_ms(broker, lambda: call_all(client, next(parts)), PARTS)
        costs["Groups: deleting their topics"] = part_ms * PARTS
        broker.kill()
    return costs


def connections(lab: Lab, count: int) -> Costs:
    """All consume in one group, each with its own subVersion, as Java clients have."""
    scale.allow_connections(count)
    ids = numbered("client", count)
    members: list[Client] = []
    with new_broker(lab) as (_, broker), ExitStack() as opened:
        admin = broker.connect()

        def beat(number: int) -> tuple[Client, int]:
            if number == len(members):
                members.append(opened.enter_context(Client(broker.address)))
            body = {
                "clientID": ids[number],
                "consumerDataSet": [consumer_data("group", {"topic": "*"}, sub_version=number)],
                "producerDataSet": [{"groupName": "producers"}],
            }
            return members[number], members[number].begin(Request.HEART_BEAT, body=body)

        def beat_all() -> None:
            for first in range(0, count, BEATS_AT_ONCE):
                begun = [beat(number) for number in range(count)[first : first + BEATS_AT_ONCE]]
                for member, opaque in begun:
                    member.reply(opaque).ok()

        def list_members() -> None:
            reply = admin.call(Request.GET_CONSUMER_CONNECTION_LIST, {"consumerGroup": "group"})
            expect("members", reply.ok().body.count(b'"clientId"'), count)

        def leave() -> None:
            def descriptors() -> int:
                return len(os.listdir(f"/proc/{broker.pid}/fd"))

            left = descriptors() - count
            for member in members:
                member.close()
            wait_until(lambda: descriptors() <= left, TIMEOUT_S, "the connections to end")

        costs = {
            "Connections: joining": cpu_ms(broker, beat_all),
            "Connections: heartbeats": cpu_ms(broker, beat_all),
            "Connections: listing": cpu_ms(broker, list_members, REPEATS),
            "Connections: memory, MiB": memory_mib(broker),
            "Connections: leaving": cpu_ms(broker, leave),
        }
        expect("members left", admin.consumer_ids("group"), [])
    return costs


def stored(lab: Lab, count: int) -> Costs:
    with new_broker(lab) as (namesrv, broker):
        topic = Topic(broker.create_topic("stored", QUEUES), namesrv.address)
        topic.produce(Shape(connections=4, in_flight=64), count)
        costs = restart_costs("Stored bytes", broker)
        client = broker.connect()
        asks = [
            client.frame(Request.GET_TOPIC_STATS_INFO, {"topic": topic.name}) for _ in range(WINDOW)
        ]
        costs[f"Stored bytes: {WINDOW} topic statuses"] = cpu_ms(
            broker, lambda: call_all(client, asks), REPEATS
        )
        topic.read_back()
    return costs


def measure(lab: Lab) -> list[Finding]:
    sizes = ((topics, TOPICS), (groups, GROUPS), (connections, CONNECTIONS), (stored, MESSAGES))
    return [finding for trial, size in sizes for finding in scale.tenfold(lab, trial, size)]
