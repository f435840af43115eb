"""mqadmin's commands for masters and slaves, and mqbench reading from a slave."""

import re
from pathlib import Path

import pytest

from bench.load import BenchError, Shape, Topic
from harness import wait_until
from harness.commands import mqadmin_json
from harness.commands import run_mqadmin as run
from harness.replicas import ha_status, wait_copied, wait_in_sync

pytestmark = pytest.mark.crocket_only

TOPIC = "orders"


def facts(done):
    return dict(re.findall(r"^#(\S+)\t(.*)$", done.stdout, re.MULTILINE))


def slave_rows(done):
    table = done.stdout.partition("#SlaveAddr")[2].splitlines()[1:]
    return [line.replace("Fall Behind", "Behind").split() for line in table]


def test_ha_status_shows_each_slaves_lag(cluster, namesrv):
    master, prompt = cluster.group(namesrv, role="ASYNC_MASTER", haMaxGapNotInSync=4096)
    link = cluster.relay(master.ha_port)
    late = cluster.slave(master, haMasterAddress=link.address)
    master.create_topic(TOPIC)
    wait_in_sync(master, 2)
    link.stall()
    master.connect().send(TOPIC, bytes(5000)).ok()
    wait_in_sync(master, 1)

    done = run("haStatus", "-c", "DefaultCluster", namesrv_addr=namesrv.address)

    said = facts(done)
    assert [said[key] for key in ("MasterAddr", "SlaveNum", "InSyncSlaveNum")] == [
        master.address,
        "2",
        "1",
    ]
    first, second = sorted(slave_rows(done), key=lambda row: row[-2])
    assert (first[2], first[4], first[-2:]) == ("0", "OK", ["1", prompt.address])
    assert (second[4], second[-2:]) == ("Behind", ["2", late.address])
    assert int(second[2]) == int(said["MasterCommitLogMaxOffset"]) - int(second[1]) > 5000

    own = facts(run("haStatus", "-b", prompt.address))
    assert (own["MasterAddr"], own["State"], own["Diff"]) == (master.ha_address, "copying", "0")
    assert own["CommitLogMaxOffset"] == said["MasterCommitLogMaxOffset"]
    (found,) = mqadmin_json("haStatus", "-b", master.address)["brokers"]
    lags = {slave["address"]: (slave["lagBytes"], slave["inSync"]) for slave in found["slaves"]}
    assert lags == {prompt.address: (0, True), late.address: (int(second[2]), False)}
    link.mend()


def test_reseed_slave_saves_the_tail_of_a_diverged_slave(cluster, namesrv):
    old, new = cluster.group(namesrv, role="ASYNC_MASTER", slaveReadEnable=True)
    old.create_topic(TOPIC, 1)
    old.connect().send(TOPIC, b"shared").ok()
    wait_copied(old, new, TOPIC)
    new.stop()
    old.connect().send(TOPIC, b"only on the old master").ok()
    old.stop()
    new.promote().connect().send(TOPIC, b"only on the new master").ok()
    old.restart(brokerRole="SLAVE", brokerId=1)
    wait_until(lambda: ha_status(new)["haConnectionInfo"])

    assert [row[4] for row in slave_rows(run("haStatus", "-b", new.address))] == ["Diverged"]
    wait_until(lambda: facts(run("haStatus", "-b", old.address))["State"] == "diverged")
    assert "slave" in run("reseedSlave", "-b", new.address, status=1).stderr

    saved = Path(re.search(r" in (\S+) on", run("reseedSlave", "-b", old.address).stdout)[1])

    assert b"only on the old master" in saved.read_bytes()
    assert b"shared" not in saved.read_bytes()
    wait_in_sync(new)
    old.wait_registered()
    wait_copied(new, old, TOPIC)
    bodies = [record.body for record in old.connect().pull_all(TOPIC)]
    assert bodies == [b"shared", b"only on the new master"]


def test_write_permission_is_wiped_and_added_on_every_name_server(cluster):
    namesrvs = [cluster.namesrv(), cluster.namesrv()]
    broker = cluster.broker(*namesrvs)
    broker.create_topic(TOPIC)
    addresses = ";".join(namesrv.address for namesrv in namesrvs)

    def change(command, name=broker.name, status=0):
        return run(command, "-b", name, namesrv_addr=addresses, status=status)

    def perms():
        return [n.route(TOPIC)["queueDatas"][0]["perm"] for n in namesrvs if n.process]

    assert change("wipeWritePerm").stdout.count("wipe write perm of broker[broker-a]") == 2
    assert perms() == [4, 4]
    added = mqadmin_json("addWritePerm", "-b", broker.name, "-n", addresses)["nameServers"]
    assert sorted(each["address"] for each in added) == sorted(addresses.split(";"))
    assert perms() == [6, 6]

    assert "no route to broker broker-z" in change("wipeWritePerm", "broker-z", status=1).stderr
    assert "NameServer" in run("wipeWritePerm", "-b", broker.name, status=1).stderr
    namesrvs[0].stop()
    assert namesrvs[0].address in change("wipeWritePerm", status=1).stderr
    assert perms() == [4]


def test_mqbench_reads_the_slave_that_it_is_told_to(cluster, namesrv):
    master, slave = cluster.group(namesrv, role="ASYNC_MASTER", slaveReadEnable=True)
    link = cluster.relay(master.ha_port)
    slave.restart(haMasterAddress=link.address).wait_registered()
    topic = Topic(master.create_topic(TOPIC, 1), namesrv.address)
    topic.produce(Shape(1, 1), 5)
    wait_copied(master, slave, TOPIC)
    assert topic.read_back(broker_id=1).messages == 5

    link.cut()
    topic.produce(Shape(1, 1), 1)

    with pytest.raises(BenchError, match="broker 1 gave back 5"):
        topic.read_back(broker_id=1)
    with pytest.raises(BenchError, match="no slave with the id 2"):
        topic.read_back(broker_id=2)
