"""Access control between brokers: who gets the log, and how users reach every copy."""

import socket

import pytest

from harness import Connection, Request, Result, wait_until
from harness.access import ADMIN, Login, SigningClient, acl1_settings, acl2_settings
from harness.mock_follower import Kind, MockFollower, RefusedError
from harness.replicas import as_peer, delete_disk, wait_copied, wait_in_sync
from harness.tls import Authority

pytestmark = pytest.mark.crocket_only
TOPIC = "orders"
SECRET = "open sesame"
GUARDED = acl2_settings() | {"haSecret": SECRET}
ALICE, BOB = Login("alice", "alices-password"), Login("bob", "bobs-password")


def enrol(master, *logins):
    with as_peer(master) as admin:
        admin.create_topic(TOPIC)
        for login in logins:
            admin.create_user(login).ok()
            admin.grant(login.name, f"Topic:{TOPIC}", "Pub", "Sub", "Get").ok()


def delete(master, login):
    with as_peer(master) as admin:
        admin.call(Request.AUTH_DELETE_USER, {"username": login.name}).ok()


def lets_in(broker, login):
    with SigningClient(broker.address, tls=broker.tls).signed_as(login) as client:
        reply = client.call(Request.GET_MAX_OFFSET, {"topic": TOPIC, "queueId": 0})
    assert reply.code in (Result.SUCCESS, Result.NO_PERMISSION), reply
    return reply.code == Result.SUCCESS


def test_without_a_secret_a_guarded_log_goes_to_nobody(cluster):
    master = cluster.broker(**acl2_settings())
    with MockFollower(master) as follower:
        follower.greet()
        with pytest.raises(RefusedError, match="access control needs haSecret"):
            follower.receive(Kind.VERDICT)
    with Connection(master.ha_address) as apache:
        apache.write(bytes(8))
        assert apache.wait_closed()
    assert "haApacheSlaves" in master.log()


def test_an_apache_slave_is_admitted_by_its_address(cluster):
    master = cluster.broker(haApacheSlaves="::1, 127.0.0.2", **GUARDED)
    enrol(master)
    for source, admitted in (("127.0.0.1", False), ("127.0.0.2", True)):
        with socket.create_connection(("127.0.0.1", master.ha_port), 30, (source, 0)) as apache:
            apache.sendall(bytes(8))
            assert bool(apache.recv(1)) == admitted


def test_a_guarded_member_does_not_start_without_a_secret(cluster, namesrv):
    member = cluster.failover_group(namesrv, start=False, **acl2_settings()).members[0]
    assert member.spawn().wait_exit() != 0
    assert "access control needs haSecret" in member.log()


def test_users_never_cross_in_the_clear(cluster):
    master = cluster.broker(**GUARDED)
    enrol(master, ALICE)
    with MockFollower(master) as follower:
        follower.greet(secret=SECRET).hello()
        _, sealed = follower.receive(Kind.USERS)
    assert len(sealed) > len(ALICE.secret)
    stored = b"".join(path.read_bytes() for path in (master.store / "commitlog").iterdir())
    for text in (ALICE.name, ALICE.secret, ADMIN.secret):
        assert text.encode() not in sealed + stored


def test_users_reach_a_slave_and_return_to_a_master_that_lost_its_disk(cluster, namesrv):
    master = cluster.broker(namesrv, brokerRole="SYNC_MASTER", **GUARDED)
    enrol(master, ALICE, BOB)
    slave = cluster.slave(master, **GUARDED)
    wait_in_sync(master)
    assert lets_in(slave, ALICE)
    assert lets_in(slave, BOB)
    delete(master, BOB)
    wait_in_sync(master)
    assert not lets_in(slave, BOB)

    master.kill()
    delete_disk(master)
    master.restart(haRecoveryTimeout=60000)
    wait_in_sync(master)
    for broker in (master, slave):
        assert lets_in(broker, ALICE)
        assert not lets_in(broker, BOB)


def test_a_stale_member_brings_no_deleted_user_back(cluster, namesrv):
    group = cluster.failover_group(namesrv, preferredLeaderId="n0", **GUARDED)
    old = group.master()
    enrol(old, BOB)
    group.wait_caught_up()
    stale, fresh = group.followers()
    stale.stop()
    delete(old, BOB)
    enrol(old, ALICE)
    old.kill()
    stale.start()
    assert group.master(other_than=old) is fresh
    with SigningClient(fresh.address).signed_as(ALICE) as client:
        client.send(TOPIC).ok()
    old.start()
    group.wait_caught_up()
    for member in group.members:
        assert lets_in(member, ALICE)
        assert not lets_in(member, BOB)


@pytest.mark.full
def test_a_change_that_no_majority_holds_is_not_answered_and_gives_way(cluster, namesrv):
    group = cluster.failover_group(namesrv, **GUARDED)
    old = group.master()
    enrol(old, ALICE)
    group.wait_caught_up()
    others = group.followers()
    for member in others:
        member.kill()
    with as_peer(old) as admin:
        assert admin.create_user(BOB, "Super").code != Result.SUCCESS
    old.stop()
    for member in others:
        member.start()
    enrol(group.master(other_than=old))
    old.start()
    group.wait_caught_up()
    for member in group.members:
        assert lets_in(member, ALICE)
        assert not lets_in(member, BOB)


def test_certificates_can_stand_in_for_the_secret(cluster, tmp_path):
    authority = Authority(tmp_path / "certificates")
    tls = authority.settings(client_auth="require") | {"tls": authority.context(authority.identity)}
    options = tls | acl2_settings() | {"haTrustCertificates": True}
    master, slave = cluster.group(cluster.namesrv(**tls), **options)
    enrol(master, ALICE)
    wait_in_sync(master)
    assert lets_in(slave, ALICE)


def test_offsets_return_to_the_master_under_acl_1(cluster, namesrv, tmp_path):
    options = acl1_settings(tmp_path / "plain_acl.yml") | {"haSecret": SECRET}
    master, slave = cluster.group(namesrv, slaveReadEnable=True, **options)
    enrol(master)
    place = {"consumerGroup": "billing", "topic": TOPIC, "queueId": 0}
    with as_peer(master) as ours, as_peer(slave) as theirs:
        ours.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body={"groupName": "billing"}).ok()
        ours.send(TOPIC).ok()
        wait_copied(master, slave, TOPIC)
        theirs.call(Request.UPDATE_CONSUMER_OFFSET, place | {"commitOffset": 1}).ok()
        wait_until(
            lambda: ours.call(Request.QUERY_CONSUMER_OFFSET, place).fields.get("offset") == "1",
            what="the slave's offer",
        )
