"""Starting, logging and stopping."""

import os
import re
import resource
import signal
import socket
import subprocess

import pytest

from harness import Request, Result, wait_until
from harness.client import GROUP
from harness.ports import VIP_DISTANCE

pytestmark = pytest.mark.crocket_only
TOPIC = "orders"
UNKNOWN_REQUEST = 31999


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_broker_is_routable_by_the_time_it_says_boot_success(cluster):
    namesrvs = [cluster.namesrv(), cluster.namesrv()]
    broker = cluster.broker(*namesrvs)
    assert [namesrv.brokers_of("TBW102") for namesrv in namesrvs] == [{broker.name}] * 2


def test_a_broker_without_a_nameserver_starts_with_a_warning(cluster):
    broker = cluster.broker()
    assert "no NameServer is set" in broker.log()
    broker.connect().send(TOPIC).ok()


def test_a_broker_whose_nameserver_is_down_starts_and_registers_later(cluster):
    namesrv = cluster.namesrv(start=False)
    broker = cluster.broker(namesrv)
    assert namesrv.address in broker.log()
    namesrv.start()
    broker.wait_routable("TBW102")


def test_a_signal_during_start_up_is_a_clean_stop(cluster):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        broker = cluster.broker(start=False, namesrvAddr=address).spawn()
        silent.settimeout(60)
        with silent.accept()[0]:
            broker.process.terminate()
    assert broker.wait_exit() == 0


@pytest.mark.parametrize("distance", [0, VIP_DISTANCE])
def test_a_port_in_use_is_named_and_leaves_the_store_usable(cluster, distance):
    broker = cluster.broker(start=False)
    with socket.create_server(("127.0.0.1", broker.port - distance)):
        assert broker.spawn().wait_exit() == 1
    assert re.search(rf"{broker.port - distance}.*in use", broker.log())
    broker.start().connect().send(TOPIC).ok()


def test_a_store_that_is_in_use_is_refused(cluster, broker, client):
    second = cluster.broker(start=False, storePathRootDir=broker.store)
    assert second.spawn().wait_exit() == 1
    assert str(broker.store) in second.log()
    client.send(TOPIC).ok()


def test_a_store_path_through_a_file_is_named_with_the_reason(cluster, tmp_path):
    (tmp_path / "file").touch()
    broker = cluster.broker(start=False, storePathRootDir=tmp_path / "file" / "store")
    assert broker.spawn().wait_exit() == 1
    assert re.search(rf"{re.escape(str(broker.store))}.*Not a directory", broker.log())


def test_an_unwritable_store_is_named_with_the_reason(cluster):
    # Root gives up its right to ignore permissions.
    prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    broker = cluster.broker(start=False, prefix=prefix)
    broker.store.mkdir(mode=0o555)
    assert broker.spawn().wait_exit() == 1
    assert re.search(rf"{re.escape(str(broker.store))}.*Permission denied", broker.log())


@pytest.mark.threaded
@pytest.mark.parametrize("flush", ["ASYNC_FLUSH", "SYNC_FLUSH"])
def test_a_stop_answers_exactly_the_sends_that_it_stores(cluster, namesrv, flush):
    broker = cluster.broker(namesrv, flushDiskType=flush)
    broker.create_topic(TOPIC)
    client = broker.connect()
    frames = [client.send_frame(TOPIC, b"%d" % i) for i in range(2000)]
    client.write(b"".join(frame.encode() for frame in frames[:1000]))
    client.reply(frames[0].opaque).ok()
    client.write(b"".join(frame.encode() for frame in frames[1000:]))
    broker.process.terminate()
    assert client.wait_closed()
    assert broker.wait_exit() == 0

    accepted = [f.body for f in frames if (r := client.replies.get(f.opaque)) and r.code == 0]
    stored = [record.body for record in broker.start().connect().pull_all(TOPIC)]
    assert stored == [frames[0].body, *accepted]


