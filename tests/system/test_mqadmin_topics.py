"""mqadmin's commands about topics and NameServers, on a cluster that they share."""

import json
import re
from types import SimpleNamespace

import pytest

from harness import Request, wait_until
from harness.cluster import Cluster
from harness.commands import mqadmin_json, run_mqadmin

CLUSTER = "DefaultCluster"


@pytest.fixture(scope="module")
def site(tmp_path_factory, server):
    with Cluster(tmp_path_factory.mktemp("site"), server) as cluster:
        namesrvs = [cluster.namesrv(), cluster.namesrv()]
        a, b = (cluster.broker(*namesrvs, brokerName=name) for name in ("a", "b"))
        address = ";".join(namesrv.address for namesrv in namesrvs)
        yield SimpleNamespace(
            namesrvs=namesrvs,
            a=a,
            b=b,
            text=lambda *args, **more: run_mqadmin(*args, namesrv_addr=address, **more).stdout,
            json=lambda *args, **more: mqadmin_json(*args, namesrv_addr=address, **more),
        )


def routed(namesrv, topic):
    reply = namesrv.connect().call(Request.GET_ROUTEINFO_BY_TOPIC, {"topic": topic})
    return len(reply.json()["queueDatas"]) if reply.code == 0 else 0


def create(site, topic, *flags):
    """Gives the topic 2 queues on broker a, and 3 on b."""
    for broker, queues in ((site.a, 2), (site.b, 3)):
        site.json(
            "updateTopic", "-b", broker.address, "-t", topic, "-r", queues, "-w", queues, *flags
        )
    wait_until(lambda: all(routed(n, topic) == 2 for n in site.namesrvs), what="the route")


def configs(broker):
    return broker.connect().call(Request.GET_ALL_TOPIC_CONFIG).ok().json()["topicConfigTable"]


def stored(site, namespace, key):
    fields = {"namespace": namespace, "key": key}
    replies = [n.connect().call(Request.GET_KV_CONFIG, fields) for n in site.namesrvs]
    return [reply.fields.get("value") for reply in replies]


def test_update_topic_and_topic_list_as_json(site):
    result = site.json("updateTopic", "-c", CLUSTER, "-t", "listed", "-r", 3)
    assert result["updated"] == [site.a.address, site.b.address]
    assert (result["topic"], result["readQueueNums"], result["perm"]) == ("listed", 3, 6)
    wait_until(lambda: "listed" in site.json("topicList")["topics"], what="the topic")
    row = {"topic": "listed", "cluster": CLUSTER, "groups": []}
    assert row in site.json("topicList", "-c")["consumers"]


def test_cluster_list_as_json(site):
    brokers = site.json("clusterList", "-c", CLUSTER)["brokers"]
    assert [(b["brokerName"], b["brokerId"], b["address"], b["active"]) for b in brokers] == [
        ("a", 0, site.a.address, True),
        ("b", 0, site.b.address, True),
    ]
    assert brokers[0]["version"].startswith("V")


def test_topic_route_in_each_form(site):
    create(site, "routed")
    answer = json.loads(site.text("topicRoute", "-t", "routed"))
    assert {"0": site.a.address} in [data["brokerAddrs"] for data in answer["brokerDatas"]]
    table = [line.split() for line in site.text("topicRoute", "-t", "routed", "-l").splitlines()]
    assert table[2] == [CLUSTER, "b", f"{{0={site.b.address}}}", "3", "3", "6"]
    assert table[4] == ["Total:", "2", "5", "5"]
    first = site.json("topicRoute", "-t", "routed")["brokers"][0]
    assert first["members"] == [{"brokerId": 0, "address": site.a.address}]
    assert site.text("topicClusterList", "-t", "routed") == f"{CLUSTER}\n"
    assert site.json("topicClusterList", "-t", "routed")["clusters"] == [CLUSTER]
    assert "missing" in site.json("topicRoute", "-t", "missing", status=1)["error"]


def test_topic_status_shows_each_queue(site):
    create(site, "filled")
    site.text("sendMessage", "-t", "filled", "-p", "x", "-b", "b", "-i", 1)

    def ends(*flags):
        queues = site.json("topicStatus", "-t", "filled", *flags)["queues"]
        return [(q["brokerName"], q["queueId"], q["maxOffset"]) for q in queues]

    expected = [("a", 0, 0), ("a", 1, 0), ("b", 0, 0), ("b", 1, 1), ("b", 2, 0)]
    wait_until(lambda: ends() == expected, what="the message")
    assert ends("-c", CLUSTER) == expected
    lines = site.text("topicStatus", "-t", "filled").splitlines()
    assert lines[1].split() == ["a", "0", "0", "0"]
    assert re.fullmatch(r"b +1 +0 +1 +\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3}", lines[4])


def test_allocate_mq_shares_as_consumers_do(site):
    create(site, "shared")
    result = json.loads(site.text("allocateMQ", "-t", "shared", "-i", "y,x"))["result"]
    shares = {k: [f"{q['brokerName']}{q['queueId']}" for q in v] for k, v in result.items()}
    assert shares == {"x": ["a0", "a1", "b0"], "y": ["b1", "b2"]}
    assert site.json("allocateMQ", "-t", "shared", "-i", "y,x")["result"] == result


