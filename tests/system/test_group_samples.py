"""The sample clusters under conf/ do what their names say."""

import pytest

from harness import Result
from harness.commands import run_daemon
from harness.failover import FailoverGroup
from harness.paths import ROOT
from harness.replicas import wait_copied, wait_in_sync

pytestmark = pytest.mark.crocket_only

LAYOUTS = ("2m-noslave", "2m-2s-async", "2m-2s-sync")
# Apache's samples of the same names have only the other keys, with the same values.
OWN_KEYS = ("inSyncReplicas", "slaveReadEnable")
WAIT = {"WAIT": "true"}


def samples(layout):
    return sorted((ROOT / "conf" / layout).iterdir())


def settings_in(path, without=()):
    lines = (line for line in path.read_text().splitlines() if line and line[0] != "#")
    return {key: value for key, value in (line.split("=") for line in lines) if key not in without}


@pytest.mark.parametrize("layout", [*LAYOUTS, "dledger"])
def test_each_sample_is_valid_and_draws_no_warning(layout, tmp_path):
    for path in samples(layout):
        result = run_daemon("mqbroker", tmp_path, "--check", config=path.read_text())
        assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("layout", "without"),
    [
        *((layout, ()) for layout in LAYOUTS),
        ("2m-2s-sync", OWN_KEYS),
        pytest.param("2m-2s-async", OWN_KEYS, marks=pytest.mark.full),
    ],
)
def test_a_sample_cluster_stores_and_copies(cluster, namesrv, layout, without):
    brokers = {
        path.stem: cluster.broker(namesrv, **settings_in(path, without)) for path in samples(layout)
    }
    for name in ("broker-a", "broker-b"):
        master, slave = brokers[name], brokers.get(f"{name}-s")
        assert (slave is None) == (layout == "2m-noslave")
        client, topic = master.connect(), master.create_topic("orders", 1)
        wait_in_sync(master, 1 if slave else 0)
        client.send(topic, name.encode(), properties=WAIT).ok()
        if slave:
            wait_copied(master, slave, topic)
            slave.stop()
            unconfirmed = client.send(topic, properties=WAIT).code
            waits = unconfirmed in (Result.SLAVE_NOT_AVAILABLE, Result.FLUSH_SLAVE_TIMEOUT)
            assert waits if layout == "2m-2s-sync" else unconfirmed == Result.SUCCESS
    assert namesrv.brokers_of("orders") == {"broker-a", "broker-b"}


def test_the_sample_group_elects_another_master_that_has_the_message(cluster, namesrv):
    own = ("listenPort", "storePathRootDir")  # The harness chooses these, and the election ports.
    settings = [settings_in(path, own) for path in samples("dledger")]
    assert [each["dLegerSelfId"] for each in settings] == ["n0", "n1", "n2"]
    group = FailoverGroup([cluster.broker(namesrv, start=False, **each) for each in settings])
    master = group.start().wait_caught_up()
    topic = master.create_topic("orders", 1)
    master.connect().send(topic).ok()
    master.kill()
    assert group.master(other_than=master).connect().max_offset(topic, 0) == 1
