"""Consumer offsets: commits, a new group's start, deletion, durability and reports."""

import pytest

from harness import Request, Result, consumer_data, wait_until
from harness.fastjson import object_key


def fill(client, count, topic="t", queues=2):
    client.create_topic(topic, queues)
    for reply in client.pipeline([client.send_frame(topic) for _ in range(count)]):
        reply.ok()


def create_group(client, group="g"):
    client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body={"groupName": group}).ok()


def stored(client, group="g", topic="t", queue=0):
    return client.query_offset(group, topic, queue, setZeroIfNotFound=False)


def commit(client, **overrides):
    fields = {"consumerGroup": "g", "topic": "t", "queueId": 0, "commitOffset": 1} | overrides
    return client.call(Request.UPDATE_CONSUMER_OFFSET, fields)


def all_offsets(client):
    table = client.call(Request.GET_ALL_CONSUMER_OFFSET).ok().json()["offsetTable"]
    return {key: {int(queue): at for queue, at in row.items()} for key, row in table.items()}


def log_head(broker):
    """The start of the CommitLog, which is more than these tests write."""
    with (broker.store / "commitlog" / ("0" * 20)).open("rb") as segment:
        return segment.read(256 * 1024)


def wait_saved(broker, offset, queue=0):
    pair = queue.to_bytes(2) + offset.to_bytes(8)

    def saved():
        _, key, rest = log_head(broker).rpartition(b"t@g")
        return key and pair in rest  # A message's own queue offset looks the same.

    wait_until(saved, what="the offset's record")


@pytest.fixture
def filled(client):
    """A connection to a broker with group g, and ten messages in queue 0 of topic t."""
    create_group(client)
    fill(client, 10)
    wait_until(lambda: client.max_offset("t") == 10)
    return client


def test_commits_and_pulls_move_the_offset_either_way(filled):
    filled.commit_offset("g", "t", 0, 7)
    assert (stored(filled), stored(filled, queue=1), stored(filled, "other")) == (7, None, None)
    filled.commit_offset("g", "t", 0, 3)
    assert stored(filled) == 3
    filled.pull("t", offset=5, group="g", commitOffset=5).ok()
    wait_until(lambda: stored(filled) == 5)
    assert all_offsets(filled)["t@g"] == {0: 5}


def test_a_new_group_starts_a_young_queue_at_zero_unless_it_declines(filled):
    assert filled.query_offset("new", "t") == 0
    assert filled.query_offset("new", "t", setZeroIfNotFound=True) == 0
    assert filled.query_offset("new", "t", setZeroIfNotFound=False) is None
    assert filled.query_offset("new", "missing") is None


@pytest.mark.crocket_only
@pytest.mark.broker_settings(accessMessageInMemoryMaxRatio=0)
def test_a_new_group_does_not_replay_an_old_queue_nor_miss_an_empty_ones_first_message(filled):
    assert filled.query_offset("new", "t", 0) is None
    assert filled.query_offset("new", "t", 1) == 0


def test_a_consumer_that_starts_before_its_topic_gets_the_first_message(client):
    client.heartbeat("a", [consumer_data("g", {"later": "*"})]).ok()
    client.send("later", b"first").ok()
    wait_until(lambda: client.max_offset("later") == 1)
    assert client.query_offset("g", "later") == 0
    [record] = client.pull_all("later", group="g", subscription=None)
    assert record.body == b"first"


def test_a_commit_needs_its_group_and_topic(filled):
    assert commit(filled, consumerGroup="missing").code == Result.SUBSCRIPTION_GROUP_NOT_EXIST
    assert commit(filled, topic="missing").code == Result.TOPIC_NOT_EXIST


@pytest.mark.crocket_only
def test_a_bad_commit_names_its_field_and_changes_nothing(filled):
    commit(filled, commitOffset=4).ok()
    for field, value in [("commitOffset", -1), ("commitOffset", "x"), ("queueId", 65536)]:
        reply = commit(filled, **{field: value})
        assert reply.code == Result.INVALID_PARAMETER
        assert field in reply.remark
    assert all_offsets(filled) == {"t@g": {0: 4}}


@pytest.mark.broker_settings(flushDiskType="SYNC_FLUSH")
def test_a_commit_right_behind_the_groups_first_heartbeat_counts(client):
    fill(client, 1)
    client.heartbeat("a", [consumer_data("g", {"t": "*"})]).ok()
    commit(client).ok()
    assert stored(client) == 1


@pytest.mark.broker_settings(flushDiskType="SYNC_FLUSH")
@pytest.mark.threaded
def test_a_commit_right_behind_the_groups_first_pull_counts(client):
    fill(client, 1)
    groups = [f"g{number}" for number in range(20)]
    for group in groups:
        place = {"consumerGroup": group, "topic": "t", "queueId": 0}
        pull = client.pull_frame("t", group=group)
        update = client.frame(Request.UPDATE_CONSUMER_OFFSET, place | {"commitOffset": 1})
        for reply in client.pipeline([pull, update]):
            reply.ok()
    assert all_offsets(client) == {f"t@{group}": {0: 1} for group in groups}


