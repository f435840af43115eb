"""The steps of docs/failover.md that turn brokers into a group in place, and back."""

import pytest

from harness import SERVERS, FailoverGroup, wait_until
from harness.failover import log_end
from harness.ports import PortBlock
from harness.replicas import log_bytes, wait_copied, wait_in_sync

pytestmark = pytest.mark.crocket_only

TOPIC, CONSUMERS = "orders", "billing"
SMALL = {"mappedFileSizeCommitLog": 32 << 10}
OLD = [b"old-%d" % number + bytes(1000) for number in range(50)]


def fill(master):
    master.create_topic(TOPIC, 1)
    client = master.connect()
    client.fill(TOPIC, OLD)
    client.pull(TOPIC, group=CONSUMERS).ok()
    client.commit_offset(CONSUMERS, TOPIC, 0, 7)


def bodies(broker):
    return [record.body for record in broker.connect().pull_all(TOPIC)]


def assert_survives_its_master(group, expected):
    """The group has what the old brokers had, in every member, and fails over."""
    first = group.start().wait_caught_up()
    assert bodies(first) == expected
    first.connect().send(TOPIC, b"new").ok()
    end = log_end(first)
    group.wait_caught_up()
    assert len({log_bytes(member, end) for member in group.members}) == 1

    first.kill()
    second = group.master(other_than=first)
    assert bodies(second) == [*expected, b"new"]
    assert second.connect().query_offset(CONSUMERS, TOPIC) == 7
    assert group.namesrv.brokers_of(TOPIC) == {group.name}
    assert second.connect().send(TOPIC).ok().fields["queueOffset"] == str(len(expected) + 1)


def empty_member(cluster, namesrv):
    return cluster.broker(namesrv, start=False, **SMALL)


def test_a_master_its_lagging_slave_and_an_empty_broker_become_a_group(cluster, namesrv):
    master, slave = cluster.group(namesrv, role="ASYNC_MASTER", **SMALL)
    fill(master)
    wait_in_sync(master)
    slave.stop()
    master.connect().send(TOPIC, b"only on the master").ok()
    master.stop()

    group = FailoverGroup([empty_member(cluster, namesrv), slave, master])
    for member in group.members:
        member.settings["preferredLeaderId"] = "n0"
    assert_survives_its_master(group, [*OLD, b"only on the master"])


def test_a_lone_master_becomes_a_group(cluster, namesrv):
    master = cluster.broker(namesrv, **SMALL)
    fill(master)
    master.stop()
    members = [empty_member(cluster, namesrv), empty_member(cluster, namesrv), master]
    assert_survives_its_master(FailoverGroup(members), OLD)


def test_what_a_repair_saved_does_not_keep_a_store_out_of_a_group(cluster, namesrv):
    master = cluster.broker(namesrv, **SMALL)
    fill(master)
    master.stop()
    saved = master.store / "crocket/lost/0-1"
    saved.parent.mkdir()
    saved.write_bytes(b"x")
    members = [empty_member(cluster, namesrv), empty_member(cluster, namesrv), master]
    assert_survives_its_master(FailoverGroup(members), OLD)
    assert saved.exists()


def test_a_diverged_slave_saves_its_own_records_on_joining(cluster, namesrv):
    master, slave = cluster.group(namesrv, role="ASYNC_MASTER", **SMALL)
    fill(master)
    wait_in_sync(master)
    master.stop()
    slave.promote().connect().send(TOPIC, b"only on the slave").ok()
    slave.stop()
    master.start().connect().send(TOPIC, bytes(5000)).ok()
    master.stop()

    group = FailoverGroup([slave, master, empty_member(cluster, namesrv)])
    assert_survives_its_master(group, [*OLD, bytes(5000)])
    [saved] = (slave.store / "crocket" / "diverged").iterdir()
    assert b"only on the slave" in saved.read_bytes()


@pytest.fixture
def controller_port():
    ports = PortBlock()
    yield ports.port
    ports.release()


@pytest.mark.full
@pytest.mark.early
def test_brokers_of_apaches_controller_mode_become_a_group(cluster, controller_port):
    apache, controller = SERVERS["apache-5.5.0"], f"127.0.0.1:{controller_port}"
    namesrv = cluster.namesrv(
        server=apache,
        enableControllerInNamesrv=True,
        controllerDLegerGroup="controllers",
        controllerDLegerPeers=f"n0-{controller}",
        controllerDLegerSelfId="n0",
        controllerStorePath=cluster.home / "controller",
    )
    mode = {"enableControllerMode": True, "controllerAddr": controller}
    options = {"server": apache, "brokerRole": "SLAVE", "brokerId": -1, **mode, **SMALL}
    master = cluster.broker(namesrv, **options)
    wait_until(lambda: namesrv.members(master.name).get(0) == master.address, 60, "a master")
    slave = cluster.broker(namesrv, **options)
    fill(master)
    wait_copied(master, slave, TOPIC)

    for broker in (slave, master):
        broker.stop()
        broker.server = SERVERS["crocket"]
        broker.settings |= broker.server.default_settings("mqbroker") | dict.fromkeys(mode)
    group = FailoverGroup([slave, master, empty_member(cluster, namesrv)])
    for member in group.members:
        member.settings["preferredLeaderId"] = "n1"
    assert_survives_its_master(group, OLD)
