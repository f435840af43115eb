"""Pulls: their outcomes, limits, filters and permissions."""

import os

import pytest

from harness import Request, Result, consumer_data
from harness.client import GROUP

TOPIC = "orders"
KIB = 1024


@pytest.fixture(autouse=True)
def topic(client):
    client.create_topic(TOPIC)


def fill(client, count, body=b"body", tag=None):
    properties = {"TAGS": tag} if tag else {}
    client.fill(TOPIC, [body] * count, properties=properties)


def outcome(reply):
    offsets = (int(reply.fields[key]) for key in ("nextBeginOffset", "minOffset", "maxOffset"))
    assert reply.fields["suggestWhichBrokerId"] == "0"
    return (reply.code, reply.remark, *offsets)


def tags_of(records):
    return [record.properties.get("TAGS") for record in records]


def configure_group(client, **config):
    body = {"groupName": GROUP, **config}
    client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body=body).ok()


def test_each_offset_of_an_empty_queue_has_its_outcome(client):
    assert outcome(client.pull(TOPIC, offset=0)) == (19, "NO_MESSAGE_IN_QUEUE", 0, 0, 0)
    assert outcome(client.pull(TOPIC, offset=7)) == (21, "NO_MESSAGE_IN_QUEUE", 0, 0, 0)


def test_each_offset_of_a_filled_queue_has_its_outcome(client):
    fill(client, 2, tag="a")
    fill(client, 3, tag="b")
    assert outcome(client.pull(TOPIC, offset=1)) == (0, "FOUND", 5, 0, 5)
    assert outcome(client.pull(TOPIC, subscription="a")) == (0, "FOUND", 5, 0, 5)
    assert outcome(client.pull(TOPIC, subscription="c")) == (20, "NO_MATCHED_MESSAGE", 5, 0, 5)
    assert outcome(client.pull(TOPIC, offset=5)) == (19, "OFFSET_OVERFLOW_ONE", 5, 0, 5)
    assert outcome(client.pull(TOPIC, offset=10)) == (21, "OFFSET_OVERFLOW_BADLY", 5, 0, 5)
    assert outcome(client.pull(TOPIC, offset=-1)) == (21, "OFFSET_TOO_SMALL", 0, 0, 5)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("code", [Request.PULL_MESSAGE, Request.LITE_PULL_MESSAGE])
def test_both_pull_requests_work_in_both_encodings(broker, client, code, binary):
    fill(client, 1, b"hello")
    fields = {"consumerGroup": GROUP, "topic": TOPIC, "queueId": 0, "queueOffset": 0}
    fields |= {"maxMsgNums": 1, "sysFlag": 4, "subscription": "*", "subVersion": 0}
    fields |= {"commitOffset": 0, "suspendTimeoutMillis": 0}
    reply = broker.connect(binary=binary).call(code, fields)
    assert [record.body for record in reply.ok().records()] == [b"hello"]


def test_a_reply_is_limited_by_count(client):
    fill(client, 40)
    counts = [len(client.pull(TOPIC, maxMsgNums=asked).records()) for asked in (0, 5, 1000)]
    assert counts == [1, 5, 32]


def test_a_reply_is_limited_by_size_but_never_empty(client):
    fill(client, 3, bytes(100 * KIB))
    fill(client, 2, bytes(300 * KIB))
    replies = [client.pull(TOPIC, offset=offset) for offset in (0, 2, 3)]
    assert [len(reply.records()) for reply in replies] == [2, 1, 1]
    assert [reply.fields["nextBeginOffset"] for reply in replies] == ["2", "3", "4"]


@pytest.mark.broker_settings(maxTransferCountOnMessageInMemory=100)
def test_the_count_limit_can_be_raised(client):
    fill(client, 101)
    assert len(client.pull(TOPIC, maxMsgNums=1000).records()) == 100


def test_a_scan_stops_after_800_entries(client):
    client.send_batch(TOPIC, [(b"x", {"TAGS": "other"})] * 1000).ok()
    fill(client, 1, tag="wanted")
    assert outcome(client.pull(TOPIC, subscription="wanted"))[:3] == (20, "NO_MATCHED_MESSAGE", 800)
    assert tags_of(client.pull(TOPIC, offset=800, subscription="wanted").records()) == ["wanted"]


def test_tags_match_with_javas_hash(client):
    tags = ["payment-completed", "订单", "😀"]
    for tag in [*tags, "other", None]:
        fill(client, 1, tag=tag)
    for tag in tags:
        assert tags_of(client.pull_all(TOPIC, subscription=tag)) == [tag]
    assert tags_of(client.pull_all(TOPIC, subscription=" 😀|| 订单 ||none")) == ["订单", "😀"]
    assert len(client.pull_all(TOPIC, subscription="*")) == 5


@pytest.mark.crocket_only
def test_a_tag_with_the_same_hash_does_not_match(client):
    fill(client, 1, tag="Aa")
    fill(client, 1, tag="BB")
    assert tags_of(client.pull_all(TOPIC, subscription="BB")) == ["BB"]


def test_a_subscription_without_tags_is_refused(client):
    assert client.pull(TOPIC, subscription="||").code == Result.SUBSCRIPTION_PARSE_FAILED


