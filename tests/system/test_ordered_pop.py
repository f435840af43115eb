"""Ordered POP: a queue has one batch out at a time."""

import json
import time

import pytest

from harness import Request, wait_until
from harness.client import GROUP
from harness.pops import ack, begin_pop, change_invisible_time, messages_of, pop, pop_reply

TOPIC = "orders"
ORDERED = {"order": True, "count": 2}
LONG_POLL_MS = 50_000


@pytest.fixture(autouse=True)
def topic(client):
    client.create_topic(TOPIC, 1)
    client.fill(TOPIC, [b"0", b"1", b"2", b"3"])


def take(client, **options):
    return pop(client, TOPIC, **ORDERED, **options)


def offsets(messages):
    return [message.offset for message in messages]


def park(client):
    """Returns a function that waits for the pop's messages."""
    opaque = begin_pop(client, TOPIC, poll_ms=LONG_POLL_MS, **ORDERED)
    client.max_offset(TOPIC)  # A connection's requests are handled in order.
    return lambda: messages_of(client.reply(opaque), TOPIC)


def order_file(broker):
    return broker.store / "config" / "consumerOrderInfo.json"


def test_the_last_ack_of_a_batch_frees_the_queue_for_a_waiting_pop(broker, client):
    first, second = take(client)
    ack(client, second).ok()
    assert take(client) == []
    assert client.query_offset(GROUP, TOPIC) == 0
    waiting = park(broker.connect())
    ack(client, first).ok()
    assert offsets(waiting()) == [2, 3]
    assert client.query_offset(GROUP, TOPIC) == 2


def test_a_batch_comes_again_with_its_counts_when_its_time_is_up(client):
    first, _ = take(client, invisible_ms=300)
    reply = pop_reply(client, TOPIC, poll_ms=LONG_POLL_MS, **ORDERED)
    again = messages_of(reply, TOPIC)
    assert offsets(again) == [0, 1]
    assert again[0].pop_time >= first.pop_time + 300
    assert reply.fields["orderCountInfo"] == "0 qo0%0 1;0 qo0%1 1;0 0 1"
    ack(client, first).ok()
    assert client.query_offset(GROUP, TOPIC) == 0


def test_a_repeated_attempt_gets_its_batch_again_uncounted(client):
    take(client, attemptId="a")
    assert take(client, attemptId="b") == []
    reply = pop_reply(client, TOPIC, attemptId="a", **ORDERED)
    assert offsets(messages_of(reply, TOPIC)) == [0, 1]
    assert reply.fields["orderCountInfo"] == "0 0 0"


def test_a_shorter_invisible_time_wakes_a_waiting_pop(broker, client):
    first, second = take(client)
    ack(client, first).ok()
    waiting = park(broker.connect())
    change_invisible_time(client, second, 50)
    assert offsets(waiting()) == [1, 2]


@pytest.mark.crocket_only
def test_racing_consumers_get_each_message_once_and_in_order(broker, client):
    client.fill(TOPIC, [b"more"] * 96)
    consumers = [broker.connect() for _ in range(4)]
    received = []
    for _ in range(50):
        pops = [(consumer, begin_pop(consumer, TOPIC, **ORDERED)) for consumer in consumers]
        batch = [m for c, opaque in pops for m in messages_of(c.reply(opaque), TOPIC)]
        received += offsets(batch)
        for message in batch:
            ack(client, message).ok()
    assert received == list(range(100))


@pytest.mark.crocket_only
def test_a_reset_frees_the_queue(client):
    for message in take(client):
        ack(client, message).ok()
    assert offsets(take(client)) == [2, 3]
    reset = {"topic": TOPIC, "group": GROUP, "timestamp": 0, "isForce": True}
    client.call(Request.INVOKE_BROKER_TO_RESET_OFFSET, reset).ok()
    again = take(client)
    assert offsets(again) == [0, 1]
    for message in again:
        ack(client, message).ok()
    assert offsets(take(client)) == [2, 3]


@pytest.mark.crocket_only
@pytest.mark.parametrize("flush", ["ASYNC_FLUSH", "SYNC_FLUSH"])
def test_a_block_and_its_receipts_survive_a_kill(broker, flush):
    batch = take(broker.restart(flushDiskType=flush).connect())
    key = f"{TOPIC}@{GROUP}@0".encode()

    def is_in_log():
        with min((broker.store / "commitlog").iterdir()).open("rb") as segment:
            return key in segment.read(1 << 20)

    wait_until(is_in_log)
    broker.connect().send(TOPIC).ok()  # Whatever lies before it in the log is complete.
    broker.kill()
    client = broker.start().connect()
    assert take(client) == []
    for message in batch:
        ack(client, message).ok()
    assert offsets(take(client)) == [2, 3]


@pytest.mark.crocket_only
def test_batches_go_through_apaches_file_both_ways(broker, client):
    _, second = take(client, attemptId="a")
    ack(client, second).ok()
    broker.stop()
    [batch] = json.loads(order_file(broker).read_text())["table"][f"{TOPIC}@{GROUP}"].values()
    expected = {"a": "a", "o": [0, 1], "cm": 2, "i": 60_000, "popTime": second.pop_time}
    assert batch.items() >= expected.items()
    theirs = f'{{0:{{"cm":0,"i":5,"o":[0],"oc":{{0:6}},"popTime":{int(time.time() - 1) * 1000}}}}}'
    order_file(broker).write_text(f'{{"table":{{"{TOPIC}@{GROUP}":{theirs}}}}}')
    reply = pop_reply(broker.start().connect(), TOPIC, **ORDERED).ok()
    assert reply.fields["orderCountInfo"] == "0 qo0%0 7;0 0 0"
