"""Creating, changing, listing and deleting topics."""

import pytest

from harness import Request, Result

FLUSH_MODES = ["ASYNC_FLUSH", "SYNC_FLUSH"]
INHERIT, WRITE, READ = 1, 2, 4


def config_of(client, topic):
    reply = client.call(Request.GET_TOPIC_CONFIG, {"topic": topic})
    return None if reply.code == Result.TOPIC_NOT_EXIST else reply.ok().json()


def listing(client):
    return client.call(Request.GET_ALL_TOPIC_CONFIG).ok().json()


def update(client, topic="orders", **fields):
    defaults = {"readQueueNums": 4, "writeQueueNums": 4, "perm": 6, "topicFilterType": "SINGLE_TAG"}
    return client.call(Request.UPDATE_AND_CREATE_TOPIC, {"topic": topic} | defaults | fields)


def update_list(client, *configs):
    return client.call(Request.UPDATE_AND_CREATE_TOPIC_LIST, body={"topicConfigList": configs})


def delete(client, topic):
    return client.call(Request.DELETE_TOPIC_IN_BROKER, {"topic": topic})


def test_built_in_topics_are_routable_and_listed_as_system_topics(namesrv, client):
    expected = {
        "TBW102": (8, 7),
        "DefaultCluster": (16, 7),
        "broker-a": (1, 7),
        "DefaultCluster_REPLY_TOPIC": (1, 6),
        "SCHEDULE_TOPIC_XXXX": (18, 6),
    }
    for topic, queues_and_perm in expected.items():
        [queues] = namesrv.route(topic)["queueDatas"]
        assert (queues["writeQueueNums"], queues["perm"]) == queues_and_perm
    system = client.call(Request.GET_SYSTEM_TOPIC_LIST_FROM_BROKER).ok().json()["topicList"]
    assert set(expected) <= set(system)


def test_an_update_replaces_the_config_and_is_routed_before_the_reply(namesrv, client):
    update(client).ok()
    fields = {"readQueueNums": 8, "writeQueueNums": 2, "perm": READ, "topicSysFlag": 1}
    update(client, order=True, **fields).ok()
    assert fields.items() <= namesrv.route("orders")["queueDatas"][0].items()
    config = config_of(client, "orders")
    assert (fields | {"topicName": "orders", "order": True}).items() <= config.items()
    assert listing(client)["topicConfigTable"]["orders"].items() <= config.items()


@pytest.mark.crocket_only
def test_a_bad_update_names_its_cause_and_changes_nothing(client):
    before = listing(client)
    for fields, cause in [
        ({"topic": "a/b"}, "a/b"),
        ({"topic": "crocket.meta"}, "crocket.meta"),
        ({"topic": "t" * 128}, "127"),
        ({"topic": "TBW102"}, "system topic"),
        ({"topic": "rmq_sys_mine"}, "system topic"),
        ({"readQueueNums": -1}, "readQueueNums"),
        ({"writeQueueNums": 65537}, "writeQueueNums"),
        ({"perm": 16}, "perm"),
        ({"perm": None}, "perm"),
        ({"topicFilterType": "ANY"}, "topicFilterType"),
    ]:
        reply = update(client, **fields)
        assert (reply.code, cause in reply.remark) == (Result.INVALID_PARAMETER, True), reply
    assert listing(client) == before


def test_attributes_are_edited_and_not_replaced(client):
    update(client, attributes="+message.type=FIFO,+reserve.time=24").ok()
    update(client, writeQueueNums=2).ok()
    assert config_of(client, "orders")["attributes"]["message.type"] == "FIFO"
    update(client, attributes="-reserve.time,+message.type=DELAY").ok()
    for edit in ("+message.type=fifo", "+colour=red", "-reserve.time", "message.type=FIFO"):
        assert update(client, attributes=edit).code == Result.SYSTEM_ERROR, edit
    assert config_of(client, "orders")["attributes"] == {"message.type": "DELAY"}


@pytest.mark.crocket_only
def test_kinds_of_topic_that_are_not_served_are_refused(client):
    for edit in ("+queue.type=BatchCQ", "+cleanup.policy=COMPACTION", "+message.type=LITE"):
        reply = update(client, attributes=edit)
        assert f"{edit[1:]} is not supported" in reply.remark
        assert reply.code == Result.REQUEST_CODE_NOT_SUPPORTED
    assert config_of(client, "orders") is None


def test_the_mixed_message_type_needs_its_setting(broker, client):
    assert update(client, attributes="+message.type=MIXED").code == Result.INVALID_PARAMETER
    broker.restart(enableMixedMessageType=True)
    update(broker.connect(), attributes="+message.type=MIXED").ok()


def test_a_list_of_topics_is_applied_whole_or_not_at_all(client):
    good = {"topicName": "good", "writeQueueNums": 2, "attributes": {"+message.type": "FIFO"}}
    assert update_list(client, good, {"topicName": "b a d"}).code == Result.INVALID_PARAMETER
    assert config_of(client, "good") is None
    update_list(client, good, {"topicName": "plain"}).ok()
    assert config_of(client, "good")["attributes"] == {"message.type": "FIFO"}
    assert config_of(client, "plain")["readQueueNums"] == 16