def test_update_topic_perm_keeps_the_rest_of_each_config(site):
    # Apache's brokers clear `order` whenever they register and find no orderConf.
    site.json("updateOrderConf", "-t", "guarded", "-m", "put", "-v", "a:2;b:3")
    create(site, "guarded", "-o", "true", "-u", "true", "-a", "+message.type=FIFO")
    before = [configs(broker)["guarded"] for broker in (site.a, site.b)]
    output = site.text("updateTopicPerm", "-c", CLUSTER, "-t", "guarded", "-p", 4)
    assert f"update topic perm from 6 to 4 in {site.b.address} success." in output
    assert [configs(b)["guarded"] for b in (site.a, site.b)] == [c | {"perm": 4} for c in before]
    result = site.json("updateTopicPerm", "-b", site.a.address, "-t", "guarded", "-p", 2)
    assert result["updated"] == [site.a.address]
    assert [configs(broker)["guarded"]["perm"] for broker in (site.a, site.b)] == [2, 4]
    result = site.json("updateTopicPerm", "-c", CLUSTER, "-t", "missing", "-p", 2, status=1)
    assert result["error"] == "there is no topic missing"
    assert "missing" not in configs(site.a)


def test_delete_topic_reaches_every_broker_and_name_server(site):
    create(site, "doomed")
    assert site.text("deleteTopic", "-c", CLUSTER, "-t", "doomed").splitlines() == [
        f"delete topic [doomed] from cluster [{CLUSTER}] success.",
        "delete topic [doomed] from NameServer success.",
    ]
    assert ["doomed" in configs(broker) for broker in (site.a, site.b)] == [False, False]
    assert [routed(namesrv, "doomed") for namesrv in site.namesrvs] == [0, 0]
    again = site.json("deleteTopic", "-c", CLUSTER, "-t", "doomed")
    assert again["deleted"] == [site.a.address, site.b.address]


def test_update_topic_list_creates_the_topics_of_a_file(site, tmp_path):
    topics = [
        {"topicName": "one", "readQueueNums": 3, "attributes": {"+message.type": "FIFO"}},
        {"topicName": "two", "perm": 4},
    ]
    path = tmp_path / "topics.json"
    path.write_text(json.dumps(topics, indent=2), encoding="utf-8-sig", newline="\r\n")
    assert site.json("updateTopicList", "-c", CLUSTER, "-f", path)["topics"] == ["one", "two"]
    for found in map(configs, (site.a, site.b)):
        assert (found["one"]["readQueueNums"], found["one"]["writeQueueNums"]) == (3, 16)
        assert found["one"]["attributes"] == {"message.type": "FIFO"}
        assert found["two"]["perm"] == 4


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ('{"topicName":"t","readQueueNum":1}', "did you mean readQueueNums?"),
        ('{"topicName":"t","perm":"rw"}', "perm is not an integer"),
        ('{"topicName":"t","order":"yes"}', "order is not true or false"),
        ('{"topicName":"../t"}', "entry 2"),
        ("{}", "entry 2: it has no topicName"),
        ("{", "topics.json"),
    ],
)
def test_a_flawed_list_of_topics_changes_nothing(site, tmp_path, entry, cause):
    path = tmp_path / "topics.json"
    path.write_text(f'[{{"topicName":"sound"}},{entry}]')
    assert cause in site.json("updateTopicList", "-c", CLUSTER, "-f", path, status=1)["error"]
    assert "sound" not in configs(site.a)


def test_keys_are_set_and_deleted_on_every_name_server(site):
    assert "success" in site.text("updateKvConfig", "-s", "teams", "-k", "k", "-v", "pay ments")
    assert stored(site, "teams", "k") == ["pay ments"] * 2
    assert site.json("deleteKvConfig", "-s", "teams", "-k", "k")["key"] == "k"
    assert stored(site, "teams", "k") == [None] * 2


def test_an_order_conf_is_checked_put_read_and_deleted(site):
    command = ("updateOrderConf", "-t", "ordered", "-m")
    site.json(*command, "put", "-v", "a:2;b:3")
    assert "is not like" in site.json(*command, "put", "-v", "a:2,b:3", status=1)["error"]
    assert stored(site, "ORDER_TOPIC_CONFIG", "ordered") == ["a:2;b:3"] * 2
    assert "orderConf=[a:2;b:3]" in site.text(*command, "get")
    site.json(*command, "delete")
    assert "has no orderConf" in site.json(*command, "get", status=1)["error"]


def test_reset_master_flush_offset_is_accepted(site):
    output = site.text("resetMasterFlushOffset", "-b", site.a.address, "-o", 0)
    assert output == "reset master flush offset to 0 success\n"


@pytest.mark.crocket_only
def test_a_partial_failure_keeps_what_succeeded_in_the_json(cluster, namesrv, broker):
    topic = ("-c", CLUSTER, "-t", "partial", "-n", namesrv.address)
    lost = cluster.broker(namesrv, brokerName="lost")
    slave = cluster.slave(lost)
    lost.stop()
    wait_until(
        lambda: (
            lost.address
            not in run_mqadmin("topicRoute", "-t", "TBW102", "-n", namesrv.address).stdout
        ),
        what="the master to leave",
    )
    result = mqadmin_json("updateTopic", *topic, status=1)
    assert result["updated"] == [broker.address]
    assert result["failures"] == [{"subject": "lost", "error": "it has no master"}]
    (status,) = mqadmin_json("haStatus", "-b", slave.address)["brokers"]
    assert (status["address"], status["master"]) == (slave.address, False)
