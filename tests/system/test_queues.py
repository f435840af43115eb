"""Questions about what the store holds: bounds, times, statistics and messages by id."""

import pytest

from harness import Request, Result, wait_until
from harness.clock import now_ms
from harness.fastjson import object_key

TOPIC = "orders"


@pytest.fixture(autouse=True)
def topic(client):
    client.create_topic(TOPIC, queues=2)


def send_apart(client, count):
    """Sends messages with free milliseconds between them, and returns their store times."""
    for _ in range(count):
        client.fill(TOPIC, [b"x"])
        later = now_ms() + 3
        wait_until(lambda later=later: now_ms() >= later)
    return [record.store_timestamp for record in client.pull_all(TOPIC)]


def offset_at(client, time_ms, queue=0, **fields):
    fields |= {"topic": TOPIC, "queueId": queue, "timestamp": time_ms}
    return int(client.call(Request.SEARCH_OFFSET_BY_TIMESTAMP, fields).ok().fields["offset"])


def runtime_info(client):
    return client.call(Request.GET_BROKER_RUNTIME_INFO).ok().json()["table"]


def test_bounds_follow_sends_and_a_missing_queue_is_empty(client):
    client.fill(TOPIC, [b"x"] * 3)
    assert (client.min_offset(TOPIC), client.max_offset(TOPIC)) == (0, 3)
    for topic, queue in ((TOPIC, 1), (TOPIC, 99), ("absent", 0)):
        assert (client.min_offset(topic, queue), client.max_offset(topic, queue)) == (0, 0)


def test_a_time_finds_the_first_message_from_then_on(client):
    first, second, third = send_apart(client, 3)
    times = [0, first, first + 1, second, third, third + 1]
    assert [offset_at(client, at) for at in times] == [0, 0, 1, 1, 2, 3]
    assert offset_at(client, second, queue=1) == 0


def test_the_upper_boundary_is_the_last_message_until_then(client):
    first, second, third = send_apart(client, 3)
    times = [first - 1, first, second - 1, second, third, 2**63 - 1]
    assert [offset_at(client, at, boundaryType="UPPER") for at in times] == [0, 0, 0, 1, 2, 2]


def test_the_earliest_time_is_that_of_the_first_message(client):
    def earliest(queue):
        reply = client.call(Request.GET_EARLIEST_MSG_STORETIME, {"topic": TOPIC, "queueId": queue})
        return int(reply.ok().fields["timestamp"])

    first, _ = send_apart(client, 2)
    assert (earliest(0), earliest(1)) == (first, -1)


@pytest.mark.threaded
def test_topic_statistics_are_keyed_by_queue_objects(broker, client):
    _, last = send_apart(client, 2)
    table = client.call(Request.GET_TOPIC_STATS_INFO, {"topic": TOPIC}).ok().json()["offsetTable"]
    keys = [object_key(brokerName=broker.name, queueId=queue, topic=TOPIC) for queue in (0, 1)]
    assert table == {
        keys[0]: {"minOffset": 0, "maxOffset": 2, "lastUpdateTimestamp": last},
        keys[1]: {"minOffset": 0, "maxOffset": 0, "lastUpdateTimestamp": 0},
    }
    missing = client.call(Request.GET_TOPIC_STATS_INFO, {"topic": "absent"})
    assert missing.code == Result.TOPIC_NOT_EXIST


def view(client, log_offset):
    return client.call(Request.VIEW_MESSAGE_BY_ID, {"topic": TOPIC, "offset": log_offset})


def test_a_message_is_found_by_the_offset_in_its_id(client):
    ids = [client.send(TOPIC, body).ok().fields["msgId"] for body in (b"one", b"two")]
    found = [view(client, int(msg_id[-16:], 16)).ok().records()[0].body for msg_id in ids]
    assert found == [b"one", b"two"]


@pytest.mark.crocket_only
def test_only_the_start_of_a_message_can_be_viewed(client):
    start = int(client.send(TOPIC).ok().fields["msgId"][-16:], 16)
    topic_creation = 0
    for offset in (-1, topic_creation, start + 1, 2**62):
        reply = view(client, offset)
        assert (reply.code, reply.body) == (Result.SYSTEM_ERROR, b"")
        assert str(offset) in reply.remark


@pytest.mark.threaded
@pytest.mark.crocket_only
def test_runtime_info_counts_the_traffic_of_every_loop(broker, client):
    for _ in range(4):
        broker.connect().send_batch(TOPIC, [b"a", b"b"]).ok()
    records = client.pull(TOPIC, maxMsgNums=5).records()
    info = runtime_info(client)
    assert (info["msgPutTotalTodayNow"], info["msgGetTotalTodayNow"]) == ("8", "5")
    for key in ("putTps", "getTransferredTps", "getTransferedTps", "getTotalTps"):
        assert len(info[key].split()) == 3
    assert float(info["putTps"].split()[1]) == pytest.approx(8 / 60, abs=0.01)
    assert int(info["bootTimestamp"]) <= records[0].store_timestamp
    assert 0 < int(info["earliestMessageTimeStamp"]) <= records[0].store_timestamp
    assert int(info["commitLogMaxOffset"]) > records[-1].commit_log_offset
    assert 0 < float(info["commitLogDiskRatio"]) <= 1
