"""Purging dead letters."""

import os
import shutil

import pytest

from harness.codes import Request, Result
from harness.replicas import cut_tail, wait_copied
from harness.waiting import wait_until

pytestmark = pytest.mark.crocket_only

DLQ = "%DLQ%g"


def bury(client, *bodies):
    client.create_topic(DLQ, 1)
    return [client.send(DLQ, body, 0, {"KEYS": "k"}).ok().fields["msgId"] for body in bodies]


def purge(client, offset, **fields):
    defaults = {"consumerGroup": "g", "queueId": 0, "offset": offset}
    return client.call(Request.PURGE_DEAD_LETTERS, defaults | fields)


def letters(client):
    return [record.body for record in client.pull_all(DLQ, offset=client.min_offset(DLQ))]


@pytest.mark.parametrize("flush", ["ASYNC_FLUSH", "SYNC_FLUSH"])
def test_a_purge_lasts_and_spares_later_letters(cluster, flush):
    broker = cluster.broker(flushDiskType=flush)
    client = broker.connect()
    first, _, _ = bury(client, b"a", b"b", b"late")
    assert purge(client, 4).code == Result.INVALID_PARAMETER
    assert purge(client, 1, consumerGroup="other").code == Result.INVALID_PARAMETER
    counts = [purge(client, offset).ok().fields["purgedCount"] for offset in (2, 2, 1)]
    assert counts == ["2", "0", "0"]
    assert client.pull(DLQ).code == Result.PULL_OFFSET_MOVED
    assert client.call(Request.VIEW_MESSAGE_BY_ID, {"offset": int(first[16:], 16)}).code != 0

    broker.kill()
    assert letters(broker.start().connect()) == [b"late"]
    assert letters(broker.restart().connect()) == [b"late"]
    broker.stop()
    shutil.rmtree(broker.store / "consumequeue")
    assert letters(broker.start().connect()) == [b"late"]


def test_a_purge_does_not_outlive_its_topic(cluster):
    broker = cluster.broker()
    client = broker.connect()
    bury(client, b"a", b"b")
    purge(client, 2).ok()
    client.call(Request.DELETE_TOPIC_IN_BROKER, {"topic": DLQ}).ok()
    assert (client.min_offset(DLQ), client.max_offset(DLQ)) == (0, 0)
    bury(client, b"c", b"d", b"e")
    assert letters(client) == [b"c", b"d", b"e"]
    broker.kill()
    assert letters(broker.start().connect()) == [b"c", b"d", b"e"]
    client = broker.restart().connect()
    assert letters(client) == [b"c", b"d", b"e"]
    purge(client, 1).ok()
    assert letters(client) == [b"d", b"e"]


def test_the_log_expires_under_a_purge_and_past_it(cluster):
    broker = cluster.broker(mappedFileSizeCommitLog=256 * 1024, cleanResourceInterval=50)
    client = broker.connect()
    bodies = [b"%02d" % number * 8192 for number in range(60)]
    bury(client, *bodies)
    purge(client, 20).ok()

    def expire_first_segment():
        first = min((broker.store / "commitlog").glob("0*"))
        os.utime(first, (0, 0))
        client.call(Request.DELETE_EXPIRED_COMMITLOG).ok()
        wait_until(lambda: not first.exists(), what="the segment to go")

    expire_first_segment()
    assert letters(client) == bodies[20:]
    expire_first_segment()
    assert 20 < client.min_offset(DLQ) < 40
    assert letters(client) == bodies[client.min_offset(DLQ) :]
    assert "rebuilding" not in broker.log()


@pytest.mark.threaded
def test_slaves_follow_a_purge_and_take_none_themselves(cluster, namesrv):
    master, early = cluster.group(namesrv)
    client = master.connect()
    bury(client, b"a", b"b", b"c")
    purge(client, 2).ok()
    for slave in (early, cluster.slave(master)):
        wait_copied(master, slave, DLQ)
        copy = slave.connect()
        wait_until(lambda copy=copy: copy.min_offset(DLQ) == 2, what="the purge to arrive")
        assert purge(copy, 3).code == Result.SYSTEM_ERROR
    master.stop()
    assert letters(early.promote().connect()) == [b"c"]


def test_a_purge_beyond_a_promoted_slaves_log_hides_no_new_letter(cluster, namesrv):
    master = cluster.broker(namesrv)
    client = master.connect()
    _, second, _ = bury(client, b"a", b"b", b"c")
    purge(client, 3).ok()
    slave = cluster.slave(master, flushIntervalCommitLog=3_600_000)
    wait_copied(master, slave, DLQ)
    slave.kill()
    master.stop()
    cut_tail(slave, int(second[16:], 16))  # Its seed has the purge, and its log only one letter.
    client = slave.promote().connect()
    assert (client.min_offset(DLQ), client.max_offset(DLQ)) == (1, 1)
    bury(client, b"d", b"e")
    assert letters(client) == [b"d", b"e"]
    slave.kill()
    assert letters(slave.start().connect()) == [b"d", b"e"]


@pytest.mark.full
def test_a_purge_survives_a_failover(cluster, namesrv):
    group = cluster.failover_group(namesrv)
    master = group.master()
    client = master.connect()
    bury(client, b"a", b"b")
    purge(client, 1).ok()
    master.kill()
    assert letters(group.master(other_than=master).connect()) == [b"b"]
