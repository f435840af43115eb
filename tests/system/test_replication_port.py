"""The replication port: who counts as a copy, and what becomes of everybody else."""

import signal
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from harness import Connection, Request, Result, wait_until
from harness.commands import run_daemon
from harness.mock_follower import DIVERGED, FETCH, MAGIC, Kind, MockFollower, RefusedError
from harness.replicas import ha_status
from harness.wire import frame_bytes

pytestmark = pytest.mark.crocket_only
TOPIC = "orders"
SECRET = "open sesame"
MIB = 1 << 20


@pytest.fixture
def master(cluster):
    broker = cluster.broker(
        brokerRole="SYNC_MASTER",
        haRecoveryTimeout=0,
        slaveTimeout=60000,
        mappedFileSizeCommitLog=16 * MIB,
    )
    broker.create_topic(TOPIC)
    return broker


def links(broker):
    return ha_status(broker)["haConnectionInfo"]


def closes_after(address, data):
    with Connection(address) as connection:
        connection.write(data)
        return connection.wait_closed()


def usage(broker):
    lines = Path(f"/proc/{broker.pid}/status").read_text().splitlines()
    status = dict(line.split(":", 1) for line in lines)
    return int(status["RssAnon"].split()[0]) * 1024, int(status["Threads"])


def is_sanitized(broker):
    maps = Path(f"/proc/{broker.pid}/maps").read_text()
    return "libasan" in maps or "libtsan" in maps


def test_probes_are_closed_cost_nothing_and_are_no_replicas(master):
    def probe(rounds):
        for _ in range(rounds):
            assert closes_after(master.ha_address, b"GET / HTTP/1.1\r\n\r\n")
            assert closes_after(master.ha_address, MAGIC + b"neither is this a frame")
            with Connection(master.ha_address) as brief:
                brief.write(b"hi\n")
            assert closes_after(master.address, b"\0\0\0\2\0\0")
            assert closes_after(master.address, frame_bytes(b"{}", encoding=7))

    probe(20)
    memory, threads = usage(master)
    probe(300)
    assert usage(master)[1] == threads
    if not is_sanitized(master):  # Sanitizers hold on to what is freed, and find leaks at exit.
        assert usage(master)[0] - memory < MIB / 2
    assert links(master) == []
    assert master.connect().send(TOPIC).code == Result.SLAVE_NOT_AVAILABLE


def test_silent_connections_neither_pile_up_nor_keep_a_slave_out(master):
    with ExitStack() as stack:
        silent = [stack.enter_context(Connection(master.ha_address)) for _ in range(70)]
        assert silent[0].wait_closed()
        stack.enter_context(MockFollower(master)).greet().follow()
        assert [link["brokerId"] for link in links(master)] == [1]


def test_silence_ends_a_handshake_and_a_stream(cluster):
    master = cluster.broker(haHousekeepingInterval=1500)
    with Connection(master.ha_address) as silent, MockFollower(master) as follower:
        follower.greet().follow()
        assert silent.wait_closed()
        wait_until(lambda: links(master) == [], what="the silent slave to be dropped")
    wait_until(lambda: "silent for 1500 ms" in master.log(), what="the cause to be logged")


@pytest.mark.threaded
def test_a_send_is_answered_once_the_slave_acknowledges_the_very_bytes_of_the_log(master):
    client = master.connect()
    assert client.send(TOPIC, bytes(range(256)) * 8192).code == Result.SLAVE_NOT_AVAILABLE
    with MockFollower(master) as follower:
        follower.greet().follow()
        assert len(follower.log) > 2 * MIB
        frame = client.send_frame(TOPIC, b"the live tail")
        client.write(frame.encode())
        while b"the live tail" not in follower.read_batch():
            pass
        [link] = links(master)
        assert (link["slaveAckOffset"], link["state"]) == (0, "copying")
        assert link["diff"] >= len(follower.log)
        follower.send(999, b"a frame of a later version")
        follower.acknowledge(len(follower.log))
        client.reply(frame.opaque).ok()
    with (master.store / "commitlog" / ("0" * 20)).open("rb") as segment:
        assert segment.read(len(follower.log)) == follower.log


