"""Apache's broker as the slave of ours, registered with our NameServer. See docs/migration.md."""

import struct
import subprocess

import pytest

from harness import Request, Result, binary, wait_until
from harness.apache import Apache
from harness.clock import now_ms
from harness.replicas import ha_status, wait_copied, wait_in_sync

pytestmark = [pytest.mark.crocket_only, pytest.mark.full, pytest.mark.early]

TOPIC, GROUP = "orders", "billing"
SEGMENT_SIZE = 64 << 10
HISTORY = [b"%03d" % number * 3000 for number in range(40)]  # Six segments.
FIRST_POLL_TIMEOUT_S = 150  # A 5.5.0 slave first asks for metadata after a minute.
FAR_MS = 25_000
ROLL_WINDOW_SLOTS = 2  # So that a timer counts as far within seconds, and not two days.


def make_history(master):
    client = master.connect()
    client.create_topic(TOPIC, 2)
    client.fill(TOPIC, HISTORY)
    group = {"groupName": GROUP, "retryMaxTimes": 7}
    client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body=group).ok()
    client.commit_offset(GROUP, TOPIC, 0, 17)
    mode = {"topic": TOPIC, "consumerGroup": "popping", "mode": "POP", "popShareQueueNum": 0}
    client.call(Request.SET_MESSAGE_REQUEST_MODE, body=mode).ok()
    client.send(TOPIC, b"delayed, delivered", 1, {"DELAY": "1"}).ok()
    client.send(TOPIC, b"timer, delivered", 1, {"TIMER_DELAY_MS": "100"}).ok()
    client.send(TOPIC, b"delayed", 1, {"DELAY": "2"}).ok()
    wait_until(lambda: client.max_offset(TOPIC, 1) == 2)


def wait_for_metadata(slave, has_pop):
    client = slave.connect()

    def groups():
        listing = client.call(Request.GET_ALL_SUBSCRIPTIONGROUP_CONFIG).ok().json()
        return listing["subscriptionGroupTable"]

    wait_until(lambda: GROUP in groups(), FIRST_POLL_TIMEOUT_S, "the slave to poll its master")
    assert groups()[GROUP]["retryMaxTimes"] == 7
    assert client.query_offset(GROUP, TOPIC) == 17
    topics = client.call(Request.GET_ALL_TOPIC_CONFIG).ok().json()["topicConfigTable"]
    assert topics[TOPIC]["writeQueueNums"] == 2
    if has_pop:
        wait_until(lambda: b"popping" in client.call(Request.GET_ALL_MESSAGE_REQUEST_MODE).body)


def leave_far_timer(master, slave):
    """The slave parks it in a slot that then passes with no rolled copy from the master."""
    client = master.connect()
    client.send(TOPIC, b"far timer", 1, {"TIMER_DELAY_MS": str(FAR_MS), "UNIQ_KEY": "FA"}).ok()

    def position():
        read_ms, _, offset = struct.unpack_from(">3q", check.read_bytes())
        return read_ms, offset

    check = slave.store / "config" / "timercheck"
    wait_until(lambda: position()[1] == 2, 30, "the slave to take in both timers")
    parked_ms = now_ms() + ROLL_WINDOW_SLOTS * 1000
    wait_until(lambda: position()[0] > parked_ms, 30, "the slave to pass the parked slot")


def bodies(client, queue):
    return [record.body for record in client.pull_all(TOPIC, queue)]


@pytest.mark.parametrize("version", ["5.5.0", "4.9.5"])
def test_an_apache_slave_copies_everything_and_can_take_over(cluster, namesrv, version):
    is_5 = version != "4.9.5"
    master = cluster.broker(
        namesrv, mappedFileSizeCommitLog=SEGMENT_SIZE, messageDelayLevel="1s 1h"
    )
    make_history(master)
    master.restart(brokerRole="SYNC_MASTER", slaveTimeout=30_000, haRecoveryTimeout=0)
    client = master.connect()
    assert client.send(TOPIC, b"alone").code == Result.SLAVE_NOT_AVAILABLE

    slave = cluster.slave(
        master,
        server=Apache(version, heap="256m"),
        messageDelayLevel="1s 1h",
        timerRollWindowSlot=ROLL_WINDOW_SLOTS,
    )
    wait_in_sync(master)
    assert namesrv.members(master.name) == {0: master.address, 1: slave.address}
    client.send(TOPIC, b"held twice").ok()
    [link] = ha_status(master)["haConnectionInfo"]
    assert link["slaveAckOffset"] > len(b"".join(HISTORY))
    wait_for_metadata(slave, has_pop=is_5)
    wait_copied(master, slave, TOPIC, 2)
    if is_5:
        leave_far_timer(master, slave)
    assert client.max_offset(TOPIC, 1) == 2
    master.kill()

    slave.stop()
    if is_5:
        command = [binary("mqadmin"), "handBackStore", slave.store, "-c", slave.config_path]
        subprocess.run(command, check=True, timeout=60)
    slave.promote(messageDelayLevel="1s 1s", timerRollWindowSlot=None)

    client = slave.connect()
    assert bodies(client, 0) == [*HISTORY, b"alone", b"held twice"]
    assert client.query_offset(GROUP, TOPIC) == 17
    expected = {b"delayed, delivered", b"timer, delivered", b"delayed"}
    expected |= {b"far timer"} if is_5 else set()
    wait_until(lambda: expected <= set(bodies(client, 1)), 60, "what was pending")
    assert sorted(bodies(client, 1)) == sorted(expected)
