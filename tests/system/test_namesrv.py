"""The NameServer, driven by hand-made registrations. Also passes against Apache's."""

import json
import re
import struct
import subprocess
import zlib

import pytest

from harness import Request, Result, binary, wait_until
from harness.apache import VERSIONS, Apache
from harness.fake_broker import READ, WRITE, FakeBroker
from harness.records import sized
from harness.wire import VERSION_4_9_5, frame_bytes

GO_VERSION = 317


def registered(namesrv, name, port, broker_id=0, **fields):
    broker = FakeBroker(namesrv, name, port, broker_id, **fields)
    broker.register("orders", "other").ok()
    return broker


def addresses(namesrv):
    (data,) = namesrv.route("orders")["brokerDatas"]
    return {int(broker_id): address for broker_id, address in data["brokerAddrs"].items()}


def queue_field(namesrv, field, topic="orders"):
    return {data["brokerName"]: data[field] for data in namesrv.route(topic)["queueDatas"]}


def topic_list(connection, code, **fields):
    return set(connection.call(code, fields).ok().json()["topicList"])


@pytest.mark.parametrize("binary_header", [False, True])
def test_a_route_lists_each_broker_and_its_queues(namesrv, binary_header):
    registered(namesrv, "a", 1000)
    FakeBroker(namesrv, "b", 2000).register("orders", "b", queues=8, filter_servers=["f:1"]).ok()
    connection = namesrv.connect(binary=binary_header)

    route = connection.call(Request.GET_ROUTEINFO_BY_TOPIC, {"topic": "orders"}).ok().json()

    assert [(b["brokerName"], b["cluster"], b["brokerAddrs"]) for b in route["brokerDatas"]] == [
        ("a", "cluster", {"0": "127.0.0.1:1000"}),
        ("b", "cluster", {"0": "127.0.0.1:2000"}),
    ]
    assert route["queueDatas"] == [
        {"brokerName": name, "perm": 6, "readQueueNums": n, "writeQueueNums": n, "topicSysFlag": 0}
        for name, n in (("a", 4), ("b", 8))
    ]
    assert route["filterServerTable"]["127.0.0.1:2000"] == ["f:1"]
    missing = connection.call(Request.GET_ROUTEINFO_BY_TOPIC, {"topic": "nothing"})
    assert missing.code == Result.TOPIC_NOT_EXIST
    assert "nothing" in missing.remark


def test_queues_come_in_apaches_order_whoever_registers_first(namesrv):
    for port, name in enumerate(["broker-c", "broker-a", "broker-d", "broker-b"], 1000):
        registered(namesrv, name, port)
    assert list(queue_field(namesrv, "perm")) == ["broker-d", "broker-b", "broker-c", "broker-a"]


def test_old_clients_get_bare_ids_and_newer_ones_quoted_ids(namesrv):
    registered(namesrv, "a", 1000)
    registered(namesrv, "a", 2000, 1)

    def body(version, **fields):
        connection = namesrv.connect(version=version)
        return connection.call(Request.GET_ROUTEINFO_BY_TOPIC, {"topic": "orders", **fields}).body

    assert b'"brokerAddrs":{0:"127.0.0.1:1000",1:"127.0.0.1:2000"}' in body(GO_VERSION)
    quoted = {"0": "127.0.0.1:1000", "1": "127.0.0.1:2000"}
    for strict in (body(VERSION_4_9_5), body(GO_VERSION, acceptStandardJsonOnly=True)):
        assert json.loads(strict)["brokerDatas"][0]["brokerAddrs"] == quoted


def test_a_slave_learns_its_master_and_keeps_the_route_alive(namesrv):
    master = FakeBroker(namesrv, "a", 1000)
    assert "masterAddr" not in master.register("orders", "other").ok().fields
    slave = FakeBroker(namesrv, "a", 2000, 1)
    fields = slave.register("orders", "only-on-slave").ok().fields
    assert (fields["masterAddr"], fields["haServerAddr"]) == ("127.0.0.1:1000", "127.0.0.1:1001")
    assert namesrv.route("only-on-slave") is None
    group = slave.call(Request.GET_BROKER_MEMBER_GROUP).ok().json()["brokerMemberGroup"]
    assert sorted(group["brokerAddrs"].values()) == [master.address, slave.address]

    master.connection.close()
    wait_until(lambda: addresses(namesrv) == {1: slave.address})
    slave.call(Request.UNREGISTER_BROKER).ok()
    wait_until(lambda: namesrv.route("orders") is None)


