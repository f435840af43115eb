"""The stream in a group that elects its master: who is served, and how logs come to agree."""

import pytest

from harness.codes import Request
from harness.failover import log_end
from harness.mock_follower import FETCH, FOLLOW, MockFollower, RefusedError
from harness.replicas import ha_status, wait_copied
from harness.waiting import wait_until
from harness.wire import Connection

pytestmark = pytest.mark.crocket_only

SMALL = {"mappedFileSizeCommitLog": 64 << 10, "eventLoops": 1}


def numbered(first, count):
    return [(b"%d " % number).ljust(1000, b".") for number in range(first, first + count)]


def send(broker, messages):
    with broker.connect() as client:
        for reply in client.pipeline([client.send_frame("orders", body) for body in messages]):
            reply.ok()
    return messages


def bodies(broker):
    with broker.connect() as client:
        return [record.body for record in client.pull_all("orders", 0, client.min_offset("orders"))]


def log_bytes(broker, end):
    segments = sorted(
        path for path in (broker.store / "commitlog").iterdir() if path.name.isdigit()
    )
    return b"".join(path.read_bytes() for path in segments)[:end]


def assert_all_hold(group, sent):
    master = group.wait_caught_up()
    end = log_end(group.followers()[0])
    for member in group.running():
        wait_copied(master, member, "orders")
        wait_until(lambda member=member: log_end(member) >= end)
        assert bodies(member) == sent
        assert log_bytes(member, end) == log_bytes(master, end)


def test_only_members_may_copy_the_log(cluster, namesrv):
    group = cluster.failover_group(namesrv, **SMALL)
    master = group.master()
    with Connection(master.ha_address) as apache_slave:
        apache_slave.write(bytes(8))
        assert apache_slave.wait_closed()
    wait_until(lambda: "enableDLegerCommitLog rules out Apache's stream" in master.log())
    with MockFollower(master) as slave, pytest.raises(RefusedError, match="enableDLegerCommitLog"):
        slave.greet(9)
    terms = f" enableDLegerCommitLog=true dLegerGroup={group.name}"
    for intent in (FOLLOW, FETCH):
        with MockFollower(master) as slave, pytest.raises(RefusedError, match="only members"):
            slave.greet(9, more_terms=terms).hello(intent)
    assert len(ha_status(master)["haConnectionInfo"]) == 2
    with group.followers()[0].connect() as client:
        assert "re-seeds by itself" in client.call(Request.RESEED_SLAVE).remark


@pytest.mark.threaded
def test_a_member_that_missed_epochs_copies_them_and_can_lead(cluster, namesrv):
    group = cluster.failover_group(namesrv, **SMALL)
    group.create_topic("orders", 1)
    sent = send(group.master(), numbered(0, 10))
    group.wait_caught_up()
    absent = group.followers()[0]
    absent.stop()
    # An epoch that begins within a segment and spans others, an empty one, and one more.
    for count in (150, 0, 10):
        group.master().restart()
        sent += send(group.master(), numbered(len(sent), count))
    absent.start()
    assert_all_hold(group, sent)

    master = group.master()
    behind = next(member for member in group.followers() if member is not absent)
    behind.stop()
    sent += send(master, numbered(len(sent), 1))
    master.kill()
    behind.start()
    assert group.master(other_than=master) is absent
    assert_all_hold(group, sent)
    assert not any("copy the log anew" in member.log() for member in group.members)


@pytest.mark.full
def test_a_member_that_retention_has_passed_reseeds_and_counts_again(cluster, namesrv):
    expiring = {"fileReservedTime": 0, "deleteCommitLogFilesInterval": 0}
    group = cluster.failover_group(namesrv, **SMALL, **expiring)
    group.create_topic("orders", 1)
    send(group.master(), numbered(0, 10))
    master = group.wait_caught_up()
    passed, other = group.followers()
    passed.stop()
    send(master, numbered(10, 300))
    client = master.connect()

    def expired():
        client.call(Request.DELETE_EXPIRED_COMMITLOG).ok()
        return client.max_offset("orders") - client.min_offset("orders") < 64

    wait_until(expired, what="old segments to go")
    passed.spawn()
    wait_until(lambda: "took the topics" in passed.log().partition("copy the log anew")[2])
    group.wait_caught_up()
    other.stop()
    send(master, numbered(310, 1))
    wait_copied(master, passed, "orders")
    assert bodies(passed) == bodies(master)
    assert passed.connect().min_offset("orders") > 10


@pytest.mark.full
def test_members_with_other_logs_from_before_the_group_save_them(cluster, namesrv):
    """Neither can follow until it has re-seeded, so the master is not open while they compare."""
    group = cluster.failover_group(namesrv, start=False, **SMALL)
    logs = [numbered(0, 30), numbered(100, 20), numbered(200, 10)]
    for member, messages in zip(group.members, logs, strict=True):
        member.restart(enableDLegerCommitLog=False).create_topic("orders", 1)
        send(member, messages)
        member.stop()
        member.settings["enableDLegerCommitLog"] = True
    assert group.start().master() is group.members[0]
    assert_all_hold(group, logs[0])
    for member, messages in zip(group.members[1:], logs[1:], strict=True):
        (saved,) = (member.store / "crocket" / "diverged").iterdir()
        tail = saved.read_bytes()
        assert all(body in tail for body in messages)
