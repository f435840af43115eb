"""What the admin tools are pointed at, and how tests read a broker's state without them."""

import time
import uuid
from dataclasses import dataclass
from typing import Any

from harness import Broker, Client, Request, wait_until
from interop.actors import Consumer, Library, Producer, unique

CLUSTER = "DefaultCluster"
TRACE_TOPIC = "RMQ_SYS_TRACE_TOPIC"


@dataclass(frozen=True)
class Stored:
    body: str
    key: str
    unique_id: str
    offset_id: str


@dataclass(frozen=True)
class Backlog:
    """Queue 0 has the five `messages`, of which the group has consumed two. Queue 1 has one more,
    which it has consumed. The tags alternate between "even" and "odd"."""

    topic: str
    group: str
    messages: list[Stored]


@dataclass(frozen=True)
class Live:
    """Stock clients. The consumer has been given the one message that the producer has sent."""

    topic: str
    producer: Producer
    consumer: Consumer
    client_id: str
    sent: dict[str, Any]


def make_backlog(broker: Broker) -> Backlog:
    topic, group, client = broker.create_topic(unique("topic"), 2), unique("g"), broker.connect()
    client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body={"groupName": group}).ok()
    broker.create_topic(f"%RETRY%{group}", 1)  # The tools find groups by these topics.
    messages = [_store(client, topic, 0, number) for number in range(5)]
    last = _store(client, topic, 1, 5)
    query = {"topic": topic, "key": last.key, "maxNum": 1}
    query |= {"beginTimestamp": 0, "endTimestamp": 2**62}
    wait_until(lambda: client.call(Request.QUERY_MESSAGE, query).body, what="the index")
    client.commit_offset(group, topic, 0, 2)
    client.commit_offset(group, topic, 1, 1)
    return Backlog(topic, group, messages)


def _store(client: Client, topic: str, queue: int, number: int) -> Stored:
    body, key, unique_id = f"body-{number}", f"key-{number}", _unique_id()
    properties = {"KEYS": key, "TAGS": "odd" if number % 2 else "even", "UNIQ_KEY": unique_id}
    reply = client.send(topic, body.encode(), queue, properties).ok()
    return Stored(body, key, unique_id, reply.fields["msgId"])


def _unique_id() -> str:
    """Java searches from the time in an id, and decodes its start as an address to ask first.
    These say the start of the month, and loopback at a port that cannot exist."""
    return f"7F000001FFFF{uuid.uuid4().hex[:8]}00000000{uuid.uuid4().hex[:4]}".upper()


def make_live(stock: Library, broker: Broker) -> Live:
    topic, client = broker.create_topic(unique("topic"), 1), broker.connect()
    producer = stock.producer(refresh_ms=500)
    consumer = stock.push(topic, tags="paid", refresh_ms=500)
    [sent] = producer.send(topic, ["hello"], tag="paid", keys="order-1")
    consumer.wait_for(["hello"])
    [client_id] = client.consumer_ids(consumer.group)
    fields = {"producerGroup": producer.group}
    wait_until(lambda: client.call(Request.GET_PRODUCER_CONNECTION_LIST, fields).code == 0)
    broker.wait_routable(f"%RETRY%{consumer.group}")
    return Live(topic, producer, consumer, client_id, sent)


def topics_of(client: Client) -> dict[str, Any]:
    return dict(client.call(Request.GET_ALL_TOPIC_CONFIG).ok().json()["topicConfigTable"])


def groups_of(client: Client) -> dict[str, Any]:
    reply = client.call(Request.GET_ALL_SUBSCRIPTIONGROUP_CONFIG).ok()
    return dict(reply.json()["subscriptionGroupTable"])


def now_ms() -> int:
    return int(time.time() * 1000)