def test_acknowledging_more_than_was_sent_ends_the_link(master):
    with MockFollower(master) as follower:
        follower.greet().follow().acknowledge(MIB)
        with pytest.raises(RefusedError, match="was sent only up to"):
            follower.receive(Kind.ACK)
    wait_until(lambda: links(master) == [], what="the slave to be dropped")


def test_an_empty_slave_cannot_begin_at_the_end(master):
    with MockFollower(master) as follower:
        follower.acknowledge(follower.greet().hello().end)
        with pytest.raises(RefusedError, match="the stream cannot begin at"):
            follower.receive(Kind.DATA)


def test_neither_a_diverged_slave_nor_a_fetching_node_is_a_copy(master):
    with MockFollower(master) as diverged, MockFollower(master) as fetching:
        assert diverged.greet(1).hello(end=100).verdict == DIVERGED
        diverged.acknowledge(100)
        fetching.greet(2).follow(FETCH).acknowledge(len(fetching.log))
        assert master.connect().send(TOPIC).code == Result.SLAVE_NOT_AVAILABLE
    [link] = links(master)
    assert (link["brokerId"], link["state"], link["inSync"]) == (1, "diverged", False)


def test_a_secret_admits_only_those_who_know_it_and_is_never_shown(cluster, tmp_path):
    master = cluster.broker(haSecret=SECRET, logLevel="debug")
    for wrong in ("", "guess"):
        with MockFollower(master) as follower, pytest.raises(RefusedError, match="haSecret"):
            follower.greet(secret=wrong)
    assert closes_after(master.ha_address, bytes(8))
    with MockFollower(master) as follower:
        follower.greet(secret=SECRET).follow()
        assert [link["protocol"] for link in links(master)] == ["crocket"]
    printed = run_daemon("mqbroker", tmp_path, "-p", config=f"haSecret={SECRET}")
    quoted = run_daemon("mqbroker", tmp_path, "-p", config=f'haSecret="{SECRET}"')
    assert (printed.returncode, quoted.returncode) == (0, 1)
    assert "haSecret rules out Apache's stream" in master.log()
    assert SECRET not in master.log() + printed.stdout + quoted.stderr


@pytest.mark.threaded
def test_a_clean_stop_waits_for_a_slave_to_take_the_rest(master):
    with MockFollower(master) as follower:
        follower.greet().follow()
        client = master.connect()
        frame = client.send_frame(TOPIC, b"the last order")
        client.write(frame.encode())
        while b"the last order" not in follower.read_batch():
            pass
        master.process.send_signal(signal.SIGTERM)
        with pytest.raises(subprocess.TimeoutExpired):
            master.process.wait(0.3)
        with suppress(ConnectionError):
            while True:
                follower.acknowledge(len(follower.log))
                follower.read_batch()
        client.reply(frame.opaque).ok()
    assert master.wait_exit() == 0
    assert "a slave lacks the end of the log" not in master.log()


def test_a_broker_says_where_its_replication_port_is(master):
    fields = master.connect().call(Request.GET_REPLICATION_INFO).ok().fields
    expected = {"haServerAddr": master.ha_address, "brokerName": master.name, "master": "true"}
    assert expected.items() <= fields.items()


def test_a_replication_port_that_is_taken_stops_start_up(cluster, master):
    second = cluster.broker(start=False, haListenPort=master.ha_port)
    assert second.spawn().wait_exit() == 1
    assert "haListenPort: cannot listen on" in second.log()


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("brokerRole=SLAVE", "brokerId must be above 0"),
        ("haListenPort=10909", "haListenPort must differ"),
        ("minInSyncReplicas=3", "must not be above inSyncReplicas"),
        ("haMasterAddress=nowhere", "haMasterAddress: "),
    ],
)
def test_settings_that_cannot_work_are_refused(tmp_path, config, cause):
    result = run_daemon("mqbroker", tmp_path, "--check", config=config)
    assert result.returncode == 1
    assert cause in result.stderr
