"""The configs of consumer groups."""

import pytest

from harness import Request, Result, consumer_data

DEFAULTS = {
    "consumeEnable": True,
    "consumeFromMinEnable": True,
    "consumeBroadcastEnable": True,
    "consumeMessageOrderly": False,
    "notifyConsumerIdsChangedEnable": True,
    "retryQueueNums": 1,
    "retryMaxTimes": 16,
    "brokerId": 0,
    "whichBrokerWhenConsumeSlowly": 1,
    "consumeTimeoutMinute": 15,
}


def listing(client):
    return client.call(Request.GET_ALL_SUBSCRIPTIONGROUP_CONFIG).ok().json()


def groups(client):
    return listing(client)["subscriptionGroupTable"]


def update(client, group="billing", **config):
    body = {"groupName": group} | config
    return client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body=body)


def delete(client, group, **fields):
    client.call(Request.DELETE_SUBSCRIPTIONGROUP, {"groupName": group} | fields).ok()


def may_read(client, group, topic, readable=None):
    fields = {"group": group, "topic": topic, "readable": readable}
    return client.call(Request.UPDATE_AND_GET_GROUP_FORBIDDEN, fields).ok().json()["readable"]


@pytest.mark.parametrize("flush", ["ASYNC_FLUSH", "SYNC_FLUSH"])
def test_a_group_is_created_on_first_use_with_the_defaults(cluster, namesrv, flush):
    client = cluster.broker(namesrv, flushDiskType=flush).connect()
    config = client.call(Request.GET_SUBSCRIPTIONGROUP_CONFIG, {"group": "new"}).ok().json()
    assert (DEFAULTS | {"groupName": "new"}).items() <= config.items()


def test_a_heartbeat_creates_the_group_and_routes_its_retry_topic(namesrv, broker, client):
    update(client, "wide", retryQueueNums=3).ok()
    consumers = [consumer_data(group, {"orders": "*"}) for group in ("new", "wide")]
    client.heartbeat("client", consumers).ok()
    assert DEFAULTS.items() <= groups(client)["new"].items()
    for group, queues in (("new", 1), ("wide", 3)):
        broker.wait_routable(f"%RETRY%{group}")
        assert namesrv.route(f"%RETRY%{group}")["queueDatas"][0]["readQueueNums"] == queues


@pytest.mark.broker_settings(autoCreateSubscriptionGroup=False)
def test_only_known_and_system_groups_consume_while_auto_create_is_off(client):
    client.create_topic("orders")
    client.send("orders").ok()
    assert client.pull("orders", group="stray").code == Result.SUBSCRIPTION_GROUP_NOT_EXIST
    assert "stray" not in groups(client)
    update(client).ok()
    for group in ("billing", "TOOLS_CONSUMER", "CID_RMQ_SYS_MINE"):
        client.pull("orders", group=group).ok()


def test_an_update_replaces_the_config_but_edits_the_attributes(client):
    policy = {"type": "CUSTOMIZED", "customizedRetryPolicy": {"next": [1000, 5000]}}
    attributes = {"+priority.factor": "50"}
    update(client, retryMaxTimes=3, groupRetryPolicy=policy, attributes=attributes).ok()
    assert groups(client)["billing"]["groupRetryPolicy"] == policy
    update(client, consumeEnable=False).ok()
    config = groups(client)["billing"]
    assert (DEFAULTS | {"consumeEnable": False}).items() <= config.items()
    assert config["attributes"] == {"priority.factor": "50"}


@pytest.mark.crocket_only
def test_a_bad_update_names_its_cause_and_changes_nothing(client):
    before = listing(client)
    for config, cause in [
        ({"group": "a b"}, "a b"),
        ({"group": None}, "group"),
        ({"retryQueueNums": -1}, "retryQueueNums"),
        ({"consumeEnable": "perhaps"}, "consumeEnable"),
        ({"groupRetryPolicy": 7}, "groupRetryPolicy"),
        ({"attributes": {"+priority.factor": "101"}}, "0..100"),
        ({"attributes": {"+lite.bind.topic": "t"}}, "not supported"),
        ({"note": "x" * 70_000}, "65536"),
    ]:
        reply = update(client, **config)
        assert (reply.code != Result.SUCCESS, cause in reply.remark) == (True, True), reply
    reply = client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body=b'{"groupName":')
    assert reply.code == Result.INVALID_PARAMETER
    assert listing(client) == before


def test_a_list_of_groups_is_applied_whole_or_not_at_all(client):
    def update_list(*names):
        body = {"groupConfigList": [{"groupName": name} for name in names]}
        return client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP_LIST, body=body)

    assert update_list("one", "t w o").code == Result.INVALID_PARAMETER
    assert "one" not in groups(client)
    update_list("one", "two").ok()
    assert {"one", "two"} <= set(groups(client))


def test_deleting_a_group_keeps_its_offsets_unless_asked(client):
    client.create_topic("orders")
    client.send("orders").ok()
    for group, clean, expected in (("kept", False, 1), ("cleaned", True, None)):
        update(client, group).ok()
        client.commit_offset(group, "orders", 0, 1)
        delete(client, group, cleanOffset=clean)
        assert group not in groups(client)
        assert client.query_offset(group, "orders", setZeroIfNotFound=False) == expected


@pytest.mark.crocket_only
def test_deleting_a_built_in_group_restores_its_defaults(client):
    update(client, "TOOLS_CONSUMER", consumeEnable=False).ok()
    delete(client, "TOOLS_CONSUMER")
    assert DEFAULTS.items() <= groups(client)["TOOLS_CONSUMER"].items()


@pytest.mark.crocket_only
def test_a_group_can_be_forbidden_single_topics(client):
    for topic in ("orders", "refunds"):
        client.send(topic).ok()
        for group in ("a", "a2"):
            assert not may_read(client, group, topic, readable=False)
    assert may_read(client, "a", "refunds", readable=True)
    assert client.pull("orders", group="a").code == Result.NO_PERMISSION
    client.pull("refunds", group="a").ok()
    table = {"a": {"orders": 4}, "a2": {"orders": 4, "refunds": 4}}
    assert listing(client)["forbiddenTable"] == table
    delete(client, "a")
    assert listing(client)["forbiddenTable"] == {"a2": table["a2"]}


@pytest.mark.crocket_only
@pytest.mark.parametrize("flush", ["ASYNC_FLUSH", "SYNC_FLUSH"])
@pytest.mark.threaded
def test_acknowledged_changes_to_groups_survive_a_kill(cluster, namesrv, flush):
    broker = cluster.broker(namesrv, flushDiskType=flush)
    client = broker.connect()
    client.send("orders").ok()
    update(client, retryMaxTimes=3, fromALaterVersion={"a": [1]}).ok()
    may_read(client, "billing", "orders", readable=False)
    update(client, "deleted").ok()
    client.commit_offset("deleted", "orders", 0, 1)
    delete(client, "deleted", cleanOffset=True)
    before = groups(client)
    assert before["billing"]["fromALaterVersion"] == {"a": [1]}
    broker.kill()
    client = broker.start().connect()
    assert groups(client) == before
    assert not may_read(client, "billing", "orders")
    assert client.query_offset("deleted", "orders", setZeroIfNotFound=False) is None