def test_a_stop_waits_for_a_peer_that_is_still_sending_to_read_its_replies(broker, client):
    count, body = 8, bytes(100_000)
    client.send(TOPIC, body).ok()
    pulls = [client.begin_pull(TOPIC) for _ in range(count)]
    client.begin(Request.SEND_MESSAGE_V2, client.send_frame(TOPIC).fields, b"last")
    watcher = broker.connect()
    wait_until(lambda: watcher.max_offset(TOPIC) == 2)

    broker.process.terminate()
    wait_until(lambda: not is_listening(broker.port))
    client.begin_pull(TOPIC)  # Never read, so that closing the socket resets it.
    with pytest.raises(subprocess.TimeoutExpired):
        broker.process.wait(0.3)
    assert all(client.reply(pull).records()[0].body == body for pull in pulls)
    assert broker.wait_exit() == 0


@pytest.mark.threaded
def test_a_stop_unregisters_answers_waiting_pulls_and_saves_offsets(namesrv, broker, client):
    broker.create_topic(TOPIC)
    for offset in (1, 2):
        client.send(TOPIC).ok()
        client.pull(TOPIC).ok()
        client.commit_offset(GROUP, TOPIC, 0, offset)
    waiting = client.begin_pull(TOPIC, offset=2, suspend_ms=60_000)
    client.max_offset(TOPIC)  # Its reply shows that the pull has been read.

    broker.stop()
    assert client.reply(waiting).code == Result.PULL_NOT_FOUND
    assert namesrv.route(TOPIC) is None
    assert broker.start().connect().query_offset(GROUP, TOPIC) == 2


def test_ctrl_c_is_a_clean_stop_and_a_broken_pipe_is_none(namesrv, broker):
    for daemon in (broker, namesrv):
        daemon.process.send_signal(signal.SIGPIPE)
        daemon.process.send_signal(signal.SIGINT)
        assert daemon.wait_exit() == 0
        assert "stopping on SIGINT" in daemon.log()


def test_a_bus_error_is_a_logged_failure(cluster, tmp_path):
    broker = cluster.broker(logFile=tmp_path / "broker.log")
    broker.process.send_signal(signal.SIGBUS)
    assert broker.wait_exit() == 1
    assert "SIGBUS" in (tmp_path / "broker.log").read_text()


def test_the_limit_on_open_files_is_raised(cluster):
    namesrv = cluster.namesrv(prefix=["prlimit", "--nofile=256:1000"])
    assert resource.prlimit(namesrv.pid, resource.RLIMIT_NOFILE) == (1000, 1000)


def test_the_log_file_is_rotated_and_only_so_many_are_kept(cluster, tmp_path):
    logs = tmp_path / "new" / "logs"
    broker = cluster.broker(
        logFile=logs / "broker.log", logLevel="debug", logFileMaxSize=4096, logFileMaxBackups=2
    )
    client = broker.connect()
    for _ in range(500):
        assert client.call(Request.GET_TOPIC_CONFIG, {"topic": "none"}).code != 0
    broker.stop()

    files = sorted(logs.iterdir())
    assert [file.name for file in files] == ["broker.log", "broker.log.1", "broker.log.2"]
    assert all(file.stat().st_size <= 4096 for file in files)
    assert files[0].read_text().endswith("INFO stopped\n")
    assert broker.log() == ""


def test_the_log_level_hides_lesser_events_but_not_boot_success(cluster, namesrv):
    broker = cluster.broker(namesrv, logLevel="warn")
    assert broker.connect().call(UNKNOWN_REQUEST).code == Result.REQUEST_CODE_NOT_SUPPORTED
    [line] = broker.log().splitlines()
    assert f"WARN request {UNKNOWN_REQUEST}" in line


def test_a_failed_start_is_reported_on_the_terminal_as_well_as_in_the_file(cluster, tmp_path):
    namesrv = cluster.namesrv(start=False, logFile=tmp_path / "namesrv.log")
    with socket.create_server(("127.0.0.1", namesrv.port)):
        assert namesrv.spawn().wait_exit() == 1
    assert "in use" in namesrv.log()
    assert "in use" in (tmp_path / "namesrv.log").read_text()
