"""The producer, against real brokers."""

import pytest

from harness import wait_until
from harness.clock import now_ms
from interop.actors import numbered, unique
from interop.driver import ClientError

PATIENT = {"retryTimesWhenSendFailed": 1000, "sendMsgTimeout": 90_000}


def stored(broker, topic):
    client = broker.connect()
    return [record for queue in range(4) for record in client.pull_all(topic, queue)]


def texts(records):
    return [record.body.decode() for record in records]


def post(producer, topic, bodies, **fields):
    producer.call("post", messages=[{"topic": topic, "body": body, **fields} for body in bodies])


def test_a_message_keeps_its_tag_keys_and_properties(lib, broker, topic):
    fields = {"tag": "paid", "keys": "k1 k2", "properties": {"città": "Zürich"}}
    [receipt] = lib.producer().send(topic, ["order"], **fields)
    [record] = stored(broker, topic)
    wanted = {"TAGS": "paid", "KEYS": "k1 k2", "città": "Zürich", "UNIQ_KEY": receipt["id"]}
    assert wanted.items() <= record.properties.items()
    assert (receipt["broker"], receipt["queue"]) == (broker.name, record.queue_id)


def test_each_topic_has_its_own_round_robin(lib, broker, topic):
    topics = [topic, broker.create_topic(unique("other"))]
    messages = [{"topic": name, "body": "x"} for name in topics * 8]
    receipts = lib.producer().call("send", mode="async", messages=messages)
    assert sorted(receipt["queue"] for receipt in receipts[::2]) == [0, 0, 1, 1, 2, 2, 3, 3]


def test_random_choice_uses_every_queue_in_no_fixed_order(lib, topic):
    producer = lib.producer(options={"queueSelector": "RANDOM"})
    queues = [receipt["queue"] for receipt in producer.send(topic, ["x"] * 200, "async")]
    assert set(queues) == {0, 1, 2, 3}
    assert queues[:100] != queues[4:104]


def test_keys_go_where_javas_hash_selector_sends_them(lib, broker):
    topic = broker.create_topic(unique("keyed"), 7)
    hashes = {"a": 97, "order-1": -1207111310, "polygenelubricants": -(2**31)}
    producer = lib.producer()
    for key, java_hash in hashes.items():
        receipts = producer.send(topic, ["x"] * 3, "async", order_key=key)
        assert {receipt["queue"] for receipt in receipts} == {abs(java_hash) % 7}


@pytest.mark.parametrize("choice", [{"order_key": "k"}, {"queue": 3}])
def test_ordered_async_sends_are_stored_in_order(lib, broker, topic, choice):
    bodies = numbered("m", 200)
    lib.producer().send(topic, bodies, "async", **choice)
    assert texts(stored(broker, topic)) == bodies


def test_a_batchs_receipt_names_each_message(lib, broker, topic):
    [receipt] = lib.producer().send(topic, ["a", "b", "c"], "batch", order_key="a", keys="k")
    records = stored(broker, topic)
    assert receipt["id"].split(",") == [record.properties["UNIQ_KEY"] for record in records]
    assert {(record.queue_id, record.properties["KEYS"]) for record in records} == {(1, "k")}


@pytest.mark.broker_settings(messageDelayLevel="1s")
def test_delayed_and_timed_messages_arrive_when_due(lib, broker, topic):
    producer, due = lib.producer(), now_ms() + 1000
    producer.send(topic, ["level"], delay_level=1)
    [receipt] = producer.send(topic, ["timer"], delivery_time=due + 1000)
    assert receipt["recall_handle"]
    wait_until(lambda: len(stored(broker, topic)) == 2, 60)
    assert all(record.store_timestamp >= due - 1 for record in stored(broker, topic))


