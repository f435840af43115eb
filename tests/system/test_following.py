"""A Crocket slave copies a Crocket master, whatever happens to either or to the link."""

import subprocess
from pathlib import Path

import pytest

from harness import binary
from harness.codes import Request, Result
from harness.replicas import cut_tail, delete_disk, ha_status, wait_copied, wait_in_sync
from harness.waiting import wait_until

pytestmark = pytest.mark.crocket_only

SMALL = {"mappedFileSizeCommitLog": 64 << 10, "slaveReadEnable": True, "eventLoops": 1}


def numbered(first, count, size=1000):
    return [(b"%d " % number).ljust(size, b".") for number in range(first, first + count)]


def send(broker, messages):
    client = broker.connect()
    for reply in client.pipeline([client.send_frame("orders", body) for body in messages]):
        reply.ok()
    return messages


def bodies(broker):
    client = broker.connect()
    return [record.body for record in client.pull_all("orders", 0, client.min_offset("orders"))]


def log_end(broker):
    return ha_status(broker)["masterCommitLogMaxOffset"]


def has_diverged(slave):
    return slave.connect().call(Request.GET_REPLICATION_INFO).ok().fields["diverged"] == "true"


def wait_for_log(broker, text, times=1):
    wait_until(lambda: broker.log().count(text) >= times, what=f"the log to say {text!r}")


def expire_all_but_the_last_segment(master):
    master.restart(fileReservedTime=0, deleteCommitLogFilesInterval=0)
    client = master.connect()

    def expired():
        client.call(Request.DELETE_EXPIRED_COMMITLOG).ok()
        return client.max_offset("orders") - client.min_offset("orders") < 64

    wait_until(expired, what="old segments to go")


@pytest.fixture
def master(cluster, namesrv):
    master = cluster.broker(namesrv, **SMALL)
    master.create_topic("orders", 1)
    return master


@pytest.fixture
def slave(cluster, master):
    slave = cluster.slave(master, **SMALL)
    wait_in_sync(master)
    return slave


@pytest.fixture
def diverged(master, slave):
    """The slave keeps messages 100 to 169, which its master has lost."""
    send(master, numbered(0, 100))
    kept = log_end(master)
    send(master, numbered(100, 70))
    wait_in_sync(master)
    slave.stop()
    master.kill()
    cut_tail(master, kept)
    master.start()
    return kept


@pytest.mark.threaded
def test_a_new_slave_gets_the_whole_history_and_then_the_live_tail(cluster, master):
    sent = send(master, numbered(0, 300))
    slave = cluster.slave(master, **SMALL)
    sent += send(master, numbered(300, 100))
    wait_in_sync(master)
    assert bodies(slave) == sent
    for segment in (slave.store / "commitlog").glob("0*"):
        if int(segment.name) < log_end(master):
            assert segment.read_bytes() == (master.store / "commitlog" / segment.name).read_bytes()


def test_a_slave_resumes_after_a_stop_and_after_a_kill(master, slave):
    sent = []
    for end in (slave.stop, slave.kill):
        sent += send(master, numbered(len(sent), 80))
        end()
        sent += send(master, numbered(len(sent), 80))
        slave.start()
        wait_copied(master, slave, "orders")
        assert bodies(slave) == sent
    assert slave.log().count("took the topics") == 1


def test_the_largest_messages_pass_between_brokers_that_sync(cluster, namesrv):
    master, slave = cluster.group(namesrv, flushDiskType="SYNC_FLUSH", slaveReadEnable=True)
    master.create_topic("orders", 1)
    sent = numbered(0, 3, size=4 << 20)
    master.connect().fill("orders", sent)
    assert bodies(slave) == sent


def test_a_slave_finds_its_master_while_the_nameserver_is_down(namesrv, master, slave):
    namesrv.stop()
    slave.restart()
    sent = send(master, numbered(0, 3))
    wait_copied(master, slave, "orders")
    assert bodies(slave) == sent


@pytest.mark.parametrize("fault", ["cut", "stall"])
def test_a_slave_resumes_after_its_link_fails(cluster, master, fault):
    relay = cluster.relay(master.ha_port)
    quick = {"haSendHeartbeatInterval": 50, "haHousekeepingInterval": 400}
    slave = cluster.slave(master, haMasterAddress=relay.address, **SMALL, **quick)
    sent = send(master, numbered(0, 80))
    wait_in_sync(master)
    connections = relay.accepted
    getattr(relay, fault)()
    sent += send(master, numbered(80, 80))
    wait_until(lambda: relay.accepted > connections, what="the slave to dial again")
    assert len(bodies(slave)) == 80
    relay.mend()
    wait_copied(master, slave, "orders")
    assert bodies(slave) == sent


