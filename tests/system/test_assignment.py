"""Consume modes, and the queues that a broker assigns to a consumer."""

import json

import pytest

from harness import Request, Result, consumer_data

TOPIC = "orders"


def set_mode(client, mode, share=0, **fields):
    body = {"topic": TOPIC, "consumerGroup": "g", "mode": mode, "popShareQueueNum": share}
    return client.call(Request.SET_MESSAGE_REQUEST_MODE, body=body | fields)


def all_modes(client):
    reply = client.call(Request.GET_ALL_MESSAGE_REQUEST_MODE)
    return reply.ok().json()["messageRequestModeMap"]


def ask(client, client_id="a", **fields):
    body = {"topic": TOPIC, "consumerGroup": "g", "clientId": client_id}
    style = {"strategyName": "AVG", "messageModel": "CLUSTERING"}
    return client.call(Request.QUERY_ASSIGNMENT, body=body | style | fields)


def assigned(client, client_id="a", mode="PULL", **fields):
    items = ask(client, client_id, **fields).ok().json()["messageQueueAssignments"]
    assert all(item["mode"] == mode for item in items)
    return sorted("{brokerName}{queueId}".format(**item["messageQueue"]) for item in items)


def join(broker, client_ids):
    for client_id in client_ids:
        broker.connect().heartbeat(client_id, [consumer_data("g", {TOPIC: "*"})]).ok()


def test_the_queues_of_all_brokers_are_shared_out(cluster, namesrv):
    brokers = [cluster.broker(namesrv, brokerName=name) for name in "yx"]
    for broker in brokers:
        broker.create_topic(TOPIC)
    client = brokers[0].connect()
    assert ask(client).ok().json() == {}
    join(brokers[0], "cab")
    shares = [["x0", "x1", "x2"], ["x3", "y0", "y1"], ["y2", "y3"], []]
    assert [assigned(client, name) for name in "abcz"] == shares
    assert assigned(client, "b", strategyName="AVG_BY_CIRCLE") == ["x1", "y0", "y3"]
    assert len(assigned(client, messageModel="BROADCASTING")) == 8
    assert ask(client, topic="missing").ok().json() == {}
    set_mode(client, "POP").ok()
    assert assigned(client, mode="POP") == ["x-1", "y-1"]
    set_mode(client, "POP", share=1).ok()
    assert assigned(client, "c", mode="POP") == ["x0", "x1", "x2", "y2", "y3"]


@pytest.mark.broker_settings(brokerName="x", defaultMessageRequestMode="POP")
def test_the_default_mode_spares_retry_topics(broker, client):
    broker.create_topic(TOPIC)
    join(broker, "a")
    broker.wait_routable("%RETRY%g")
    assert assigned(client, mode="POP") == ["x-1"]
    assert assigned(client, topic="%RETRY%g") == ["x0"]


@pytest.mark.crocket_only
def test_routes_follow_changes_and_outlast_the_name_servers(cluster):
    first, second = cluster.namesrv(), cluster.namesrv()
    broker = cluster.broker(first, second, brokerName="x", loadBalancePollNameServerInterval=0)
    client = broker.connect()
    broker.create_topic(TOPIC, 1)
    join(broker, "a")
    assert assigned(client) == ["x0"]
    client.create_topic(TOPIC, 2)
    for namesrv in (first, second):
        namesrv.kill()
        assert assigned(client) == ["x0", "x1"]
    assert "cannot get the route of topic other" in ask(client, topic="other").remark


@pytest.mark.crocket_only
def test_bad_requests_are_refused_with_their_cause(client):
    client.create_topic(TOPIC)
    assert set_mode(client, "POP", topic="missing").code == Result.TOPIC_NOT_EXIST
    assert set_mode(client, "POP", topic="%RETRY%g").code == Result.NO_PERMISSION
    assert "neither PULL nor POP" in set_mode(client, "PUSH").remark
    assert "popShareQueueNum" in set_mode(client, "POP", share="many").remark
    assert "CONSISTENT_HASH" in ask(client, strategyName="CONSISTENT_HASH").remark
    assert "clientId" in ask(client, "").remark
    assert all_modes(client) == {}


@pytest.mark.crocket_only
def test_a_mode_survives_a_kill_and_goes_through_apaches_file(broker, client):
    client.create_topic(TOPIC)
    set_mode(client, "POP", share=2).ok()
    broker.kill()
    choice = {"topic": TOPIC, "consumerGroup": "g", "mode": "POP", "popShareQueueNum": 2}
    assert all_modes(broker.start().connect()) == {TOPIC: {"g": choice}}
    broker.stop()
    path = broker.store / "config" / "messageRequestMode.json"
    assert json.loads(path.read_text()) == {"messageRequestModeMap": {TOPIC: {"g": choice}}}
    edited = {TOPIC: {"h": choice | {"consumerGroup": "h"}}}
    path.write_text(json.dumps({"messageRequestModeMap": edited}))
    assert all_modes(broker.start().connect()) == edited
