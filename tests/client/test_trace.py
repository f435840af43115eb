"""The trace of sends and deliveries, field by field. tests/interop has Apache read it."""

import time
import zlib

import pytest

from harness import Request, wait_until
from interop.actors import numbered, unique

SYSTEM_TRACE_TOPIC = "RMQ_SYS_TRACE_TOPIC"


@pytest.fixture
def trace_topic(broker):
    return broker.create_topic(unique("trace"), queues=1)


@pytest.fixture
def traced(trace_topic):
    return {"enableTrace": True, "traceTopic": trace_topic}


def fields_of(messages):
    bodies = [zlib.decompress(m.body) if m.sys_flag & 1 else m.body for m in messages]
    lines = b"".join(bodies).decode().split("\x02")
    assert lines.pop() == ""
    return [line.split("\x01") for line in lines]


def wait_for_records(client, trace_topic, count):
    wait_until(lambda: len(fields_of(client.pull_all(trace_topic))) >= count, what="the trace")
    return fields_of(client.pull_all(trace_topic))


def look_up(client, trace_topic, key):
    query = {"topic": trace_topic, "key": key, "maxNum": 32}
    query |= {"beginTimestamp": 0, "endTimestamp": 2**62}
    return fields_of(client.call(Request.QUERY_MESSAGE, query).records())


def test_a_send_and_its_delivery_are_found_by_id_and_by_key(lib, broker, client, traced):
    topic, began_ms = unique("topic"), int(time.time() * 1000)
    broker.create_topic(f"shop%{topic}")
    options = traced | {"namespace": "shop"}
    producer, consumer = lib.producer(options=options), lib.push(topic, options=options)
    [receipt] = producer.send(topic, ["hello"], tag="paid", keys="k1 k2")
    consumer.wait_for(["hello"])
    for key in (receipt["id"], "k2"):
        wait_until(lambda key=key: len(look_up(client, traced["traceTopic"], key)) == 3)

    pub, after, before = sorted(look_up(client, traced["traceTopic"], "k1"))
    region, message_id = "DefaultRegion", receipt["id"]
    assert pub[:1] + pub[2:8] == ["Pub", region, producer.group, topic, message_id, "paid", "k1 k2"]
    assert [pub[8], pub[9], pub[11], pub[13]] == [broker.advertised, "5", "0", "true"]
    span = before[4]
    assert before[:1] + before[2:5] == ["SubBefore", region, consumer.group, span]
    assert before[5:] == [message_id, "0", "k1 k2"]
    assert after[:3] + after[4:7] == ["SubAfter", span, message_id, "true", "k1 k2", "0"]
    assert after[8] == consumer.group
    assert all(
        began_ms - 1 <= int(ms) <= time.time() * 1000 for ms in (pub[1], before[1], after[7])
    )


@pytest.mark.threaded
def test_closing_sends_the_trace_of_every_message(lib, client, topic, traced):
    producer = lib.producer(options=traced)
    ids = [receipt["id"] for receipt in producer.send(topic, numbered("async", 500), "async")]
    ids += producer.send(topic, numbered("batch", 3), "batch")[0]["id"].split(",")
    producer.stop()
    records = wait_for_records(client, traced["traceTopic"], len(ids))
    assert sorted(fields[5] for fields in records) == sorted(ids)
    offset_ids = {fields[12] for fields in records}
    assert len(offset_ids) == len(ids)
    assert {len(offset_id) for offset_id in offset_ids} == {32}
    assert client.max_offset(traced["traceTopic"]) < len(ids)


@pytest.mark.broker_settings(traceTopicEnable=True, recallMessageEnable=True)
def test_a_timer_and_its_recall_go_to_the_systems_trace_topic(lib, broker, client, topic):
    broker.wait_routable(SYSTEM_TRACE_TOPIC)
    producer = lib.producer(options={"enableTrace": True})
    due_ms = int(time.time() * 1000) + 600_000
    [receipt] = producer.send(topic, ["later"], delivery_time=due_ms)
    lib.driver.call(
        "timer.recall", name=producer.name, topic=topic, handle=receipt["recall_handle"]
    )
    pub, recall = sorted(wait_for_records(client, SYSTEM_TRACE_TOPIC, 2))
    assert (pub[5], pub[11]) == (receipt["id"], "3")
    assert recall[:1] + recall[3:] == ["Recall", producer.group, topic, receipt["id"], "true"]


def test_a_pop_is_traced(lib, client, topic, traced):
    [receipt] = lib.producer().send(topic, ["popped"])
    consumer = lib.start("pop", topic=topic, options=traced)
    wait_until(lambda: consumer.call("receive", timeout_ms=1000))
    before, after = wait_for_records(client, traced["traceTopic"], 2)
    assert (before[5], after[2], after[4]) == (receipt["id"], receipt["id"], "true")


def test_a_failed_delivery_is_traced_as_one(lib, broker, client, topic, traced):
    lib.producer().send(topic, ["poison"])
    lib.start("failing", topic=topic, retries=0, options=traced)
    before, after = wait_for_records(client, traced["traceTopic"], 2)[:2]
    assert (before[0], before[7]) == ("SubBefore", "null")
    assert (after[0], after[4], after[6]) == ("SubAfter", "false", "4")


def test_a_poll_is_traced(lib, client, topic, traced):
    [receipt] = lib.producer().send(topic, ["polled"])
    consumer = lib.start("pull", topic=topic, tags="*", options=traced)
    wait_until(lambda: consumer.call("poll"))
    before, after = wait_for_records(client, traced["traceTopic"], 2)
    assert (before[5], after[2], after[4]) == (receipt["id"], receipt["id"], "true")


@pytest.mark.broker_settings(traceOn=False)
def test_a_broker_can_turn_the_trace_off(lib, client, topic, traced):
    producer, consumer = lib.producer(options=traced), lib.push(topic, options=traced)
    producer.send(topic, ["quiet"])
    consumer.wait_for(["quiet"])
    lib.close()
    assert client.max_offset(traced["traceTopic"]) == 0


@pytest.mark.broker_settings(autoCreateTopicEnable=False)
def test_without_a_trace_topic_sends_succeed_and_the_log_says_why(lib, driver, topic):
    assert len(lib.producer(options={"enableTrace": True}).send(topic, ["sent"])) == 1
    wait_until(lambda: f"cannot send the trace to {SYSTEM_TRACE_TOPIC}" in driver.log())