def test_sql_filters_are_off_by_default(client):
    subscription = {"topic": TOPIC, "subString": "a > 1", "expressionType": "SQL92"}
    check = {"clientId": "c", "group": GROUP, "subscriptionData": subscription}
    for reply in (
        client.pull(TOPIC, subscription="a > 1", expressionType="SQL92"),
        client.call(Request.CHECK_CLIENT_CONFIG, body=check),
    ):
        assert reply.code == Result.SYSTEM_ERROR
        assert "SQL92" in reply.remark
    subscription |= {"expressionType": "TAG", "subString": "a"}
    client.call(Request.CHECK_CLIENT_CONFIG, body=check).ok()


def test_the_heartbeats_filter_applies_unless_the_pull_has_one(client):
    fill(client, 1, tag="a")
    fill(client, 1, tag="b")
    assert client.pull(TOPIC, subscription=None).code == Result.SUBSCRIPTION_NOT_EXIST
    data = consumer_data(GROUP, {TOPIC: "b"}, sub_version=5)
    data["subscriptionDataSet"][0] |= {"tagsSet": ["b"], "codeSet": [ord("b")]}
    client.heartbeat("c", [data]).ok()
    assert tags_of(client.pull_all(TOPIC, subscription=None, subVersion=5)) == ["b"]
    assert tags_of(client.pull_all(TOPIC, subscription="a")) == ["a"]
    stale = client.pull(TOPIC, subscription=None, subVersion=6)
    assert stale.code == Result.SUBSCRIPTION_NOT_LATEST


def test_a_pull_commits_the_offset_that_it_carries(client):
    fill(client, 5)
    client.pull(TOPIC, offset=4, commitOffset=3).ok()
    assert client.query_offset(GROUP, TOPIC) == 3
    client.pull(TOPIC, offset=4, commitOffset=4, sysFlag=4).ok()
    assert client.query_offset(GROUP, TOPIC) == 3


def test_a_missing_topic_or_queue_is_named(client):
    missing = client.pull("absent")
    assert missing.code == Result.TOPIC_NOT_EXIST
    assert "absent" in missing.remark
    for queue in (-1, 4):
        reply = client.pull(TOPIC, queue)
        assert reply.code == Result.INVALID_PARAMETER
        assert f"queueId[{queue}]" in reply.remark


@pytest.mark.crocket_only
@pytest.mark.parametrize("field", [{"queueOffset": "x"}, {"topic": None}, {"queueId": 2**40}])
def test_a_bad_field_is_named(client, field):
    fields = {"consumerGroup": GROUP, "topic": TOPIC, "queueId": 0, "queueOffset": 0} | field
    reply = client.call(Request.PULL_MESSAGE, fields | {"maxMsgNums": 1})
    assert reply.code == Result.INVALID_PARAMETER
    assert next(iter(field)) in reply.remark


@pytest.mark.broker_settings(autoCreateSubscriptionGroup=False)
def test_an_unknown_group_is_refused_until_it_is_created(client):
    assert client.pull(TOPIC).code == Result.SUBSCRIPTION_GROUP_NOT_EXIST
    configure_group(client)
    assert client.pull(TOPIC).code == Result.PULL_NOT_FOUND


def forbidden_type(reply):
    assert reply.code == Result.NO_PERMISSION
    return int(reply.fields["forbiddenType"])


@pytest.mark.broker_settings(brokerPermission=2)
def test_a_write_only_broker_refuses_pulls(client):
    assert forbidden_type(client.pull(TOPIC)) == 1


def test_each_prohibition_has_its_type(client):
    configure_group(client, consumeEnable=False)
    assert forbidden_type(client.pull(TOPIC)) == 2

    configure_group(client, consumeBroadcastEnable=False)
    client.create_topic("write-only", perm=2)
    assert forbidden_type(client.pull("write-only")) == 3

    client.heartbeat("c", [consumer_data(GROUP, {TOPIC: "*"}, messageModel="BROADCASTING")]).ok()
    assert forbidden_type(client.pull(TOPIC, subscription=None)) == 4

    configure_group(client)
    fields = {"group": GROUP, "topic": TOPIC, "readable": False}
    client.call(Request.UPDATE_AND_GET_GROUP_FORBIDDEN, fields).ok()
    assert forbidden_type(client.pull(TOPIC, subscription=None)) == 5


@pytest.mark.threaded
@pytest.mark.crocket_only
def test_a_backlog_that_has_left_memory_is_served_whole(broker, client):
    bodies = [os.urandom(8 * KIB) for _ in range(200)]
    for body in bodies:
        client.send(TOPIC, body).ok()
    broker.stop()
    for path in broker.store.rglob("0*"):
        if path.is_file():
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    reader = broker.restart(accessMessageInMemoryMaxRatio=0).connect()
    pulls = [reader.begin_pull(TOPIC, offset=offset) for offset in range(0, 200, 10)]
    firsts = [reader.reply(pull).ok().records()[0].body for pull in pulls]
    assert firsts == bodies[::10]
    assert [record.body for record in reader.pull_all(TOPIC)] == bodies


def test_a_replay_beside_sends_gets_every_message_in_order(broker, client):
    """Far enough behind to be paced, and with entries that are read ahead from a queue's file."""
    bodies = [b"%d" % number for number in range(1500)]
    for body in bodies:
        client.send(TOPIC, body).ok()
    reader = broker.restart().connect()
    offsets = [*range(0, 1400, 25), 3, 250, 0]
    pulls = []
    for offset in offsets:
        pulls.append(reader.begin_pull(TOPIC, offset=offset))
        reader.send(TOPIC, b"live").ok()
    for offset, pull in zip(offsets, pulls, strict=True):
        got = [record.body for record in reader.reply(pull).ok().records()]
        assert got and got == bodies[offset : offset + len(got)]