def test_a_silent_broker_expires_and_loses_its_connection(namesrv):
    registered(namesrv, "lasting", 1000)
    silent = registered(namesrv, "silent", 2000, heartbeatTimeoutMillis=200)
    assert silent.connection.wait_closed()
    wait_until(lambda: namesrv.brokers_of("orders") == {"lasting"})


def test_an_incremental_registration_adds_topics_but_cannot_come_first(namesrv):
    broker = FakeBroker(namesrv, "a", 1000)
    assert broker.register("late").code == Result.SYSTEM_ERROR
    broker.register("orders", "other").ok()
    broker.version["counter"] += 1
    broker.register("late").ok()
    everything = topic_list(broker.connection, Request.GET_ALL_TOPIC_LIST_FROM_NAMESERVER)
    assert everything == {"orders", "other", "late"}


def test_registrations_can_be_set_to_delete_what_they_omit(cluster):
    namesrv = cluster.namesrv(deleteTopicWithBrokerRegistration=True)
    registered(namesrv, "a", 1000).register("other", "third").ok()
    assert namesrv.route("orders") is None
    assert namesrv.brokers_of("other") == {"a"}


def test_a_compressed_registration_is_understood(namesrv):
    broker = FakeBroker(namesrv, "a", 1000)
    topics = [b"orders 3 5 6 SINGLE_TAG {}", b"other 1 1 4 SINGLE_TAG "]
    pieces = [
        sized("i", json.dumps(broker.version).encode()),
        struct.pack(">i", len(topics)),
        *(sized("i", topic) for topic in topics),
        sized("i", b"[]"),
        struct.pack(">i", 0),
    ]
    body = zlib.compress(b"".join(pieces))
    assert broker.call(Request.REGISTER_BROKER, body[:20], compressed=True).code != Result.SUCCESS
    assert "crc32" in broker.call(Request.REGISTER_BROKER, body, bodyCrc32=1).remark
    broker.call(Request.REGISTER_BROKER, body, compressed=True).ok()
    assert queue_field(namesrv, "readQueueNums") == {"a": 3}
    assert queue_field(namesrv, "writeQueueNums") == {"a": 5}
    assert queue_field(namesrv, "perm", "other") == {"a": READ}


def test_a_broker_can_ask_whether_its_version_is_known(namesrv):
    broker = FakeBroker(namesrv, "a", 1000)
    assert broker.call(Request.QUERY_DATA_VERSION, broker.version).fields["changed"] == "true"
    broker.register("orders", "other").ok()
    broker.call(Request.BROKER_HEARTBEAT).ok()
    assert broker.call(Request.QUERY_DATA_VERSION, broker.version).fields["changed"] == "false"
    newer = broker.call(Request.QUERY_DATA_VERSION, broker.version | {"counter": 2})
    assert (newer.fields["changed"], newer.json()) == ("true", broker.version)


def test_a_deposed_master_cannot_take_its_route_back(namesrv):
    old = registered(namesrv, "a", 1000)
    new = FakeBroker(namesrv, "a", 2000)
    new.version["stateVersion"] = 1
    new.register("orders", "other").ok()
    old.register("orders", "other").ok()
    assert addresses(namesrv) == {0: new.address}


def elected(namesrv, port, epoch, name="a"):
    broker = FakeBroker(namesrv, name, port)
    broker.version["stateVersion"] = epoch
    return broker


@pytest.mark.crocket_only
@pytest.mark.parametrize("slave_stays", [False, True])
def test_an_older_master_stays_out_after_the_newer_has_gone(namesrv, slave_stays):
    slaves = {3: registered(namesrv, "a", 3000, 3).address} if slave_stays else {}
    old, new = elected(namesrv, 1000, 65536), elected(namesrv, 2000, 131072)
    new.register("orders", "other").ok()
    new.connection.close()
    wait_until(lambda: namesrv.members("a") == slaves)

    refusal = old.register("orders", "other")
    assert refusal.code == Result.SYSTEM_ERROR
    assert "a has had a master of epoch 131072" in refusal.remark
    assert namesrv.members("a") == slaves

    elected(namesrv, 4000, 65536, name="b").register("orders", "other").ok()
    elected(namesrv, 2000, 131072).register("orders", "other").ok()
    old.fields["brokerId"] = 1
    old.register("orders", "other").ok()
    assert namesrv.members("a") == {0: new.address, 1: old.address, **slaves}


