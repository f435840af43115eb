"""mqadmin's commands for groups that elect their master."""

import re
import subprocess
from itertools import pairwise

import pytest

from harness import Request, wait_until
from harness.apache import Apache
from harness.commands import mqadmin_json
from harness.commands import run_mqadmin as run
from harness.failover import log_end

pytestmark = pytest.mark.crocket_only

TOPIC = "orders"


@pytest.fixture
def group(cluster, namesrv):
    return cluster.failover_group(namesrv, eventLoops=2)


def facts(output):
    return dict(re.findall(r"^#(\S+)\t(.*)$", output, re.MULTILINE))


def listed(title, output):
    return set(re.findall(rf"^{title}:\t.*brokerAddress='([^']*)'", output, re.MULTILINE))


def state(group, *flags):
    return run("getSyncStateSet", "-b", group.name, *flags, "-n", group.namesrv.address).stdout


def wait_in_sync(group, members):
    addresses = {member.address for member in members}
    wait_until(lambda: listed("InSyncReplica", state(group)) == addresses, what="the in-sync set")


def member_id(group, member):
    return group.members.index(member) + 1


def elect(group, *flags, status=0):
    return run("electMaster", "-bn", group.name, *flags, "-n", group.namesrv.address, status=status)


@pytest.mark.threaded
def test_the_office_is_handed_over_and_each_command_shows_it(group):
    old, successor = group.master(), group.followers()[-1]
    old.create_topic(TOPIC)
    old.connect().send(TOPIC, b"before").ok()
    wait_in_sync(group, group.members)
    # A member shows its state as of its last tick.
    wait_until(lambda: facts(state(group))["ConfirmOffset"] != "0", what="a confirm offset")
    first = facts(state(group))
    assert (first["MasterAddr"], first["SyncStateSetNums"]) == (old.address, "3")
    assert 0 < int(first["ConfirmOffset"]) <= log_end(old)

    said = facts(elect(group, "-b", member_id(group, successor)).stdout)

    assert said["BrokerMasterAddr"] == successor.address
    assert int(said["MasterEpoch"]) > int(first["MasterEpoch"])
    assert group.wait_caught_up() is successor
    successor.connect().send(TOPIC, b"after").ok()
    assert [r.body for r in successor.connect().pull_all(TOPIC)] == [b"before", b"after"]
    wait_in_sync(group, group.members)
    at_follower = run("getSyncStateSet", "-a", old.address, "-b", group.name).stdout
    assert facts(at_follower)["MasterBrokerId"] == str(member_id(group, successor))

    for member in group.members:
        member.wait_registered()
    tables = run("getBrokerEpoch", "-c", "DefaultCluster", "-n", group.namesrv.address).stdout
    assert tables.count("#brokerAddr") == 3
    for table in tables.split("#clusterName")[1:]:
        entries = re.findall(r"epoch=(\d+), startOffset=(\d+), endOffset=(\d+)", table)
        assert [entry[0] for entry in entries[-2:]] == [first["MasterEpoch"], said["MasterEpoch"]]
        assert all(before[2] == after[1] for before, after in pairwise(entries))

    status = run("haStatus", "-c", "DefaultCluster", "-n", group.namesrv.address).stdout
    assert (facts(status)["MasterAddr"], facts(status)["SlaveNum"]) == (successor.address, "2")
    assert facts(run("haStatus", "-b", old.address).stdout)["State"] == "copying"

    address, epoch = group.namesrv.address, int(said["MasterEpoch"])
    (found,) = mqadmin_json("getSyncStateSet", "-b", group.name, "-n", address)["groups"]
    assert (found["brokerName"], found["state"]["masterEpoch"]) == (group.name, epoch)
    brokers = mqadmin_json("getBrokerEpoch", "-b", group.name, "-n", address)["brokers"]
    assert [broker["epochs"][-1]["epoch"] for broker in brokers] == [epoch] * 3
    leader = facts(run("getControllerMetaData", "-a", old.address).stdout)
    assert leader["ControllerLeaderAddress"] == successor.address
    metadata = mqadmin_json("getControllerMetaData", "-a", old.address)
    assert (metadata["leaderAddress"], len(metadata["peers"])) == (successor.address, 3)

    elected = mqadmin_json("electMaster", "-bn", group.name, "-n", address)
    assert elected["masterAddress"] != successor.address
    assert elected["masterEpoch"] > epoch


def test_what_stands_in_the_way_is_named(group):
    master, (dead, last) = group.master(), group.followers()
    epoch = facts(state(group))["MasterEpoch"]
    assert "its ids are 1..3" in elect(group, "-b", 4, status=1).stderr
    assert "is the master already" in elect(group, "-b", member_id(group, master), status=1).stderr
    other = run("electMaster", "-a", master.address, "-bn", "other", status=1)
    assert "knows nothing of other" in other.stderr
    absent = run("getBrokerEpoch", "-b", "other", "-n", group.namesrv.address, status=1)
    assert "no broker other is registered" in absent.stderr
    assert master.connect().call(Request.CONTROLLER_GET_SYNC_STATE_DATA, body=b"[").code != 0

    dead.kill()
    wait_in_sync(group, [master, last])
    assert listed("NotInSyncReplica", state(group)) == {dead.address}
    elect(group, "-b", member_id(group, dead), status=1)
    assert facts(state(group))["MasterEpoch"] == epoch

    master.kill()
    wait_until(lambda: "1 of" in facts(state(group, "-a", last.address)).get("Problem", ""))
    assert facts(state(group))["MasterAddr"] == "-"


def test_a_broker_in_no_group_says_so(namesrv, broker):
    for command, flag in (
        ("getSyncStateSet", "-b"),
        ("getBrokerEpoch", "-b"),
        ("electMaster", "-bn"),
    ):
        done = run(command, flag, broker.name, "-n", namesrv.address, status=1)
        assert "in no failover group" in done.stderr


@pytest.mark.full
def test_apaches_tool_takes_a_member_for_its_controller(group, tmp_path):
    def apache(*words):
        command = [*Apache("5.5.0").command("mqadmin", tmp_path), *map(str, words)]
        command += ["-n", group.namesrv.address]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    successor = group.followers()[0]
    names = ("-c", "DefaultCluster", "-bn", group.name, "-b", member_id(group, successor))
    said = facts(apache("electMaster", "-a", successor.address, *names))
    assert said["BrokerMasterAddr"] == successor.address
    assert group.wait_caught_up() is successor

    wait_in_sync(group, group.members)
    shown = apache("getSyncStateSet", "-a", group.followers()[0].address, "-b", group.name)
    assert facts(shown)["MasterAddr"] == successor.address
    assert listed("InSyncReplica", shown) == {member.address for member in group.members}
    assert apache("getBrokerEpoch", "-b", group.name).count(f"epoch={said['MasterEpoch']},") == 3
