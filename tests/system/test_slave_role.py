"""What a slave refuses and keeps, and what it does once it is promoted by hand."""

import json
import os
import subprocess

import pytest

from harness import pops, wait_until
from harness.client import consumer_data
from harness.cluster import SERVERS
from harness.codes import Request, Result
from harness.paths import binary
from harness.replicas import wait_copied, wait_in_sync
from harness.transactions import QUICK, Half, checked, producer_of

pytestmark = pytest.mark.crocket_only

SMALL = {"maxHashSlotNum": 16, "maxIndexNum": 1000, "eventLoops": 2}
EVERY_HOUR = ";".join(map(str, range(24)))
PLAIN, DELAYED, TIMED = range(3)
HOUR_MS = 3_600_000


def log_end(broker):
    table = broker.connect().call(Request.GET_BROKER_RUNTIME_INFO).ok().json()["table"]
    return int(table["commitLogMaxOffset"])


def log_bytes(broker):
    return (broker.store / "commitlog" / f"{0:020}").read_bytes()


def bodies(client, queue, topic="T"):
    return [record.body for record in client.pull_all(topic, queue)]


def addresses(namesrv):
    route = namesrv.route("T")
    found = route["brokerDatas"][0]["brokerAddrs"] if route else {}
    return {int(id_): address for id_, address in found.items()}


def promote(slave):
    return slave.restart(brokerRole="ASYNC_MASTER", brokerId=0)


def test_slave_refuses_writes_and_names_its_master(cluster, namesrv):
    master, slave = cluster.group(namesrv, **SMALL)
    master.create_topic("T")
    half = Half(master.connect(), b"half")
    wait_in_sync(master)
    client = slave.connect()
    refusals = {
        Result.SERVICE_NOT_AVAILABLE: [
            client.send("T"),
            client.send("New"),
            client.send_batch("T", [b"one", b"two"]),
            client.call(Request.SEND_REPLY_MESSAGE_V2),
            client.call(Request.CONSUMER_SEND_MSG_BACK),
            pops.pop_reply(client, "T"),
            *map(client.call, (pops.ACK, pops.BATCH_ACK, pops.CHANGE_INVISIBLE_TIME)),
        ],
        Result.SLAVE_NOT_AVAILABLE: [half.commit(client), client.call(Request.RECALL_MESSAGE)],
        Result.SYSTEM_ERROR: [
            client.call(Request.UPDATE_AND_CREATE_TOPIC),
            client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP),
            client.call(Request.DELETE_SUBSCRIPTIONGROUP),
            client.call(Request.INVOKE_BROKER_TO_RESET_OFFSET),
            client.call(Request.SET_MESSAGE_REQUEST_MODE),
        ],
    }
    for code, replies in refusals.items():
        for reply in replies:
            assert reply.code == code
            assert "is a slave" in reply.remark
            assert master.address in reply.remark


def test_slave_deletes_a_topic_only_when_its_master_does(cluster, namesrv):
    master, slave = cluster.group(namesrv, **SMALL)
    master.create_topic("T")
    wait_in_sync(master)
    client, topic = slave.connect(), {"topic": "T"}
    client.call(Request.DELETE_TOPIC_IN_BROKER, topic).ok()
    client.call(Request.GET_TOPIC_CONFIG, topic).ok()
    master.connect().call(Request.DELETE_TOPIC_IN_BROKER, topic).ok()
    wait_until(lambda: client.call(Request.GET_TOPIC_CONFIG, topic).code == Result.TOPIC_NOT_EXIST)


def test_slave_serves_a_new_group_without_storing_it(cluster, namesrv):
    master, slave = cluster.group(namesrv, slaveReadEnable=True, **SMALL)
    master.create_topic("T")
    master.connect().send("T", b"one").ok()
    wait_copied(master, slave, "T")
    master.kill()
    client, end = slave.connect(), log_end(slave)
    client.heartbeat("c", [consumer_data("late", {"T": "*"})]).ok()
    assert client.consumer_ids("late") == ["c"]
    assert [record.body for record in client.pull_all("T", group="late")] == [b"one"]
    groups = client.call(Request.GET_ALL_SUBSCRIPTIONGROUP_CONFIG).ok().json()
    assert "late" not in groups["subscriptionGroupTable"]
    assert log_end(slave) == end
    assert "cannot create" not in slave.log()


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n == "crocket" else pytest.mark.full) for n in SERVERS]
)
def test_slaves_find_a_late_master_and_then_its_successor(cluster, name):
    namesrv = cluster.namesrv(server=SERVERS[name])
    master = cluster.broker(namesrv, start=False, **SMALL)
    first, second = (cluster.slave(master, **SMALL) for _ in range(2))
    master.start().create_topic("T")
    wait_in_sync(master, 2)
    assert addresses(namesrv) == {0: master.address, 1: first.address, 2: second.address}

    master.stop()
    promote(first)
    assert addresses(namesrv) == {0: first.address, 2: second.address}
    first.connect().send("T").ok()
    wait_until(lambda: second.connect().max_offset("T") == 1, what="the successor's message")


