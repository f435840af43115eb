"""Delay levels, retries and dead letters."""

import time

import pytest

from harness import wait_until
from interop.actors import DELIVERY_TIMEOUT_S, bodies_of, numbered, unique
from interop.clients import JAVA, using

CLIENTS = (*JAVA, "go", "c")


def fail_until_dead(stock, broker, topic, body, **options):
    """Returns a consumer that has failed on the message with a limit of one retry, and the DLQ."""
    group = unique("group")
    broker.create_topic(
        f"%RETRY%{group}", 1
    )  # Or the consumer finds it only at its next rebalance.
    stock.producer().send(topic, [body], delay_level=options.pop("delay_level", 0))
    consumer = stock.start("failing", topic=topic, group=group, retries=1, **options)
    dead_letters, client = f"%DLQ%{group}", broker.connect()
    wait_until(lambda: client.max_offset(dead_letters), DELIVERY_TIMEOUT_S, "the dead letter")
    consumer.stop()
    assert client.max_offset(dead_letters) == 1
    broker.wait_routable(dead_letters)
    return consumer, dead_letters


@using(*CLIENTS)
def test_a_delayed_message_is_retried_once_and_then_is_a_dead_letter(stock, broker, topic):
    body = "long enough to be compressed " * 200
    consumer, dead_letters = fail_until_dead(stock, broker, topic, body, delay_level=1)
    assert [(m["topic"], m["body"]) for m in consumer.events] == [(topic, body)] * 2
    [dead] = stock.push(dead_letters).wait_for([body])
    assert dead["id"] == consumer.events[0]["id"]
    assert dead["properties"]["RETRY_TOPIC"] == topic


@using(*CLIENTS)
def test_an_orderly_consumer_gives_up_with_a_dead_letter(stock, broker, topic):
    consumer, dead_letters = fail_until_dead(stock, broker, topic, "poison", orderly=True)
    # The Go client counts one attempt more than Java's.
    assert consumer.bodies() == ["poison"] * (3 if stock.name == "go" else 2)
    client = broker.connect()
    assert [record.body for record in client.pull_all(dead_letters)] == [b"poison"]
    assert client.max_offset(f"%RETRY%{consumer.group}") == 0


@pytest.mark.full
@using(*CLIENTS)
def test_delayed_messages_arrive_in_order_and_not_early(stock, topic):
    consumer, producer = stock.push(topic, orderly=True), stock.producer()
    producer.send(topic, ["plain"], queue=0)
    consumer.wait_for(["plain"])
    delayed, began = numbered("delayed", 20), time.monotonic()
    producer.send(topic, delayed, queue=0, delay_level=1)
    consumer.wait_for(delayed[:1])
    assert time.monotonic() - began >= 0.999
    assert bodies_of(consumer.wait_for(delayed)) == ["plain", *delayed]
