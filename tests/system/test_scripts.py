"""tools/run and mqshutdown."""

import os
import shlex
import signal
import socket
import subprocess
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from harness import binary
from harness.paths import ROOT
from harness.ports import PortBlock

pytestmark = pytest.mark.crocket_only


@pytest.fixture
def run_dir(tmp_path):
    return tmp_path / "pid files"


@pytest.fixture
def env(run_dir):
    return {"CROCKET_RUN_DIR": str(run_dir)}


@pytest.fixture
def mqshutdown(env):
    def run(*args):
        command = [binary("mqshutdown"), *args]
        return subprocess.run(command, env=os.environ | env, capture_output=True, text=True)

    return run


def test_mqshutdown_stops_only_its_kind_of_daemon_and_waits(cluster, env, run_dir, mqshutdown):
    namesrv = cluster.namesrv(env=env)
    brokers = [cluster.broker(namesrv, env=env, brokerName=name) for name in "ab"]
    elsewhere = cluster.broker(namesrv, brokerName="c")

    assert mqshutdown("broker").returncode == 0
    assert all(broker.log().endswith("stopped\n") for broker in brokers)
    assert [broker.wait_exit() for broker in brokers] == [0, 0]
    assert namesrv.brokers_of("TBW102") == {elsewhere.name}

    assert mqshutdown("namesrv").returncode == 0
    assert namesrv.wait_exit() == 0
    assert list(run_dir.iterdir()) == []


def test_mqshutdown_spares_a_process_that_took_over_a_dead_daemons_id(
    cluster, env, run_dir, mqshutdown
):
    cluster.broker(env=env).kill()
    bystander = cluster.namesrv()
    [stale] = run_dir.iterdir()
    stale.write_text(f"{bystander.pid}\n")

    result = mqshutdown("broker")
    assert result.returncode == 1
    assert "No mqbroker running" in result.stderr
    assert not stale.exists()
    assert bystander.route("any") is None


def test_mqshutdown_stops_a_filter_server(cluster, env, mqshutdown):
    filtersrv = cluster.filtersrv(env=env)
    assert mqshutdown("filtersrv").returncode == 0
    assert filtersrv.wait_exit() == 0


def test_mqshutdown_explains_a_wrong_argument(mqshutdown):
    result = mqshutdown("brokers")
    assert result.returncode == 2
    assert "broker|namesrv" in result.stderr


@pytest.fixture
def ports():
    blocks = PortBlock(), PortBlock()
    yield [block.port for block in blocks]
    for block in blocks:
        block.release()


@pytest.fixture
def start_tools_run(tmp_path, env, ports):
    def start():
        flags = f"--namesrv-port {ports[0]} --broker-port {ports[1]}".split()
        process = subprocess.Popen(
            [ROOT / "tools" / "run", "--dir", "my run", *flags],
            cwd=tmp_path,
            env=os.environ | env | {"CROCKET_BIN": str(binary("mqbroker").parent)},
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
            # A test runner in the background would pass on an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        cleanup.enter_context(process)
        cleanup.callback(process.terminate)
        return process

    with ExitStack() as cleanup:
        yield start


def advised_commands(process):
    commands = []
    for line in process.stdout:
        if "mqadmin" in line:
            commands.append(shlex.split(line))
        if "Ctrl-C" in line:
            break
    return commands


def test_tools_run_serves_the_first_message_that_it_advises(start_tools_run, tmp_path, run_dir):
    process = start_tools_run()
    send, consume = advised_commands(process)
    assert "SEND_OK" in subprocess.check_output(send, cwd=tmp_path, text=True)
    assert "Hello, Crocket" in subprocess.check_output(consume, cwd=tmp_path, text=True)

    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(60) == 0
    assert list(run_dir.iterdir()) == []
    assert (tmp_path / "my run" / "store" / "commitlog").is_dir()


def test_tools_run_prints_the_address_of_the_console(start_tools_run):
    url = next(line for line in start_tools_run().stdout if "web console" in line).split()[-1]
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request("GET", "/")
        assert b"<title>Crocket</title>" in connection.getresponse().read()


def test_tools_run_stops_the_nameserver_if_the_broker_cannot_start(start_tools_run, ports, run_dir):
    with socket.create_server(("127.0.0.1", ports[1])):
        assert start_tools_run().wait(60) == 1
    assert list(run_dir.iterdir()) == []
