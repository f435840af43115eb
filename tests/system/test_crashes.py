"""Kills, power cuts and failing file calls, under load on a whole broker."""

import errno
import itertools
import os
import signal
import time
from contextlib import suppress

import pytest

from harness import Request, Result
from harness.client import GROUP
from harness.delivery_promises import DELIVERIES, DELIVERY_SETTINGS
from harness.faults import FaultyBroker
from harness.promises import Promises

pytestmark = pytest.mark.crocket_only

LIVES = 3
CALLS_PER_LIFE = 400
DELIVERY_LIVES = 6
DOWNTIME_MAX_S = 0.5
FLUSH_MODES = ["ASYNC_FLUSH", "SYNC_FLUSH"]


def seeds(quick):
    slow = (pytest.param(seed, marks=pytest.mark.full) for seed in range(quick, 10 * quick))
    return [*range(quick), *slow]


def check_next_start(broker, promises):
    assert broker.start(), broker.daemon.log()
    promises.check(broker.daemon.connect())


def load_until_power_cut(broker, promises, **plan):
    die_at = promises.rng.randint(1, CALLS_PER_LIFE)
    if broker.start(die_at=die_at, seed=die_at, **plan):
        with pytest.raises(ConnectionError):
            promises.load(broker.daemon.connect(), rounds=10 * CALLS_PER_LIFE)
    assert broker.daemon.wait_exit() == -signal.SIGKILL
    broker.cut_power(promises.rng.getrandbits(32))


@pytest.mark.parametrize("flush", FLUSH_MODES)
@pytest.mark.parametrize("seed", seeds(2))
def test_a_kill_under_load_loses_nothing_acknowledged(cluster, flush, seed):
    broker, promises = FaultyBroker(cluster, flushDiskType=flush), Promises(seed)
    check_next_start(broker, promises)
    for _ in range(LIVES):
        with suppress(ConnectionError):
            promises.load(broker.daemon.connect(), promises.rng.randint(2, 30), broker.kill)
        check_next_start(broker, promises)
    assert promises.refusals == []


@pytest.mark.parametrize("seed", seeds(4))
def test_a_power_cut_under_sync_flush_loses_nothing_acknowledged(cluster, seed):
    broker, promises = FaultyBroker(cluster, flushDiskType="SYNC_FLUSH"), Promises(seed)
    for _ in range(LIVES):
        load_until_power_cut(broker, promises)
    check_next_start(broker, promises)
    assert promises.refusals == []


def stay_down(promises):
    """Lets messages fall due, so that the next crash can come while they are being released."""
    time.sleep(promises.rng.uniform(0, DOWNTIME_MAX_S))


@pytest.mark.parametrize("flush", FLUSH_MODES)
@pytest.mark.parametrize("seed", seeds(1))
def test_pending_deliveries_survive_kills(cluster, flush, seed):
    broker = FaultyBroker(cluster, flushDiskType=flush, **DELIVERY_SETTINGS)
    promises = Promises(seed, DELIVERIES)
    for _ in range(DELIVERY_LIVES):
        assert broker.start(), broker.daemon.log()
        with suppress(ConnectionError):
            promises.load(broker.daemon.connect(), promises.rng.randint(4, 40), broker.kill)
        stay_down(promises)
    check_next_start(broker, promises)
    assert promises.refusals == []


@pytest.mark.parametrize("seed", seeds(2))
def test_pending_deliveries_survive_power_cuts_under_sync_flush(cluster, seed):
    broker = FaultyBroker(cluster, flushDiskType="SYNC_FLUSH", **DELIVERY_SETTINGS)
    promises = Promises(seed, DELIVERIES)
    for _ in range(DELIVERY_LIVES):
        load_until_power_cut(broker, promises)
        stay_down(promises)
    check_next_start(broker, promises)
    assert promises.refusals == []


def test_power_cuts_do_lose_messages_if_the_log_is_not_synced(cluster):
    broker, promises = FaultyBroker(cluster, flushDiskType="SYNC_FLUSH"), Promises(0)
    with pytest.raises(AssertionError, match=r"lost: |an offset is reused"):
        for _ in range(10):
            load_until_power_cut(broker, promises, skip_log_syncs=1)
            check_next_start(broker, promises)
            broker.daemon.stop()


def test_a_failed_sync_is_not_acknowledged_and_leaves_the_broker_readable(cluster, tmp_path):
    broker, trigger = FaultyBroker(cluster, flushDiskType="SYNC_FLUSH"), tmp_path / "fail"
    assert broker.start(fail_syncs_while=trigger)
    client = broker.daemon.connect()
    client.create_topic("orders")
    client.send("orders", b"kept").ok()
    client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body={"groupName": GROUP}).ok()

    trigger.touch()
    assert client.send("orders", b"unsynced").code != Result.SUCCESS
    trigger.unlink()  # A second sync would now succeed, without the pages that the first dropped.
    refusal = client.send("orders", b"refused")
    assert refusal.code == Result.SERVICE_NOT_AVAILABLE
    assert "read-only" in refusal.remark
    assert os.strerror(errno.EIO) in refusal.remark
    assert [record.body for record in client.pull_all("orders")] == [b"kept"]
    client.call(Request.GET_BROKER_RUNTIME_INFO).ok()

    broker.daemon.process.terminate()
    assert broker.daemon.wait_exit() == 1
    assert broker.start()
    broker.daemon.connect().send("orders", b"later").ok()
    broker.daemon.stop()
    broker.cut_power(seed=1)
    assert broker.start()
    bodies = [record.body for record in broker.daemon.connect().pull_all("orders")]
    assert bodies in ([b"kept", b"later"], [b"kept", b"unsynced", b"later"])


def survives_failing(cluster, call, cause):
    """Takes a broker through start, load, export and stop. False if it makes fewer calls."""
    broker, promises = FaultyBroker(cluster, flushDiskType="SYNC_FLUSH"), Promises(0)
    if broker.start(fail_at=call, cause=cause):
        promises.load(broker.daemon.connect(), rounds=8)
        broker.daemon.process.terminate()
    status = broker.daemon.wait_exit()
    assert status in (0, 1), f"call {call}"
    assert status == 0 or os.strerror(cause) in broker.daemon.log(), f"call {call}"
    assert all(refusal.remark for refusal in promises.refusals), f"call {call}"
    broker.cut_power(seed=call)
    check_next_start(broker, promises)
    broker.daemon.close()
    return broker.failed_calls() > 0


@pytest.mark.parametrize("cause", [errno.EIO, errno.ENOSPC], ids=errno.errorcode.get)
@pytest.mark.parametrize("stride", [23, pytest.param(1, marks=pytest.mark.full)])
def test_any_failed_file_call_gives_an_error_or_a_clean_stop(cluster, cause, stride):
    calls = itertools.count(1 + cause % stride, stride)
    failed = list(itertools.takewhile(lambda call: survives_failing(cluster, call, cause), calls))
    assert len(failed) > 1
