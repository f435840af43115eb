"""The Java 5 push consumer in POP mode."""

import pytest

from harness import Request, wait_until
from interop.actors import DELIVERY_TIMEOUT_S, bodies_of, numbered, unique
from interop.clients import using

JAVA_5 = "java-5.5.0"


def start_popping(stock, broker, topic, invisible_ms=60_000, retry_s=1):
    mode = {"topic": topic, "consumerGroup": unique("group"), "mode": "POP", "popShareQueueNum": 0}
    broker.connect().call(Request.SET_MESSAGE_REQUEST_MODE, body=mode).ok()
    times = {"invisible_ms": invisible_ms, "retry_s": retry_s}
    return stock.start("pop", topic=topic, group=mode["consumerGroup"], **times)


@using(JAVA_5)
@pytest.mark.parametrize(
    "times",
    # In the second, the backlog would come again before the failed message if its acks were lost.
    [(60_000, 1), pytest.param((5000, 8), marks=pytest.mark.full)],
    ids=["quick", "past-the-invisible-time"],
)
def test_only_a_failed_message_is_popped_again(stock, broker, topic, times):
    producer = stock.producer()
    backlog = numbered("backlog", 40)
    producer.send(topic, backlog)
    consumer = start_popping(stock, broker, topic, *times)
    consumer.wait_for(backlog)
    producer.send(topic, ["fail-once"])
    wait_until(lambda: consumer.bodies().count("fail-once") == 2, DELIVERY_TIMEOUT_S)
    events = list(consumer.events)
    assert sorted(bodies_of(events)) == [*backlog, "fail-once", "fail-once"]
    assert all("POP_CK" in event["properties"] for event in events)
    assert (events[-1]["topic"], events[-1]["retries"]) == (topic, 1)


@using(JAVA_5)
def test_a_priority_topic_is_popped_from_the_top(stock, broker, namesrv):
    topic = broker.create_topic(unique("topic"), attributes="+message.type=PRIORITY")
    messages = [{"topic": topic, "body": priority} for priority in "10293"]
    sender = {"name": unique("sender"), "namesrv": namesrv.address}
    stock.driver.call("pop.sendByPriority", messages=messages, **sender)
    assert bodies_of(start_popping(stock, broker, topic).wait_for("10293")) == list("93210")