@pytest.mark.threaded
@pytest.mark.parametrize("slave_is_killed", [False, True])
def test_promoted_slave_delivers_what_was_pending_and_nothing_twice(
    cluster, namesrv, slave_is_killed
):
    settings = SMALL | QUICK | {"messageDelayLevel": "1s 2s"}
    master, slave = cluster.group(namesrv, **settings)
    master.create_topic("T")
    client = master.connect()

    def send_each_kind(body, level, invisible_ms):
        client.send("T", body, DELAYED, {"DELAY": str(level)}).ok()
        client.send("T", body, TIMED, {"TIMER_DELAY_MS": str(level * 1000)}).ok()
        client.send("T", body, PLAIN).ok()
        (popped,) = pops.pop(client, "T", group="g", queue=PLAIN, invisible_ms=invisible_ms)
        return popped, Half(client, body)

    popped, half = send_each_kind(b"done", 1, HOUR_MS)
    pops.ack(client, popped).ok()
    half.rollback(client).ok()
    wait_until(lambda: bodies(client, DELAYED) and bodies(client, TIMED), what="the first two")
    send_each_kind(b"pending", 2, 2000)
    wait_in_sync(master)
    master.kill()
    if slave_is_killed:
        slave.kill()

    client = promote(slave).connect()
    check = checked(producer_of(slave))
    assert check.body == b"pending"
    Half.answer(client, check).ok()
    wait_until(lambda: client.max_offset("%RETRY%g_T"), what="the popped message's revival")
    wait_until(lambda: min(client.max_offset("T", queue) for queue in (DELAYED, TIMED)) > 1)
    assert bodies(client, DELAYED) == bodies(client, TIMED) == [b"done", b"pending"]
    assert bodies(client, PLAIN) == [b"done", b"pending", b"pending"]  # The last is the half.
    assert bodies(client, 0, "%RETRY%g_T") == [b"pending"]


def test_slave_expires_a_segment_only_after_its_master_has(cluster, namesrv):
    retention = {"mappedFileSizeCommitLog": 64 << 10, "cleanResourceInterval": 20}
    master = cluster.broker(namesrv, deleteWhen=EVERY_HOUR, **SMALL | retention)
    slave = cluster.slave(master, deleteWhen=EVERY_HOUR, fileReservedTime=0, **SMALL | retention)
    master.create_topic("T")
    client = master.connect()
    client.send("T", b"timer", TIMED, {"TIMER_DELAY_MS": str(HOUR_MS)}).ok()
    Half(client, b"half").rollback(client).ok()
    pops.pop(client, "T", queue=PLAIN)
    client.fill("T", [b"x" * 16384] * 12)
    wait_copied(master, slave, "T")
    first, second, *_ = sorted(path.name for path in (master.store / "commitlog").glob("0*"))

    os.utime(master.store / "commitlog" / first, (0, 0))
    wait_until(lambda: not (slave.store / "commitlog" / first).exists(), what="the slave's expiry")
    assert not (master.store / "commitlog" / first).exists()
    assert (slave.store / "commitlog" / second).exists()
    master.kill()
    promote(slave).stop()
    assert "1 pending timers" in hand_back(slave.store)


def hand_back(*words):
    command = [binary("mqadmin"), "handBackStore", *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stderr


@pytest.mark.parametrize("with_config", [False, True])
def test_handing_back_a_slaves_store_appends_nothing(cluster, namesrv, with_config):
    master, slave = cluster.group(namesrv, **SMALL)
    master.create_topic("T")
    client = master.connect()
    client.send("T", b"timer", TIMED, {"TIMER_DELAY_MS": str(HOUR_MS)}).ok()
    Half(client, b"half").commit(client).ok()
    wait_in_sync(master)
    master.kill()
    slave.kill()
    before = log_bytes(slave)

    printed = hand_back(slave.store, *(["-c", slave.config_path] if with_config else []))

    assert "1 pending timers" in printed
    assert log_bytes(slave) == before
    assert "T" in json.loads((slave.store / "config/topics.json").read_text())["topicConfigTable"]


def test_slave_sets_an_edited_file_aside(cluster, namesrv):
    master, slave = cluster.group(namesrv, **SMALL)
    master.create_topic("T")
    wait_in_sync(master)
    slave.stop()
    path = slave.store / "config/topics.json"
    edited = path.read_text().replace('"T"', '"Edited"')
    path.write_text(edited)

    client = slave.start().connect()

    assert client.call(Request.GET_TOPIC_CONFIG, {"topic": "Edited"}).code == Result.TOPIC_NOT_EXIST
    assert path.with_name("topics.json.rejected").read_text() == edited
    assert "come from its master" in slave.log()
    wait_in_sync(master)
    master.connect().send("T").ok()
    wait_copied(master, slave, "T")