@pytest.mark.crocket_only
def test_a_name_can_pass_to_a_classic_master_or_after_a_restart_to_a_new_group(namesrv):
    for broker in (elected(namesrv, 1000, 131072), FakeBroker(namesrv, "a", 2000)):
        broker.register("orders", "other").ok()
        assert addresses(namesrv) == {0: broker.address}
        broker.call(Request.UNREGISTER_BROKER).ok()

    assert "restart this NameServer" in elected(namesrv, 3000, 1).register("orders", "b").remark
    elected(namesrv.restart(), 3000, 1).register("orders", "other").ok()
    assert addresses(namesrv) == {0: "127.0.0.1:3000"}


def test_a_willing_slave_acts_as_a_read_only_master(cluster):
    namesrv = cluster.namesrv(supportActingMaster=True)
    master = registered(namesrv, "a", 1000, enableActingMaster=True)
    slave = registered(namesrv, "a", 2000, 1, enableActingMaster=True)
    master.connection.close()
    wait_until(lambda: addresses(namesrv) == {0: slave.address})
    assert queue_field(namesrv, "perm") == {"a": READ}


def test_a_client_in_zone_mode_sees_only_its_zone(namesrv):
    registered(namesrv, "a", 1000, __ZONE_NAME="east")
    registered(namesrv, "b", 2000, __ZONE_NAME="west")
    fields = {"topic": "orders", "__ZONE_MODE": True, "__ZONE_NAME": "WEST"}
    route = namesrv.connect().call(Request.GET_ROUTEINFO_BY_TOPIC, fields).ok().json()
    assert [data["brokerName"] for data in route["brokerDatas"] + route["queueDatas"]] == ["b", "b"]


def test_a_static_topics_mapping_reaches_its_route(namesrv):
    mapping = {"bname": "a", "topic": "orders", "totalQueues": 7, "epoch": 1}
    FakeBroker(namesrv, "a", 1000).register("orders", "other", mappings={"orders": mapping}).ok()
    assert namesrv.route("orders")["topicQueueMappingByBroker"]["a"]["totalQueues"] == 7


def test_wiped_write_permission_outlasts_periodic_registration(namesrv):
    broker = registered(namesrv, "a", 1000)
    registered(namesrv, "b", 2000)
    assert broker.call(Request.WIPE_WRITE_PERM_OF_BROKER).ok().fields["wipeTopicCount"] == "2"
    broker.register("orders", "other").ok()
    assert queue_field(namesrv, "perm") == {"a": READ, "b": READ | WRITE}
    assert broker.call(Request.ADD_WRITE_PERM_OF_BROKER).ok().fields["addTopicCount"] == "2"
    assert queue_field(namesrv, "perm") == {"a": READ | WRITE, "b": READ | WRITE}


def test_clusters_and_topics_are_listed(namesrv):
    FakeBroker(namesrv, "a", 1000, cluster="one").register("unit", "shared", sys_flag=1).ok()
    FakeBroker(namesrv, "b", 2000, cluster="two").register("sub", "sub2", sys_flag=2).ok()
    FakeBroker(namesrv, "c", 3000, cluster="one").register("both", "shared", sys_flag=3).ok()
    admin = namesrv.connect()

    info = admin.call(Request.GET_BROKER_CLUSTER_INFO).ok().json()
    clusters = {cluster: sorted(names) for cluster, names in info["clusterAddrTable"].items()}
    assert clusters == {"one": ["a", "c"], "two": ["b"]}
    assert list(info["brokerAddrTable"]["b"]["brokerAddrs"].values()) == ["127.0.0.1:2000"]
    assert topic_list(admin, Request.GET_TOPICS_BY_CLUSTER, cluster="two") == {"sub", "sub2"}
    assert topic_list(admin, Request.GET_SYSTEM_TOPIC_LIST_FROM_NS) == {"one", "two", "a", "b", "c"}
    assert topic_list(admin, Request.GET_UNIT_TOPIC_LIST) == {"unit", "shared", "both"}
    assert topic_list(admin, Request.GET_HAS_UNIT_SUB_TOPIC_LIST) == {"sub", "sub2", "both"}
    assert topic_list(admin, Request.GET_HAS_UNIT_SUB_UNUNIT_TOPIC_LIST) == {"sub", "sub2"}


