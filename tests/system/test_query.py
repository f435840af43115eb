"""Look-ups by key, unique id and tag."""

import time
from pathlib import Path

import pytest

from harness import Request, Result, wait_until

TOPIC = "orders"
FOREVER = 2**63 - 1
small_index = pytest.mark.broker_settings(maxHashSlotNum=16, maxIndexNum=40)


@pytest.fixture(autouse=True)
def topic(client):
    client.create_topic(TOPIC)


def send(client, body, topic=TOPIC, **properties):
    client.fill(topic, [body], properties=properties)


def query(client, key, **fields):
    header = {"topic": TOPIC, "key": key, "maxNum": 64, "beginTimestamp": 0}
    return client.call(Request.QUERY_MESSAGE, header | {"endTimestamp": FOREVER} | fields)


def found(client, key, **fields):
    reply = query(client, key, **fields)
    if reply.code == Result.QUERY_NOT_FOUND:
        return []
    return [record.body for record in reply.ok().records()]


@pytest.mark.crocket_only
def test_a_message_is_found_at_once_by_each_key_its_id_and_its_tag(client):
    send(client, b"one", KEYS="a  订单 a", UNIQ_KEY="ID1", TAGS="paid")
    assert [found(client, key) for key in ("a", "订单", "ID1")] == [[b"one"]] * 3
    assert found(client, "ID1", maxNum=0, _UNIQUE_KEY_QUERY="true") == [b"one"]
    assert found(client, "paid", indexType="T") == [b"one"]
    assert found(client, "paid") == found(client, "T#paid") == found(client, "a", topic="x") == []
    reply = query(client, "a")
    [record] = reply.records()
    assert int(reply.fields["indexLastUpdatePhyoffset"]) == record.commit_log_offset
    assert int(reply.fields["indexLastUpdateTimestamp"]) == record.store_timestamp


@pytest.mark.crocket_only
def test_keys_and_topics_with_equal_hashes_are_told_apart(client):
    send(client, b"one", KEYS="Aa")
    assert (found(client, "Aa"), found(client, "BB")) == ([b"one"], [])
    client.create_topic("Aa")
    send(client, b"two", topic="Aa", KEYS="k")
    assert (found(client, "k", topic="Aa"), found(client, "k", topic="BB")) == ([b"two"], [])


@pytest.mark.crocket_only
def test_the_time_range_holds_to_the_millisecond(client):
    for body in (b"0", b"1", b"2"):
        send(client, body, KEYS="k")
        later = time.time() + 0.003
        wait_until(lambda later=later: time.time() > later)
    at = client.pull_all(TOPIC)[1].store_timestamp
    assert found(client, "k", beginTimestamp=at, endTimestamp=at) == [b"1"]
    assert found(client, "k", beginTimestamp=at + 1) == [b"2"]
    assert found(client, "k", endTimestamp=at - 1) == [b"0"]


@small_index
@pytest.mark.crocket_only
def test_the_newest_matches_are_returned_oldest_first_up_to_the_cap(client):
    bodies = [b"%d" % n for n in range(100)]
    client.fill(TOPIC, bodies, properties={"KEYS": "k"})
    assert found(client, "k", maxNum=3) == bodies[-3:]
    assert found(client, "k", maxNum=1000) == bodies[-64:]
    assert found(client, "k", _UNIQUE_KEY_QUERY="true") == bodies[-32:]


@pytest.mark.crocket_only
def test_a_reply_holds_only_what_fits_a_frame(client):
    client.fill(TOPIC, [bytes([n]) * 4_000_000 for n in range(5)], properties={"KEYS": "k"})
    assert [body[0] for body in found(client, "k")] == [1, 2, 3, 4]


@pytest.mark.crocket_only
def test_nothing_of_a_deleted_topic_is_found(client):
    send(client, b"old", KEYS="k")
    client.call(Request.DELETE_TOPIC_IN_BROKER, {"topic": TOPIC}).ok()
    assert found(client, "k") == []
    client.create_topic(TOPIC)
    send(client, b"new", KEYS="k")
    assert found(client, "k") == [b"new"]


@pytest.mark.crocket_only
@pytest.mark.parametrize(("field", "value"), [("maxNum", -1), ("key", ""), ("indexType", "X")])
def test_a_bad_field_is_named(client, field, value):
    reply = query(client, **{"key": "k", field: value})
    assert reply.code not in (0, Result.QUERY_NOT_FOUND)
    assert field in reply.remark


@pytest.mark.crocket_only
@pytest.mark.broker_settings(messageIndexEnable="false")
def test_a_broker_without_an_index_says_so(client):
    send(client, b"one", KEYS="k")
    assert "messageIndexEnable" in query(client, "k").remark


@small_index
@pytest.mark.crocket_only
@pytest.mark.parametrize("harm", [None, Path.unlink, lambda path: path.write_bytes(b"")])
def test_keys_outlast_a_kill_and_the_loss_of_the_last_index_file(broker, client, harm):
    bodies = [b"%d" % n for n in range(60)]
    client.fill(TOPIC, bodies[:50], properties={"KEYS": "k"})
    client = broker.restart().connect()
    client.fill(TOPIC, bodies[50:], properties={"KEYS": "k"})
    assert found(client, "k") == bodies
    broker.kill()
    if harm:
        harm(max((broker.store / "index").iterdir()))
    assert found(broker.start().connect(), "k") == bodies


@small_index
@pytest.mark.crocket_only
def test_messages_sent_while_the_index_was_off_are_indexed_later(broker, client):
    send(client, b"one", KEYS="k")
    send(broker.restart(messageIndexEnable="false").connect(), b"two", KEYS="k")
    assert found(broker.restart(messageIndexEnable="true").connect(), "k") == [b"one", b"two"]
