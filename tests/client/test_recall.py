"""libcrocket recalls timers."""

import time

import pytest

from harness import wait_until
from interop.driver import ClientError


def set_timer(producer, topic, body, due_ms):
    [receipt] = producer.send(topic, [body], delivery_time=due_ms)
    return receipt["recall_handle"]


def recall(producer, topic, handle):
    producer.driver.call("timer.recall", name=producer.name, topic=topic, handle=handle)


@pytest.mark.broker_settings(recallMessageEnable=True)
def test_a_recalled_timer_never_fires(lib, broker, client):
    topic = broker.create_topic("space%T", 1)
    sender, recaller = (lib.producer(options={"namespace": "space"}) for _ in range(2))
    due_ms = int(time.time() * 1000) + 3000
    recall(recaller, "T", set_timer(sender, "T", "recalled", due_ms))
    kept = set_timer(sender, "T", "kept", due_ms + 1)
    wait_until(lambda: client.max_offset(topic) > 0, 30, "the timer")
    assert [record.body for record in client.pull_all(topic)] == [b"kept"]
    wait_until(lambda: time.time() * 1000 > due_ms + 2)
    with pytest.raises(ClientError, match="REFUSED: ILLEGAL_OPERATION"):
        recall(recaller, "T", kept)


@pytest.mark.broker_settings(recallMessageEnable=False)
def test_a_recall_that_cannot_work_says_why(lib, topic):
    producer = lib.producer()
    handle = set_timer(producer, topic, "timer", int(time.time() * 1000) + 60_000)
    with pytest.raises(ClientError, match="DENIED"):
        recall(producer, topic, handle)
    with pytest.raises(ClientError, match=r"INVALID: .*another topic"):
        recall(producer, "other", handle)
    for bad in (None, "", "?", handle[:12], "A" * 5000):
        with pytest.raises(ClientError, match=r"INVALID: .*not one that a send has given"):
            recall(producer, topic, bad)
