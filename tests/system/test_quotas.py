"""Limits on the numbers of topics, queues and groups, and on the rate of sends."""

import json

import pytest

from harness import Request, Result, wait_until
from harness.client import consumer_data
from harness.metrics import metered_broker, scrape

pytestmark = pytest.mark.crocket_only
LONG_DEBT = [b"m"] * 600  # At one message a second, this outlasts any test.


def topics_of(client):
    return client.call(Request.GET_ALL_TOPIC_CONFIG).ok().json()["topicConfigTable"]


def groups_of(client):
    return (
        client.call(Request.GET_ALL_SUBSCRIPTIONGROUP_CONFIG).ok().json()["subscriptionGroupTable"]
    )


def set_topic(client, topic, queues=1):
    fields = {"topic": topic, "readQueueNums": queues, "writeQueueNums": queues, "perm": 6}
    return client.call(Request.UPDATE_AND_CREATE_TOPIC, fields)


def set_topics(client, *pairs):
    configs = [{"topicName": t, "readQueueNums": n, "writeQueueNums": n} for t, n in pairs]
    return client.call(Request.UPDATE_AND_CREATE_TOPIC_LIST, body={"topicConfigList": configs})


def set_group(client, group):
    return client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body={"groupName": group})


def assert_refused(reply, setting, code=Result.SYSTEM_ERROR):
    assert (reply.code, setting in reply.remark) == (code, True), reply.remark


def test_no_way_of_creating_a_topic_passes_the_limit(broker, client):
    client = broker.restart(maxTopicCount=len(topics_of(client)) + 1).connect()
    assert_refused(set_topics(client, ("a", 1), ("b", 1)), "maxTopicCount")
    client.send("last").ok()
    before = topics_of(client)
    assert_refused(set_topic(client, "a"), "maxTopicCount")
    for topic in ("a", "%DLQ%a", "%RETRY%g+made-up", "%RETRY%" + "g" * 200):
        assert_refused(client.send(topic), "maxTopicCount")
    client.heartbeat("member", [consumer_data("g", {"last": "*"})]).ok()
    assert client.consumer_ids("g") == ["member"]
    assert topics_of(client) == before
    set_topic(client, "last", 8).ok()
    client.call(Request.DELETE_TOPIC_IN_BROKER, {"topic": "last"}).ok()
    set_topic(client, "a").ok()


def test_queues_are_counted_over_all_topics_through_changes_and_restarts(broker, client):
    set_topic(client, "a", 2).ok()
    held = sum(config["writeQueueNums"] for config in topics_of(client).values())
    client = broker.restart(maxQueueCount=held + 3).connect()
    assert_refused(set_topic(client, "a", 6), "maxQueueCount")
    assert_refused(client.send("b", defaultTopicQueueNums=4), "maxQueueCount")
    assert_refused(set_topics(client, ("b", 2), ("c", 2)), "maxQueueCount")
    assert_refused(set_topics(client, *[("a", 1)] * 9, ("b", 9)), "maxQueueCount")
    set_topic(client, "a", 5).ok()
    assert_refused(set_topic(client, "b"), "maxQueueCount")
    set_topic(client, "a", 4).ok()
    set_topic(client, "b").ok()
    client.call(Request.DELETE_TOPIC_IN_BROKER, {"topic": "a"}).ok()
    client.send("c", defaultTopicQueueNums=4).ok()


def test_no_way_of_creating_a_group_passes_the_limit(broker, client):
    client = broker.restart(maxGroupCount=len(groups_of(client)) + 1).connect()
    client.send("t").ok()
    set_group(client, "last").ok()
    before = groups_of(client)
    assert_refused(set_group(client, "g"), "maxGroupCount")
    listed = {"groupConfigList": [{"groupName": "g"}]}
    reply = client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP_LIST, body=listed)
    assert_refused(reply, "maxGroupCount")
    for reply in (
        client.pull("t", group="g"),
        client.send("%RETRY%g"),
        client.call(Request.GET_SUBSCRIPTIONGROUP_CONFIG, {"group": "g"}),
    ):
        assert_refused(reply, "maxGroupCount", Result.SUBSCRIPTION_GROUP_NOT_EXIST)
    client.heartbeat("member", [consumer_data(g, {"t": "*"}) for g in ("g", "last")]).ok()
    assert (client.consumer_ids("g"), client.consumer_ids("last")) == ([], ["member"])
    assert groups_of(client) == before


def test_offsets_are_kept_only_for_queues_that_exist(client):
    set_group(client, "g").ok()
    client.send("t", queue=3).ok()
    set_topic(client, "t", 1).ok()
    client.commit_offset("g", "t", 3, 1)
    fields = {"consumerGroup": "g", "topic": "t", "queueId": 65535, "commitOffset": 1}
    reply = client.call(Request.UPDATE_CONSUMER_OFFSET, fields)
    assert_refused(reply, "queueId 65535", Result.INVALID_PARAMETER)


@pytest.mark.broker_settings(messageDelayLevel="1s")
def test_a_store_over_every_limit_opens_and_its_failed_messages_have_a_place(broker, client):
    client.send("t", b"paid").ok()
    for group in ("back", "resent"):
        set_group(client, group).ok()
    client = broker.restart(maxTopicCount=1, maxQueueCount=1, maxGroupCount=1).connect()
    set_topic(client, "t", 2).ok()
    set_group(client, "back").ok()
    [record] = client.pull_all("t", group="back")
    for level in (1, -1):
        fields = {"offset": record.commit_log_offset, "group": "back", "delayLevel": level}
        client.call(Request.CONSUMER_SEND_MSG_BACK, fields).ok()
    client.send("%RETRY%resent", b"paid", reconsumeTimes=99).ok()
    for topic in ("%DLQ%back", "%DLQ%resent", "%RETRY%back"):
        [copy] = wait_until(lambda topic=topic: client.pull_all(topic, group="back"))
        assert copy.body == b"paid"


def test_files_that_list_more_than_the_limits_are_imported(cluster):
    broker = cluster.broker(start=False, maxTopicCount=1, maxQueueCount=1, maxGroupCount=1)
    config = broker.store / "config"
    config.mkdir(parents=True)
    topics = {name: {"topicName": name, "readQueueNums": 4, "writeQueueNums": 4} for name in "ab"}
    groups = {name: {"groupName": name} for name in "gh"}
    (config / "topics.json").write_text(json.dumps({"topicConfigTable": topics}))
    (config / "subscriptionGroup.json").write_text(json.dumps({"subscriptionGroupTable": groups}))
    client = broker.start().connect()
    assert topics.keys() <= topics_of(client).keys()
    assert groups.keys() <= groups_of(client).keys()


def test_a_topic_over_its_rate_is_refused_and_others_are_not(cluster):
    broker = metered_broker(cluster, maxTopicSendRate=1)
    client = broker.connect()
    client.send_batch("busy", LONG_DEBT).ok()
    for reply in (
        broker.connect().send("busy"),
        client.send("busy", properties={"DELAY": "1"}),
        client.send_batch("busy", [b"a", b"b"]),
    ):
        assert_refused(reply, "maxTopicSendRate", Result.FLOW_CONTROL)
    client.send("quiet").ok()
    assert client.max_offset("busy") == len(LONG_DEBT)
    assert scrape(broker).value("crocket_throttled_messages_total", topic="busy") == 4
