"""Stock producers set timers, and those that can recall one."""

import time

import pytest

from harness import wait_until
from interop.actors import unique
from interop.clients import using

pytestmark = pytest.mark.crocket_only  # Apache's timers can be a second early.


def fired(client, topic, count):
    wait_until(lambda: client.max_offset(topic) >= count, what="the timers to fire")
    return client.pull_all(topic)


@pytest.mark.full
@using("java-4.9.5", "go")
def test_a_client_without_timer_calls_sets_the_property(stock, broker, client):
    topic = broker.create_topic(unique("timed"), 1)
    producer = stock.producer()
    producer.send(topic, ["timed"], properties={"TIMER_DELAY_MS": "300"})
    [record] = fired(client, topic, 1)
    assert record.body == b"timed"
    assert record.store_timestamp >= record.born_timestamp + 300


@using("java-5.5.0", "c")
def test_timers_are_set_in_three_ways_and_one_is_recalled(stock, cluster, namesrv):
    broker = cluster.broker(namesrv, brokerName=unique("recalling"), recallMessageEnable=True)
    topic = broker.create_topic(unique("timed"), 1)
    producer = stock.producer()

    def call(verb, **arguments):
        return stock.driver.call(f"timer.{verb}", name=producer.name, topic=topic, **arguments)

    call("send", body="ms", setter="setDelayTimeMs", value=300)
    call("send", body="s", setter="setDelayTimeSec", value=1)
    due_ms = int(time.time() * 1000) + 3000
    handle = call("send", body="recalled", setter="setDeliverTimeMs", value=due_ms)
    assert call("recall", handle=handle)
    call("send", body="at", setter="setDeliverTimeMs", value=due_ms)
    records = fired(broker.connect(), topic, 3)
    assert [record.body for record in records] == [b"ms", b"s", b"at"]
    assert records[2].store_timestamp >= due_ms
