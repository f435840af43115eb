"""Each mqadmin's commands for topics and for the NameServer."""

import json

from harness import Request, Result, fastjson, wait_until
from interop.actors import unique
from interop.admin.scenes import CLUSTER, topics_of
from interop.admin.tools import SINCE_5, covers, pairs, rows


@covers("updateTopic", "updateTopicPerm", "deleteTopic")
def test_a_topic_is_created_closed_to_writes_and_deleted(mqadmin, namesrv, broker, client):
    topic = unique("topic")
    printed = mqadmin("updateTopic", "-c", CLUSTER, "-t", topic, "-r", 3, "-w", 2)
    assert f"create topic to {broker.address} success." in printed
    config = topics_of(client)[topic]
    assert (config["readQueueNums"], config["writeQueueNums"], config["perm"]) == (3, 2, 6)
    broker.wait_routable(topic)

    printed = mqadmin("updateTopicPerm", "-b", broker.address, "-t", topic, "-p", 4)
    assert f"update topic perm from 6 to 4 in {broker.address} success." in printed
    assert topics_of(client)[topic]["perm"] == 4
    wait_until(lambda: namesrv.route(topic)["queueDatas"][0]["perm"] == 4)

    printed = mqadmin("deleteTopic", "-c", CLUSTER, "-t", topic)
    assert f"delete topic [{topic}] from NameServer success." in printed
    assert topic not in topics_of(client)
    assert mqadmin.fails("topicRoute", "-t", topic)


@covers("updateTopicList", tools=SINCE_5)
def test_topics_are_created_from_a_file(mqadmin, broker, client, tmp_path):
    wanted = {unique("topic"): 2, unique("topic"): 5}
    configs = [{"topicName": t, "readQueueNums": n, "writeQueueNums": n} for t, n in wanted.items()]
    (path := tmp_path / "topics.json").write_text(json.dumps(configs))
    assert "success" in mqadmin("updateTopicList", "-b", broker.address, "-f", path)
    assert {topic: topics_of(client)[topic]["writeQueueNums"] for topic in wanted} == wanted


@covers("topicList", "topicRoute", "topicStatus", "topicClusterList", "allocateMQ")
def test_a_topic_is_described(mqadmin, broker, backlog):
    topic = backlog.topic
    assert topic in mqadmin("topicList").split()
    assert rows(mqadmin("topicList", "-c"), CLUSTER, topic) == [[backlog.group]]
    assert mqadmin("topicClusterList", "-t", topic).split() == [CLUSTER]

    route = fastjson.loads(mqadmin("topicRoute", "-t", topic))
    assert list(route["brokerDatas"][0]["brokerAddrs"].values()) == [broker.address]
    listed = rows(mqadmin("topicRoute", "-t", topic, "-l"), CLUSTER, broker.name)
    assert listed == [[f"{{0={broker.address}}}", "2", "2", "6"]]

    queues = rows(mqadmin("topicStatus", "-t", topic), broker.name)
    assert [queue[:3] for queue in queues] == [["0", "0", "5"], ["1", "0", "1"]]
    assert all(queue[3].startswith("20") for queue in queues)

    shares = json.loads(mqadmin("allocateMQ", "-t", topic, "-i", "a,b"))["result"]
    assert sorted(queue["queueId"] for [queue] in shares.values()) == [0, 1]


@covers("updateOrderConf")
def test_an_order_is_put_read_and_deleted(mqadmin, namesrv, topic):
    order = {"namespace": "ORDER_TOPIC_CONFIG", "key": topic}
    mqadmin("updateOrderConf", "-t", topic, "-m", "put", "-v", "broker-a:4")
    assert namesrv.connect().call(Request.GET_KV_CONFIG, order).fields["value"] == "broker-a:4"
    assert "orderConf=[broker-a:4]" in mqadmin("updateOrderConf", "-t", topic, "-m", "get")
    mqadmin("updateOrderConf", "-t", topic, "-m", "delete")
    assert namesrv.connect().call(Request.GET_KV_CONFIG, order).code == Result.QUERY_NOT_FOUND


@covers("updateKvConfig", "deleteKvConfig")
def test_a_value_is_put_and_deleted(mqadmin, namesrv):
    client, entry = namesrv.connect(), {"namespace": "shop", "key": "region"}
    assert "success" in mqadmin("updateKvConfig", "-s", "shop", "-k", "region", "-v", "north")
    assert client.call(Request.GET_KV_CONFIG, entry).ok().fields["value"] == "north"
    assert "success" in mqadmin("deleteKvConfig", "-s", "shop", "-k", "region")
    assert client.call(Request.GET_KV_CONFIG, entry).code == Result.QUERY_NOT_FOUND


@covers("wipeWritePerm", "addWritePerm")
def test_a_broker_is_closed_to_writes_and_opened(mqadmin, cluster):
    namesrv = cluster.namesrv()
    topic = cluster.broker(namesrv).create_topic("orders")
    mqadmin.namesrv = namesrv.address
    for command, perm in (("wipeWritePerm", 4), ("addWritePerm", 6)):
        printed = mqadmin(command, "-b", "broker-a")
        assert f"of broker[broker-a] in name server[{namesrv.address}] OK" in printed
        assert namesrv.route(topic)["queueDatas"][0]["perm"] == perm


@covers("getNamesrvConfig", "updateNamesrvConfig")
def test_a_name_servers_setting_is_changed(mqadmin, cluster):
    namesrv = cluster.namesrv()
    mqadmin.namesrv = namesrv.address
    assert "success" in mqadmin("updateNamesrvConfig", "-k", "orderMessageEnable", "-v", "true")
    assert mqadmin.fails("updateNamesrvConfig", "-k", "kvConfigPath", "-v", namesrv.home / "other")
    settings = pairs(mqadmin("getNamesrvConfig"), "=")
    assert (settings["orderMessageEnable"], settings["listenPort"]) == ("true", str(namesrv.port))
    assert settings["kvConfigPath"] == str(namesrv.home / "kvConfig.json")