def test_a_send_creates_its_topic_from_the_template(broker, client):
    client.send("few").ok()
    client.send("many", defaultTopicQueueNums=100).ok()
    assert [config_of(client, topic)["writeQueueNums"] for topic in ("few", "many")] == [4, 8]
    assert config_of(client, "few")["perm"] == READ | WRITE
    broker.wait_routable("few")
    assert client.send("other", defaultTopic="few").code == Result.TOPIC_NOT_EXIST


@pytest.mark.crocket_only
@pytest.mark.broker_settings(flushDiskType="SYNC_FLUSH")
@pytest.mark.threaded
def test_sends_that_race_to_create_a_topic_are_all_stored(broker):
    clients = [broker.connect() for _ in range(4)]
    batches = [[client.send_frame("new") for _ in range(25)] for client in clients]
    for client, frames in zip(clients, batches, strict=True):
        client.write(b"".join(frame.encode() for frame in frames))
    for client, frames in zip(clients, batches, strict=True):
        assert {client.reply(frame.opaque).code for frame in frames} == {Result.SUCCESS}
    assert len(clients[0].pull_all("new")) == 100


@pytest.mark.crocket_only
@pytest.mark.broker_settings(autoCreateTopicEnable=False)
def test_no_template_creates_a_topic_while_auto_create_is_off(namesrv, broker, client):
    update(client, "parent", perm=INHERIT | READ | WRITE).ok()
    for template in ("TBW102", "DefaultCluster", "broker-a", "parent"):
        reply = client.send("stray", defaultTopic=template)
        assert reply.code == Result.TOPIC_NOT_EXIST
        assert "autoCreateTopicEnable" in reply.remark
    assert config_of(client, "stray") is None
    assert namesrv.route("stray") is None
    assert namesrv.route("TBW102") is None
    broker.stop()
    assert not list(broker.home.rglob("stray"))


def test_a_send_creates_no_topic_with_an_unsafe_name(namesrv, broker, client):
    before = listing(client)["topicConfigTable"]
    for name in ("stray/child", "../stray", "stray.topic", ".."):
        assert client.send(name).code == Result.INVALID_PARAMETER
        assert namesrv.route(name) is None
    assert listing(client)["topicConfigTable"] == before
    broker.stop()
    assert not list(broker.home.rglob("stray*"))


@pytest.mark.crocket_only
@pytest.mark.broker_settings(validateSystemTopicWhenUpdateTopic=False)
def test_unprotected_built_in_topics_can_be_changed_but_not_deleted(broker, client):
    update(client, "TBW102", writeQueueNums=2, perm=INHERIT | READ | WRITE).ok()
    assert delete(client, "TBW102").code == Result.INVALID_PARAMETER
    client = broker.restart().connect()
    client.send("new").ok()
    assert config_of(client, "new")["writeQueueNums"] == 2


@pytest.mark.parametrize("flush", FLUSH_MODES)
def test_acknowledged_changes_to_topics_survive_a_kill(cluster, namesrv, flush):
    broker = cluster.broker(namesrv, flushDiskType=flush)
    client = broker.connect()
    update(client, attributes="+message.type=FIFO").ok()
    client.send("made-by-send").ok()
    update(client, "deleted").ok()
    delete(client, "deleted").ok()
    before = listing(client)["topicConfigTable"]
    assert {"orders", "made-by-send", "deleted"} - set(before) == {"deleted"}
    broker.kill()
    assert listing(broker.start().connect())["topicConfigTable"] == before
    broker.wait_routable("made-by-send")


@pytest.mark.crocket_only
@pytest.mark.parametrize("flush", FLUSH_MODES)
@pytest.mark.threaded
def test_a_topic_that_is_deleted_and_made_again_starts_at_offset_zero(cluster, namesrv, flush):
    broker = cluster.broker(namesrv, flushDiskType=flush)
    client = broker.connect()
    update(client).ok()
    client.pipeline([client.send_frame("orders", b"old") for _ in range(100)])
    assert len(client.pull_all("orders", group="g")) == 100
    client.commit_offset("g", "orders", 0, 100)
    delete(client, "orders").ok()
    assert client.pull("orders").code == Result.TOPIC_NOT_EXIST
    update(client).ok()
    offsets = [client.send("orders", b"new").ok().fields["queueOffset"] for _ in range(5)]
    assert offsets == ["0", "1", "2", "3", "4"]
    broker.kill()
    client = broker.start().connect()
    assert [record.body for record in client.pull_all("orders")] == [b"new"] * 5
    assert client.query_offset("g", "orders", setZeroIfNotFound=False) is None


@pytest.mark.crocket_only
def test_the_data_version_differs_after_each_change_and_across_restarts(broker, client):
    versions = [listing(client)["dataVersion"]]
    for queues in (1, 2):
        update(client, readQueueNums=queues).ok()
        versions.append(listing(client)["dataVersion"])
    update(client, readQueueNums=2).ok()
    assert listing(client)["dataVersion"] == versions[-1]
    client = broker.restart().connect()
    delete(client, "orders").ok()
    versions.append(listing(client)["dataVersion"])
    assert len({str(version) for version in versions}) == 4