def test_topics_are_added_singly_and_deleted_by_cluster_or_everywhere(namesrv):
    registered(namesrv, "a", 1000, cluster="one")
    registered(namesrv, "b", 2000, cluster="two")
    admin = namesrv.connect()
    queues = {"brokerName": "a", "readQueueNums": 2, "writeQueueNums": 2, "perm": 6}
    admin.call(Request.REGISTER_TOPIC_IN_NAMESRV, {"topic": "new"}, {"queueDatas": [queues]}).ok()
    assert queue_field(namesrv, "readQueueNums", "new") == {"a": 2}

    admin.call(Request.DELETE_TOPIC_IN_NAMESRV, {"topic": "orders", "clusterName": "one"}).ok()
    admin.call(Request.DELETE_TOPIC_IN_NAMESRV, {"topic": "other"}).ok()
    assert namesrv.brokers_of("orders") == {"b"}
    assert namesrv.route("other") is None


def test_settings_can_withhold_lists_and_early_routes(cluster):
    namesrv = cluster.namesrv(
        enableAllTopicList=False, enableTopicList=False, needWaitForService=True
    )
    broker = registered(namesrv, "a", 1000)
    for code in (
        Request.GET_ALL_TOPIC_LIST_FROM_NAMESERVER,
        Request.GET_TOPICS_BY_CLUSTER,
        Request.GET_UNIT_TOPIC_LIST,
        Request.GET_ROUTEINFO_BY_TOPIC,
    ):
        assert broker.call(code, topic="orders", cluster="cluster").code == Result.SYSTEM_ERROR


def test_an_unknown_code_is_answered_and_the_connection_kept(namesrv):
    connection = namesrv.connect()
    reply = connection.call(9999)
    assert reply.code == Result.REQUEST_CODE_NOT_SUPPORTED
    assert reply.remark == " request type 9999 not supported"
    connection.call(Request.GET_BROKER_CLUSTER_INFO).ok()


def test_a_bad_frame_closes_only_its_own_connection(namesrv):
    broker = registered(namesrv, "a", 1000)
    for bad in (
        b"GET / HTTP/1.1\r\n\r\n",
        struct.pack(">ih", 2, 0) + bytes(8),
        struct.pack(">ii", 8, 100) + bytes(8),
        frame_bytes(b'{"code":105,"extFields":{"topic"'),
        frame_bytes(b"\x00\x69\x00", encoding=1) + bytes(8),
        frame_bytes(b"{}", encoding=7) + bytes(8),
    ):
        connection = namesrv.connect()
        connection.write(bad)
        assert connection.wait_closed(), bad
    broker.call(Request.BROKER_HEARTBEAT).ok()
    assert namesrv.brokers_of("orders") == {"a"}


@pytest.mark.crocket_only
def test_a_refusal_names_the_field_at_fault(namesrv):
    broker = FakeBroker(namesrv, "a", 1000)
    for field, value in (("brokerId", "x"), ("brokerAddr", None), ("clusterName", "c" * 513)):
        reply = broker.call(Request.REGISTER_BROKER, **{field: value})
        assert reply.code == Result.INVALID_PARAMETER
        assert field in reply.remark


@pytest.mark.crocket_only
@pytest.mark.parametrize("version", VERSIONS)
def test_everything_that_apache_prints_loads_without_a_warning(tmp_path, version):
    java, *arguments = Apache(version).command("mqnamesrv", tmp_path)
    # 5.x prints through its log, and would pick the broker's log settings from the class path.
    command = [java, "-Drmq.logback.configurationFile=rmq.namesrv.logback.xml", *arguments, "-p"]
    apache = subprocess.run(command, capture_output=True, text=True, check=True)
    settings = re.findall(r"(?:^| )(\w+=.*)$", apache.stdout + apache.stderr, re.MULTILINE)
    assert "listenPort=9876" in settings
    config = tmp_path / "namesrv.conf"
    config.write_text("\n".join(settings))

    command = [binary("mqnamesrv"), "-c", config, "--check"]
    checked = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "WARN" not in checked.stderr


@pytest.mark.full
@pytest.mark.crocket_only
@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("compressed", [False, True])
def test_apaches_broker_registers_and_is_dropped_when_killed(cluster, namesrv, version, compressed):
    broker = cluster.broker(namesrv, server=Apache(version), compressedRegister=compressed)
    broker.create_topic("orders", 3)
    assert queue_field(namesrv, "writeQueueNums") == {broker.name: 3}
    assert "refused" not in namesrv.log()
    broker.kill()
    wait_until(lambda: namesrv.route("orders") is None)