def test_consume_stats_give_each_queues_progress(broker, filled):
    fill(filled, 1, "given-up")
    filled.commit_offset("g", "given-up", 0, 1)
    filled.commit_offset("g", "t", 0, 4)
    filled.heartbeat("a", [consumer_data("g", {"t": "*"})]).ok()
    table = (
        filled.call(Request.GET_CONSUME_STATS, {"consumerGroup": "g"}).ok().json()["offsetTable"]
    )
    first, second = (object_key(brokerName=broker.name, queueId=q, topic="t") for q in (0, 1))
    assert set(table) == {first, second}
    assert (table[first]["brokerOffset"], table[first]["consumerOffset"]) == (10, 4)
    assert table[first]["lastTimestamp"] == filled.pull_all("t")[3].store_timestamp
    assert set(table[second].values()) == {0}


@pytest.mark.crocket_only
def test_a_clean_stop_saves_the_latest_commit(broker, filled):
    filled.commit_offset("g", "t", 0, 1)
    wait_saved(broker, 1)
    filled.commit_offset("g", "t", 0, 9)
    assert stored(broker.restart().connect()) == 9


@pytest.mark.crocket_only
def test_offsets_are_saved_unasked_and_survive_a_kill(broker, filled):
    for offset in (3, 8):
        filled.commit_offset("g", "t", 0, offset)
        wait_saved(broker, offset)
    broker.kill()
    assert stored(broker.start().connect()) == 8


@pytest.mark.crocket_only
def test_unchanged_offsets_append_nothing(broker, filled):
    filled.commit_offset("g", "t", 0, 3)
    client = broker.restart().connect()
    before = log_head(broker)
    client.commit_offset("g", "t", 0, 3)
    broker.stop()
    assert log_head(broker) == before


@pytest.mark.crocket_only
def test_an_offset_past_the_end_is_lowered_for_good_at_start(broker, filled):
    filled.commit_offset("g", "t", 0, 15)
    client = broker.restart().connect()
    assert stored(client) == 10
    assert "lowered to 10" in broker.log()
    fill(client, 20)
    broker.kill()
    assert stored(broker.start().connect()) == 10


@pytest.mark.crocket_only
@pytest.mark.parametrize("flush", ["ASYNC_FLUSH", "SYNC_FLUSH"])
def test_a_recreated_topic_inherits_no_offsets(cluster, flush):
    broker = cluster.broker(flushDiskType=flush)
    client = broker.connect()
    create_group(client)
    fill(client, 10)
    client.commit_offset("g", "t", 0, 4)
    wait_saved(broker, 4)
    client.call(Request.DELETE_TOPIC_IN_BROKER, {"topic": "t"}).ok()
    fill(client, 5)
    assert stored(client) is None
    broker.kill()
    assert all_offsets(broker.start().connect()) == {}


@pytest.mark.crocket_only
def test_deleting_a_group_removes_its_offsets_only_when_asked(broker, filled):
    create_group(filled, "kept")
    for group in ("g", "kept"):
        filled.commit_offset(group, "t", 0, 4)
    wait_saved(broker, 4)
    for group, clean in (("kept", False), ("g", True)):
        fields = {"groupName": group, "cleanOffset": clean}
        filled.call(Request.DELETE_SUBSCRIPTIONGROUP, fields).ok()
    broker.kill()
    assert all_offsets(broker.start().connect()) == {"t@kept": {0: 4}}


@pytest.mark.threaded
@pytest.mark.crocket_only
@pytest.mark.broker_settings(flushConsumerOffsetInterval=1)
def test_commits_from_many_connections_all_last(broker, client):
    queues, last = range(8), 100
    create_group(client)
    client.create_topic("t", len(queues))
    members = [broker.connect() for _ in queues]
    for queue in queues:
        client.send_batch("t", [b"body"] * last, queue=queue).ok()
    for offset in range(1, last + 1):
        for queue, member in enumerate(members):
            fields = {"consumerGroup": "g", "topic": "t", "queueId": queue, "commitOffset": offset}
            member.oneway(Request.UPDATE_CONSUMER_OFFSET, fields)
    expected = {"t@g": dict.fromkeys(queues, last)}
    wait_until(lambda: all_offsets(client) == expected)
    assert all_offsets(broker.restart().connect()) == expected


@pytest.mark.broker_settings(validateSystemTopicWhenUpdateTopic=False)
def test_updating_a_built_in_topic_keeps_its_offsets(filled):
    filled.commit_offset("g", "BenchmarkTest", 0, 7)
    filled.create_topic("BenchmarkTest", 8)
    assert stored(filled, topic="BenchmarkTest") == 7