def test_what_cannot_be_sent_is_refused_with_the_cause(lib, broker, topic):
    producer = lib.producer(options={"maxMessageSize": 1000})
    good = {"topic": topic, "body": "x"}
    for mode, changes, cause in [
        ("sync", [{"body": ""}], "body is empty"),
        ("async", [{"body": "x" * 1001}], "1001 bytes is more than maxMessageSize"),
        ("oneway", [{"topic": "a b"}], "a b"),
        ("sync", [{"topic": None}], "topic"),
        ("sync", [{"queue": 4}], "selector returned 4"),
        ("batch", [], "batch is empty"),
        ("batch", [{}, {"topic": "other"}], "message 1 of the batch: its topic"),
        ("batch", [{}, {"order_key": "k"}], "its order key"),
        ("batch", [{"delay_level": 1}], "must be sent alone"),
        ("batch", [{"body": "x" * 600}] * 2, "past maxMessageSize"),
    ]:
        with pytest.raises(ClientError, match=f"CRK_ERR_INVALID: .*{cause}"):
            producer.call("send", mode=mode, messages=[good | change for change in changes])
    assert stored(broker, topic) == []


@pytest.mark.broker_settings(autoCreateTopicEnable=False)
def test_an_unknown_topic_fails_until_it_is_created(lib, broker):
    producer = lib.producer()
    with pytest.raises(ClientError, match="CRK_ERR_NO_ROUTE: cannot send to later: "):
        producer.send("later", ["early"], "async")
    producer.send(broker.create_topic("later"), ["in time"])
    assert texts(stored(broker, "later")) == ["in time"]


def test_closing_delivers_what_is_buffered(lib, broker, topic):
    producer, bodies = lib.producer(options={"backPressureForAsyncSendNum": 50}), numbered("m", 600)
    post(producer, topic, bodies[:300])
    producer.send(topic, bodies[300:], "oneway")
    producer.stop()
    assert [event["status"] for event in producer.events] == ["CRK_OK"] * 300
    wait_until(lambda: sorted(texts(stored(broker, topic))) == bodies)


@pytest.mark.threaded
@pytest.mark.parametrize("timeout_ms", [0, 60_000])
def test_closing_under_load_tells_every_outcome_once(lib, broker, topic, timeout_ms):
    producer = lib.producer(options={"backPressureForAsyncSendNum": 2000})
    result = producer.call("flood", topic=topic, count=300, timeout_ms=timeout_ms)
    assert result["told"] == result["accepted"] == len(result["stored"]) + result["closed"]
    assert result["flushes_allowed"] == 0
    if timeout_ms:
        assert (result["status"], result["closed"]) == ("CRK_OK", 0)
    ids = [record.properties["UNIQ_KEY"] for record in stored(broker, topic)]
    assert set(result["stored"]) <= set(ids)
    assert len(set(ids)) == len(ids)


@pytest.mark.threaded
def test_keyed_sends_wait_out_a_restart_and_keep_their_order(lib, broker, topic):
    producer, bodies = lib.producer(options=PATIENT), numbered("m", 100)
    producer.send(topic, bodies[:1], order_key="k")
    broker.stop()
    post(producer, topic, bodies[1:], order_key="k")
    broker.start()
    producer.call("flush")
    assert texts(stored(broker, topic)) == bodies


def test_sends_move_to_the_broker_that_is_left(lib, cluster, namesrv, broker, topic):
    doomed = cluster.broker(namesrv, brokerName="doomed")
    doomed.create_topic(topic)
    producer = lib.producer()
    assert {r["broker"] for r in producer.send(topic, ["x"] * 8)} == {broker.name, "doomed"}
    doomed.kill()
    assert {r["broker"] for r in producer.send(topic, ["x"] * 40, "async")} == {broker.name}


@pytest.mark.crocket_only
@pytest.mark.full
def test_sends_follow_an_elected_master(lib, cluster, namesrv):
    group = cluster.failover_group(namesrv)
    first = group.master()
    topic = first.create_topic("elected")
    producer, bodies = lib.producer(options=PATIENT), numbered("m", 50)
    producer.send(topic, bodies[:25], "async", order_key="k")
    first.kill()
    producer.send(topic, bodies[25:], "async", order_key="k")
    assert list(dict.fromkeys(texts(stored(group.master(), topic)))) == bodies