@pytest.mark.threaded
def test_a_slave_that_retention_has_passed_reseeds_itself(master, slave):
    send(master, numbered(0, 10))
    wait_in_sync(master)
    slave.stop()
    send(master, numbered(10, 300))
    expire_all_but_the_last_segment(master)
    slave.spawn()
    wait_for_log(slave, "retention has passed this slave")
    wait_in_sync(master)
    assert bodies(slave) == bodies(master) != []
    assert slave.connect().min_offset("orders") == master.connect().min_offset("orders") > 10


@pytest.mark.threaded
@pytest.mark.parametrize("overtaken", [False, True])
def test_a_diverged_slave_is_no_copy_until_it_is_reseeded(master, slave, diverged, overtaken):
    sent = numbered(0, 100) + send(master, numbered(1000, 150 if overtaken else 1))
    slave.start()
    wait_until(lambda: has_diverged(slave), what="the slave to notice")
    assert not any(link["inSync"] for link in ha_status(master)["haConnectionInfo"])
    assert slave.connect().max_offset("orders") == 170
    assert slave.connect().pull("orders").code == Result.SERVICE_NOT_AVAILABLE

    saved = slave.connect().call(Request.RESEED_SLAVE).ok().fields
    assert int(saved["commonOffset"]) == diverged
    tail = Path(saved["savedFile"]).read_bytes()
    assert len(tail) == int(saved["savedBytes"])
    assert [body for body in numbered(0, 170) if body in tail] == numbered(100, 70)
    wait_in_sync(master)
    assert bodies(slave) == sent
    assert not has_diverged(slave)
    assert Path(saved["savedFile"]).exists()


def test_retention_does_not_wipe_a_diverged_slave(master, slave, diverged):
    slave.start()
    wait_until(lambda: has_diverged(slave), what="the slave to notice")
    slave.stop()
    send(master, numbered(1000, 300))
    expire_all_but_the_last_segment(master)
    slave.start()
    wait_for_log(slave, "its log begins at")
    assert has_diverged(slave)
    tail = Path(slave.connect().call(Request.RESEED_SLAVE).ok().fields["savedFile"]).read_bytes()
    assert all(body in tail for body in numbered(0, 170))


@pytest.mark.threaded
def test_a_sound_slave_can_be_reseeded_while_it_copies_and_serves(master, slave):
    sent = send(master, numbered(0, 100))
    slave.connect().begin_pull("orders", 0, 100, suspend_ms=60_000)
    asker = slave.connect()
    request = asker.begin(Request.RESEED_SLAVE)
    sent += send(master, numbered(100, 100))
    saved = asker.reply(request).ok().fields
    assert saved["savedBytes"] == "0"
    assert "savedFile" not in saved
    wait_for_log(slave, "took the topics", times=2)
    wait_copied(master, slave, "orders")
    assert bodies(slave) == sent


def test_reseeding_is_refused_on_a_master_and_without_one(master, slave):
    sent = send(master, numbered(0, 3))
    assert "not a slave" in master.connect().call(Request.RESEED_SLAVE).remark
    master.stop()
    reply = slave.connect().call(Request.RESEED_SLAVE)
    assert reply.code == Result.SERVICE_NOT_AVAILABLE
    assert "left as it is" in reply.remark
    assert bodies(slave) == sent


@pytest.mark.threaded
@pytest.mark.parametrize("loss", ["tail", "disk"])
def test_a_returning_master_fetches_what_it_lost(master, slave, loss):
    master.restart(brokerRole="SYNC_MASTER")
    wait_in_sync(master)
    sent = send(master, numbered(0, 20))
    kept = log_end(master)
    sent += send(master, numbered(20, 150))
    master.connect().create_topic("late", 3)
    master.connect().pull("orders", group="billing", commitOffset=90).ok()
    wait_until(lambda: slave.connect().query_offset("billing", "orders") == 90, what="the offset")
    wait_in_sync(master)
    master.kill()
    if loss == "tail":
        cut_tail(master, kept + 100)
    else:
        delete_disk(master)
    master.start()
    assert bodies(master) == sent
    master.wait_routable("late")
    assert master.connect().query_offset("billing", "orders") == 90
    wait_in_sync(master)
    sent += send(master, numbered(170, 5))
    assert bodies(slave) == sent
    assert bodies(master.restart()) == sent
    assert "diverged" not in slave.log()


