"""Peek, notification and polling info: the requests that look and take nothing."""

import time

import pytest

from harness import Result, wait_until
from harness.client import GROUP
from harness.pops import ack, begin_pop, pop

TOPIC = "orders"
PEEK, NOTIFICATION, POLLING_INFO = 200052, 200054, 200055
SCOPE = {"consumerGroup": GROUP, "topic": TOPIC, "queueId": -1}
LONG_POLL_MS = 50_000


@pytest.fixture(autouse=True)
def topic(client):
    client.create_topic(TOPIC, 2)


def peek(client, count=32, **fields):
    return client.call(PEEK, SCOPE | {"maxMsgNums": count} | fields)


def notify(client, poll_ms=0, **fields):
    """Returns a function that waits for the answer."""
    times = {"pollTime": poll_ms, "bornTime": int(time.time() * 1000)}
    opaque = client.begin(NOTIFICATION, SCOPE | times | fields)
    client.max_offset(TOPIC)  # A connection's requests are handled in order.
    return lambda: client.reply(opaque).ok().fields["hasMsg"] == "true"


def test_a_peek_shows_what_the_next_pop_takes(client):
    assert peek(client).code == Result.PULL_NOT_FOUND
    client.fill(TOPIC, [b"a", b"b", b"c"])
    reply = peek(client, 2).ok()
    assert [record.body for record in reply.records()] == [b"a", b"b"]
    assert reply.fields["restNum"] == "1"
    assert [message.body for message in pop(client, TOPIC, count=1)] == [b"a"]
    assert [record.body for record in peek(client).ok().records()] == [b"b", b"c"]
    assert peek(client, queueId=1).code == Result.PULL_NOT_FOUND
    assert peek(client, topic="missing").code == Result.TOPIC_NOT_EXIST


def test_a_notification_waits_for_a_message_and_leaves_it(client):
    assert not notify(client, 50)()
    answer = notify(client, LONG_POLL_MS)
    client.send(TOPIC, b"a", 1).ok()
    assert answer()
    assert len(pop(client, TOPIC)) == 1
    assert not notify(client)()


def test_a_notification_heeds_tags(client):
    client.fill(TOPIC, [b"a"], properties={"TAGS": "paid"})
    assert not notify(client, expType="TAG", exp="shipped")()
    assert notify(client, expType="TAG", exp="paid")()


def test_an_ordered_notification_waits_until_the_queue_is_free(client):
    client.fill(TOPIC, [b"a", b"b"])
    [first] = pop(client, TOPIC, count=1, order=True)
    assert not notify(client, order=True)()
    answer = notify(client, LONG_POLL_MS, order=True)
    ack(client, first).ok()
    assert answer()
    pop(client, TOPIC, order=True, invisible_ms=200)
    assert notify(client, LONG_POLL_MS, order=True)()


@pytest.mark.crocket_only
def test_polling_info_counts_the_pops_that_wait(broker, client):
    def waiting(**fields):
        return int(client.call(POLLING_INFO, SCOPE | fields).ok().fields["pollingNum"])

    consumers = [broker.connect() for _ in range(3)]
    for consumer in consumers:
        begin_pop(consumer, TOPIC, poll_ms=LONG_POLL_MS)
    wait_until(lambda: waiting() == 3)
    assert waiting(queueId=0) == waiting(consumerGroup="other") == 0
    consumers[0].close()
    wait_until(lambda: waiting() == 2)
