"""What a SYNC_MASTER's sends wait for, and what they are told."""

import pytest

from harness.codes import Request, Result
from harness.replicas import wait_in_sync
from harness.waiting import wait_until

pytestmark = pytest.mark.crocket_only

LONG_MS = 60_000


@pytest.fixture
def linked(cluster, namesrv):
    """Starts a master, and a slave behind a relay."""

    def start(**settings):
        master = cluster.broker(namesrv, brokerRole="SYNC_MASTER", haRecoveryTimeout=0, **settings)
        master.create_topic("t")
        relay = cluster.relay(master.ha_port)
        slave = cluster.slave(master, haMasterAddress=relay.address)
        wait_in_sync(master)
        return master, slave, relay

    return start


@pytest.mark.parametrize(
    ("settings", "result"),
    [
        ({}, Result.SLAVE_NOT_AVAILABLE),
        ({"inSyncReplicas": 1}, Result.SUCCESS),
        ({"enableAutoInSyncReplicas": True}, Result.SUCCESS),
        ({"enableAutoInSyncReplicas": True, "minInSyncReplicas": 2}, Result.SLAVE_NOT_AVAILABLE),
    ],
)
def test_a_master_without_slaves_stores_and_says_so(cluster, settings, result):
    master = cluster.broker(brokerRole="SYNC_MASTER", haRecoveryTimeout=0, **settings)
    with master.connect() as client:
        client.create_topic("t")
        reply = client.send("t", b"kept")
        assert (reply.code, reply.fields["queueOffset"]) == (result, "0")
        client.send("t", b"unawaited", properties={"WAIT": "false"}).ok()
        assert [record.body for record in client.pull_all("t")] == [b"kept", b"unawaited"]


@pytest.mark.threaded
@pytest.mark.parametrize("flush", ["ASYNC_FLUSH", "SYNC_FLUSH"])
def test_sends_wait_together_and_hold_nothing_else_up(linked, flush):
    master, slave, relay = linked(slaveTimeout=LONG_MS, flushDiskType=flush)
    with master.connect() as client, slave.connect() as copy:
        relay.stall()
        frames = [client.send_frame("t", b"%d" % number) for number in range(200)]
        waiting = [client.begin(frame.code, frame.fields, frame.body) for frame in frames]
        wait_until(lambda: client.max_offset("t") == 200, what="all to be stored")
        client.send("t", queue=1, properties={"WAIT": "false"}).ok()
        assert copy.max_offset("t") == 0
        relay.mend()
        for opaque in waiting:
            client.reply(opaque).ok()
        master.kill()
        assert len(copy.pull_all("t")) == 200


def test_a_silent_slave_gives_a_timeout_and_then_falls_out_of_sync(linked):
    master, _, relay = linked(slaveTimeout=100, haMaxGapNotInSync=5000)
    with master.connect() as client:
        relay.stall()
        late = client.send("t")
        assert (late.code, late.fields["queueOffset"]) == (Result.FLUSH_SLAVE_TIMEOUT, "0")
        assert "slaveTimeout" in late.remark
        assert client.send("t", b"x" * 5000).code == Result.SLAVE_NOT_AVAILABLE
        relay.mend()
        wait_until(lambda: client.send("t").code == Result.SUCCESS, what="the slave to catch up")


def test_a_waiting_send_is_answered_when_its_slave_goes(linked):
    master, _, relay = linked(slaveTimeout=LONG_MS)
    with master.connect() as client:
        relay.stall()
        frame = client.send_frame("t")
        waiting = client.begin(frame.code, frame.fields, frame.body)
        wait_until(lambda: client.max_offset("t") == 1, what="it to be stored")
        relay.cut()
        assert client.reply(waiting).code == Result.SLAVE_NOT_AVAILABLE


def test_a_send_back_waits_for_the_slave_but_succeeds_without_one(linked):
    master, slave, relay = linked(slaveTimeout=LONG_MS)
    with master.connect() as client, slave.connect() as copy:
        client.send("t").ok()
        [failed] = client.pull_all("t")
        fields = {"offset": failed.commit_log_offset, "group": "g", "delayLevel": -1}
        client.call(Request.CONSUMER_SEND_MSG_BACK, fields).ok()
        relay.stall()
        waiting = client.begin(Request.CONSUMER_SEND_MSG_BACK, fields)
        wait_until(lambda: client.max_offset("%DLQ%g") == 2, what="it to be stored")
        assert waiting not in client.replies
        relay.mend()
        client.reply(waiting).ok()
        wait_until(lambda: copy.max_offset("%DLQ%g") == 2, what="the slave to show it")
        relay.cut()
        client.call(Request.CONSUMER_SEND_MSG_BACK, fields).ok()


@pytest.mark.full
def test_a_stopping_master_never_calls_an_uncopied_send_ok(linked):
    master, _, relay = linked(slaveTimeout=LONG_MS)
    with master.connect() as client:
        relay.stall()
        frame = client.send_frame("t")
        waiting = client.begin(frame.code, frame.fields, frame.body)
        wait_until(lambda: client.max_offset("t") == 1, what="it to be stored")
        master.stop()
        assert client.reply(waiting).code in (
            Result.FLUSH_SLAVE_TIMEOUT,
            Result.SLAVE_NOT_AVAILABLE,
        )


@pytest.mark.parametrize(
    ("lowers", "result"), [(False, Result.SLAVE_NOT_AVAILABLE), (True, Result.SUCCESS)]
)
def test_three_copies_take_two_slaves(cluster, linked, lowers, result):
    master, _, relay = linked(
        inSyncReplicas=3, enableAutoInSyncReplicas=lowers, minInSyncReplicas=2, slaveTimeout=LONG_MS
    )
    with master.connect() as client:
        assert client.send("t").code == result
        cluster.slave(master)
        wait_in_sync(master, 2)
        client.send_batch("t", [b"a", b"b"]).ok()
        relay.stall()
        frame = client.send_frame("t")
        waiting = client.begin(frame.code, frame.fields, frame.body)
        wait_in_sync(master, 1)
        relay.cut()
        assert client.reply(waiting).code == result
