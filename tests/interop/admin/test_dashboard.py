"""The calls of rocketmq-dashboard, made as it makes them: by DefaultMQAdminExt, to the VIP port."""

import pytest

from harness import wait_until
from interop.actors import bodies_of, unique
from interop.admin.scenes import CLUSTER, groups_of, now_ms, topics_of
from interop.admin.tools import NEW, on_worker_of
from interop.driver import ClientError

pytestmark = on_worker_of(NEW)
TIMEOUT_MS = 30_000


class AdminExt:
    """`admin.method(values)` calls the Java method, with objects as dictionaries."""

    def __init__(self, actor):
        self.actor = actor

    def __getattr__(self, method):
        return lambda *values: self.actor.call("invoke", method=method, values=values)


@pytest.fixture
def stock(library):
    return library(NEW)


@pytest.fixture
def admin(stock):
    return AdminExt(stock.start("admin", vip=True))


def test_calls_go_to_the_vip_port(admin, broker, cluster):
    # Only the port two below this address has a listener.
    relay = cluster.relay(int(broker.vip_address.rpartition(":")[2]))
    host, _, port = relay.address.rpartition(":")
    assert admin.fetchBrokerRuntimeStats(f"{host}:{int(port) + 2}")["table"]["bootTimestamp"]


def test_the_cluster_page(admin, broker, client, topic):
    cluster = admin.examineBrokerClusterInfo()
    assert cluster["clusterAddrTable"] == {CLUSTER: [broker.name]}
    assert cluster["brokerAddrTable"][broker.name]["brokerAddrs"] == {"0": broker.address}
    assert admin.getBrokerConfig(broker.address)["listenPort"] == str(broker.port)

    before = admin.fetchBrokerRuntimeStats(broker.address)["table"]
    client.fill(topic, [b"one"])
    client.pull_all(topic)
    after = admin.fetchBrokerRuntimeStats(broker.address)["table"]
    assert int(after["msgPutTotalTodayNow"]) == int(before["msgPutTotalTodayNow"]) + 1
    assert int(after["msgGetTotalTodayNow"]) > int(before["msgGetTotalTodayNow"])
    for day in ("TodayMorning", "YesterdayMorning"):
        assert int(after[f"msgPutTotal{day}"]) <= int(after["msgPutTotalTodayNow"])
        assert int(after[f"msgGetTotal{day}"]) <= int(after["msgGetTotalTodayNow"])


@pytest.mark.crocket_only  # Apache has figures only after its next sample.
def test_the_charts(admin, broker, client, backlog):
    topic, group = backlog.topic, backlog.group
    client.pull_all(topic, group=group)
    for name, key, count in ("TOPIC_PUT_NUMS", topic, 6), ("GROUP_GET_NUMS", f"{topic}@{group}", 5):
        figures = admin.viewBrokerStatsData(broker.address, name, key)
        assert figures["statsDay"]["sum"] == count
        assert figures["statsMinute"]["tps"] > 0
    # The dashboard averages the three figures of this line.
    rates = admin.fetchBrokerRuntimeStats(broker.address)["table"]["getTotalTps"].split()
    assert [float(rate) >= 0 for rate in rates] == [True] * 3


def test_the_topic_pages(admin, namesrv, broker, client):
    topic = unique("topic")
    config = {"topicName": topic, "readQueueNums": 2, "writeQueueNums": 2, "perm": 6}
    kind = {"attributes": {"+message.type": "FIFO"}}
    admin.createAndUpdateTopicConfig(broker.address, config | kind)
    broker.wait_routable(topic)
    assert config.items() <= admin.examineTopicConfig(broker.address, topic).items()
    listed = admin.getAllTopicConfig(broker.address, TIMEOUT_MS)["topicConfigTable"][topic]
    assert listed["attributes"] == {"message.type": "FIFO"}
    assert topic in admin.fetchAllTopicList()["topicList"]
    assert admin.getTopicClusterList(topic) == [CLUSTER]
    assert admin.examineTopicRouteInfo(topic)["queueDatas"][0]["readQueueNums"] == 2

    client.fill(topic, [b"one", b"two"], 1)
    queue = admin.examineTopicStats(topic)["offsetTable"][f"{topic}/{broker.name}/1"]
    assert (queue["minOffset"], queue["maxOffset"]) == (0, 2)
    assert queue["lastUpdateTimestamp"] == client.pull_all(topic, 1)[1].store_timestamp

    admin.deleteTopicInBroker([broker.address], topic)
    admin.deleteTopicInNameServer([namesrv.address], topic)
    assert topic not in topics_of(client)
    wait_until(lambda: not namesrv.route(topic))