def test_a_returning_master_waits_for_the_slave_that_has_most(cluster, master, slave):
    behind = cluster.slave(master, **SMALL)
    sent = send(master, numbered(0, 10))
    kept = log_end(master)
    sent += send(master, numbered(10, 10))
    wait_in_sync(master, 2)
    behind.stop()
    sent += send(master, numbered(20, 10))
    wait_copied(master, slave, "orders")
    slave.stop()
    master.kill()
    cut_tail(master, kept)
    behind.start()
    master.settings["haRecoveryTimeout"] = 60_000
    master.spawn()
    wait_for_log(master, "fetched the log")
    assert "boot success" not in master.stdout()
    slave.start()
    assert bodies(master.wait_ready()) == sent
    wait_in_sync(master, 2)


def test_a_returning_master_asks_a_slave_whose_replacement_has_less(cluster, master, slave):
    replacement = cluster.slave(master, brokerId=slave.settings["brokerId"], **SMALL)
    sent = send(master, numbered(0, 10))
    wait_copied(master, replacement, "orders")
    replacement.stop()
    kept = log_end(master)
    sent += send(master, numbered(10, 10))
    wait_copied(master, slave, "orders")
    master.kill()
    cut_tail(master, kept)
    replacement.start()
    assert bodies(master.start()) == sent


def test_handing_back_does_not_make_a_master_forget_its_lost_tail(master, slave):
    kept = log_end(master)
    sent = send(master, numbered(0, 10))
    wait_copied(master, slave, "orders")
    master.kill()
    cut_tail(master, kept)
    command = [binary("mqadmin"), "handBackStore", master.store]
    refused = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
    assert bodies(master.start()) == sent
    assert refused.returncode == 1
    assert "removing crocket/slaves from" in refused.stderr
    master.stop()
    subprocess.run(command, capture_output=True, check=True, timeout=60)


@pytest.mark.full
def test_a_master_whose_slave_dies_amid_the_fetch_never_serves_a_part(cluster, namesrv):
    master, slave = cluster.group(namesrv, slaveReadEnable=True)
    master.create_topic("orders", 1)
    master.connect().fill("orders", numbered(0, 200, size=1 << 20))
    master.kill()
    delete_disk(master)
    master.settings["haRecoveryTimeout"] = 500
    master.spawn()
    wait_for_log(master, "took the topics")
    slave.kill()
    wait_until(
        lambda: master.process.poll() is not None or "boot success" in master.stdout(),
        what="the master to start or give up",
    )
    if "cannot fetch from" in master.log():  # Otherwise the copying was quicker than the kill.
        assert "boot success" not in master.stdout()
        assert master.wait_exit() == 1
        slave.start()
        master.start()
    assert master.connect().max_offset("orders") == 200


def test_a_master_that_is_stopped_while_it_waits_asks_again(master, slave):
    kept = log_end(master)
    sent = send(master, numbered(0, 10))
    wait_in_sync(master)
    slave.stop()
    master.kill()
    cut_tail(master, kept)
    master.settings["haRecoveryTimeout"] = 60_000
    master.spawn()
    wait_for_log(master, "asking slaves")
    master.process.terminate()
    assert master.wait_exit() == 1
    slave.start()
    assert bodies(master.start()) == sent


def test_a_master_waits_for_a_silent_slave_only_once(master, slave):
    slave.stop()
    master.kill()
    master.restart(haRecoveryTimeout=200)
    assert "without having heard from every slave" in master.log()
    master.kill()
    master.start()
    assert master.log().count("asking slaves") == 1


def test_an_empty_master_takes_nothing_from_a_diverged_slave(cluster, master, slave, diverged):
    good = cluster.slave(master, **SMALL)
    sent = numbered(0, 100) + send(master, numbered(1000, 1))
    wait_copied(master, good, "orders")
    slave.start()
    wait_until(lambda: has_diverged(slave), what="the slave to notice")
    master.kill()
    delete_disk(master)
    assert bodies(master.start()) == sent


def test_a_slave_moves_to_a_promoted_one_and_the_old_master_joins_them(cluster, master, slave):
    other = cluster.slave(master, registerNameServerPeriod=100, **SMALL)
    sent = send(master, numbered(0, 10))
    wait_in_sync(master, 2)
    master.stop()
    slave.promote()
    sent += send(slave, numbered(10, 10))
    master.restart(brokerRole="SLAVE", brokerId=1)
    wait_in_sync(slave, 2)
    assert bodies(master) == bodies(other) == sent
