"""What the console's routes do with bad input, long jobs and brokers that fail."""

import random
import time

import pytest

from harness import Request, wait_until
from harness.console import Console

pytestmark = [
    pytest.mark.crocket_only,
    pytest.mark.threaded,
    pytest.mark.xdist_group("console-api"),
]


def test_creating_a_topic_never_changes_one(console, broker):
    broker.create_topic("kept", queues=8)
    fields = {"topic": "kept", "cluster": "DefaultCluster", "queues": 1, "type": "NORMAL"}
    assert "exists" in console.post("topic/create", **fields).error(400)
    assert len(console.get("topic", topic="kept").json()["queues"]) == 8


def test_bad_input_is_named(console, broker):
    good = {"topic": "fresh", "cluster": "DefaultCluster", "queues": 1, "type": "NORMAL"}
    assert "a b" in console.post("topic/create", **good | {"topic": "a b"}).error(400)
    assert "1..1024" in console.post("topic/create", **good | {"queues": 0}).error(400)
    assert "Nowhere" in console.post("topic/create", **good | {"cluster": "Nowhere"}).error(404)
    assert "fresh" in console.get("topic", topic="fresh").error(404)
    assert "ends before" in console.get("messages", by="time", topic="t", begin=9, end=1).error(400)


def test_any_parameters_get_an_answer_in_json(console, broker, client):
    topic = broker.create_topic("odd", queues=1)
    client.send(topic, b"\xff\x00").ok()
    odd = ["", "0", "-1", "9" * 30, str(2**63 - 1), "\0", "%s%n", "☃", "x" * 300, b"\xff", "F" * 32]
    good = {"topic": topic, "group": "g", "id": "0" * 32, "key": "k", "brokerName": broker.name}
    good |= dict.fromkeys(("queueId", "queueOffset", "offset", "begin", "end", "time"), 0)
    routes = "topic group group/plan-reset messages message message/trace dead-letters"
    draw = random.Random(1)
    for _ in range(300):
        query = good | {name: draw.choice(odd) for name in draw.sample(sorted(good), 2)}
        route, by = draw.choice(routes.split()), draw.choice(("id", "key", "time"))
        answer = console.get(route, by=by, **query)
        assert ("error" in answer.json(answer.status)) == (answer.status != 200), (route, query)
    configs = client.call(Request.GET_ALL_SUBSCRIPTIONGROUP_CONFIG).ok().json()
    assert "g" not in configs["subscriptionGroupTable"], "a GET created a group"


def test_a_search_by_time_gives_the_oldest_of_all_queues(console, broker, client):
    def search(**period):
        found = console.get("messages", by="time", topic=topic, **period).json()
        return [message["queueId"] for message in found["messages"]], found["truncated"]

    topic = broker.create_topic("crowded", queues=3)
    client.send(topic, queue=2).ok()
    [first] = wait_until(lambda: client.pull_all(topic, queue=2))
    wait_until(lambda: time.time() * 1000 > first.store_timestamp + 1)
    client.fill(topic, [b"later"] * 256)
    wait_until(lambda: client.max_offset(topic) == 256)
    assert search() == ([2] + [0] * 255, True)
    assert search(begin=first.store_timestamp + 1) == ([0] * 256, False)
    assert search(end=first.store_timestamp) == ([2], False)


def test_a_replay_stops_at_its_count_and_resumes(console, client, bury):
    bury("batched", [b"a", b"b", b"c"])
    for count, expected in ((2, (2, 1)), (9, (1, 0)), (9, (0, 0))):
        done = console.post("dead-letters/replay-all", group="batched", count=count).json()
        assert (done["replayed"], done["waiting"]) == expected
    assert [record.body for record in client.pull_all("%RETRY%batched")] == [b"a", b"b", b"c"]


def test_a_hung_broker_is_reported_and_leaves_the_others_figures(cluster):
    console = Console(cluster)
    healthy, hung = (cluster.broker(console.namesrv, brokerName=name) for name in "ab")
    client = healthy.connect()
    client.fill(healthy.create_topic("t", queues=1), [b"1", b"2", b"3"])
    client.pull("t", group="g").ok()
    client.commit_offset("g", "t", 0, 1)
    hung.pause()
    wait_until(lambda: "broker b" in console.get("overview").json().get("warning", ""), 60)
    overview = console.get("overview").json()
    assert overview["samples"][-1]["lag"] == 2
    assert [(group["group"], group["lag"]) for group in overview["groups"]] == [("g", 2)]
    console.namesrv.stop()
    hung.resume()