def test_the_group_pages(admin, broker, client, backlog):
    topic, group = backlog.topic, backlog.group
    config = {"groupName": group, "retryMaxTimes": 3, "consumeMessageOrderly": True}
    admin.createAndUpdateSubscriptionGroupConfig(broker.address, config)
    assert config.items() <= admin.examineSubscriptionGroupConfig(broker.address, group).items()
    listed = admin.getAllSubscriptionGroup(broker.address, TIMEOUT_MS)["subscriptionGroupTable"]
    assert config.items() <= listed[group].items()
    assert admin.queryTopicConsumeByWho(topic)["groupList"] == [group]

    for stats in (
        admin.examineConsumeStats(group),
        admin.examineConsumeStats(group, topic),
        admin.examineConsumeStats(broker.address, group, topic, TIMEOUT_MS),
    ):
        queue = stats["offsetTable"][f"{topic}/{broker.name}/0"]
        assert (queue["brokerOffset"], queue["consumerOffset"]) == (5, 2)
    with pytest.raises(ClientError, match="CODE: 206"):
        admin.examineConsumerConnectionInfo(group)

    admin.deleteSubscriptionGroup(broker.address, group, True)
    assert group not in groups_of(client)
    assert admin.queryTopicConsumeByWho(topic)["groupList"] == []


def test_offset_resets(admin, broker, client, backlog):
    topic, group = backlog.topic, backlog.group
    rolled = admin.resetOffsetByTimestampOld(group, topic, 1, True)
    moves = sorted((row["queueId"], row["consumerOffset"], row["rollbackOffset"]) for row in rolled)
    assert moves == [(0, 2, 0), (1, 1, 0)]
    wait_until(lambda: client.query_offset(group, topic) == 0)
    skipped = admin.resetOffsetByTimestamp(topic, group, -1, True)
    assert skipped == {f"{topic}/{broker.name}/0": 5, f"{topic}/{broker.name}/1": 1}
    assert client.query_offset(group, topic) == 5


def test_the_message_pages(admin, broker, backlog):
    topic, message = backlog.topic, backlog.messages[3]
    for message_id in (message.offset_id, message.unique_id):
        assert admin.viewMessage(topic, message_id)["body"] == message.body
    by_key = admin.queryMessage(topic, message.key, 64, 0, now_ms() + 1)
    assert bodies_of(by_key["messageList"]) == [message.body]
    queue = {"topic": topic, "brokerName": broker.name, "queueId": 0}
    assert [admin.searchOffset(queue, time) for time in (0, now_ms() + 1000)] == [0, 5]


def test_the_pages_about_live_clients(admin, broker, client, live):
    topic, group, offset_id = live.topic, live.consumer.group, live.sent["offsetId"]
    for members in (
        admin.examineConsumerConnectionInfo(group),
        admin.examineConsumerConnectionInfo(group, broker.address),
    ):
        assert [member["clientId"] for member in members["connectionSet"]] == [live.client_id]
        assert members["subscriptionTable"][topic]["subString"] == "paid"
    [producer] = admin.examineProducerConnectionInfo(live.producer.group, topic)["connectionSet"]
    assert live.producer.name in producer["clientId"]
    running = admin.getConsumerRunningInfo(group, live.client_id, False)
    assert f"{topic}/{broker.name}/0" in running["mqTable"]

    client.commit_offset(group, topic, 0, 1)
    [track] = admin.actor.call("track", topic=topic, id=offset_id)
    assert (track["consumerGroup"], track["trackType"]) == (group, "CONSUMED")
    result = admin.consumeMessageDirectly(group, live.client_id, topic, offset_id)
    assert result["consumeResult"] == "CR_SUCCESS"
    wait_until(lambda: live.consumer.bodies() == ["hello", "hello"])


@pytest.mark.crocket_only
def test_the_access_control_pages_are_told_that_it_is_off(admin, broker):
    user, acl = {"username": "ann", "password": "secret"}, {"subject": "User:ann"}
    for method, *values in (
        ("listUser", ""),
        ("getUser", "ann"),
        ("createUser", user),
        ("updateUser", user),
        ("deleteUser", "ann"),
        ("listAcl", "", ""),
        ("createAcl", acl),
        ("updateAcl", acl),
        ("deleteAcl", "User:ann", ""),
    ):
        with pytest.raises(ClientError, match=r"ACL 2\.0 is off"):
            getattr(admin, method)(broker.address, *values)
