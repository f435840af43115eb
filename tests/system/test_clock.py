"""Intervals follow the monotonic clock, whatever is done to the wall clock."""

import time

import pytest

from harness import Request, Result, consumer_data, wait_until
from harness.clock import YEAR_S, WallClock

pytestmark = pytest.mark.crocket_only

LONG_MS = 600_000


@pytest.fixture
def clock(tmp_path):
    """Begins a year ahead."""
    return WallClock(tmp_path / "faketime")


def years_ahead(client):
    """By the time that the broker puts on a message."""
    offset = int(client.send("probe").ok().fields["queueOffset"])
    [record] = client.pull("probe", offset=offset).ok().records()
    return round((record.store_timestamp / 1000 - time.time()) / YEAR_S)


def test_registration_goes_on_after_the_clock_is_put_back(cluster, namesrv, clock):
    broker = cluster.broker(namesrv, env=clock.env, registerNameServerPeriod=100)
    client = broker.connect()
    assert years_ahead(client) == 1
    clock.shift(0)
    assert years_ahead(client) == 0
    broker.create_topic("orders")
    namesrv.connect().call(Request.DELETE_TOPIC_IN_NAMESRV, {"topic": "orders"}).ok()
    broker.wait_routable("orders")
    namesrv.restart()
    broker.wait_routable("orders")
    broker.stop()
    broker.env.clear()
    broker.start().wait_routable("orders")


def test_a_long_poll_ends_on_time_after_the_clock_is_put_back(cluster, namesrv, clock):
    client = cluster.broker(namesrv, env=clock.env).connect()
    client.create_topic("orders")
    parked = client.begin_pull("orders", suspend_ms=700)
    assert years_ahead(client) == 1
    clock.shift(0)
    assert client.reply(parked).code == Result.PULL_NOT_FOUND


def test_a_jump_forward_ends_no_long_poll_membership_or_route(cluster, clock):
    namesrv = cluster.namesrv(env=clock.env, scanNotActiveBrokerInterval=20)
    broker = cluster.broker(namesrv, env=clock.env)
    client = broker.connect()
    client.create_topic("orders")
    client.heartbeat("member", [consumer_data("g", {"orders": "*"})]).ok()
    parked = client.begin_pull("orders", suspend_ms=LONG_MS)
    assert years_ahead(client) == 1
    clock.shift(2 * YEAR_S)
    assert years_ahead(client) == 2
    assert client.pull("orders", 1, suspend_ms=300).code == Result.PULL_NOT_FOUND  # Timers run.
    assert client.consumer_ids("g") == ["member"]
    assert namesrv.brokers_of("orders") == {broker.name}
    assert "lost the connection" not in broker.log()
    client.send("orders", b"late").ok()
    assert [record.body for record in client.reply(parked).ok().records()] == [b"late"]


def test_a_silent_client_expires_after_the_clock_is_put_back(cluster, namesrv, clock):
    broker = cluster.broker(namesrv, env=clock.env, channelExpiredTimeout=700)
    client = broker.connect()
    assert years_ahead(client) == 1
    broker.connect().heartbeat("silent", [consumer_data("g", {"orders": "*"})]).ok()
    clock.shift(0)
    wait_until(lambda: client.consumer_ids("g") == [], what="the client to expire")


def test_a_silent_broker_expires_after_the_nameservers_clock_is_put_back(cluster, clock):
    namesrv = cluster.namesrv(env=clock.env, scanNotActiveBrokerInterval=20)
    fields = {
        "clusterName": "DefaultCluster",
        "brokerName": "silent",
        "brokerAddr": "127.0.0.1:1",
        "haServerAddr": "127.0.0.1:2",
        "brokerId": 0,
        "heartbeatTimeoutMillis": 700,
    }
    topics = {name: {"topicName": name, "perm": 6} for name in ("orders", "refunds")}
    body = {"topicConfigSerializeWrapper": {"topicConfigTable": topics}}
    namesrv.connect().call(Request.REGISTER_BROKER, fields, body).ok()
    clock.shift(0)
    wait_until(lambda: namesrv.route("orders") is None, what="the broker to expire")


def test_delayed_messages_come_on_time_after_the_clock_is_put_back(cluster, clock):
    client = cluster.broker(env=clock.env).connect()
    began = time.monotonic()
    client.send("orders", b"before", properties={"DELAY": "1"}).ok()
    clock.shift(0)
    client.send("orders", b"after", properties={"DELAY": "1"}).ok()
    wait_until(lambda: client.max_offset("orders") > 0, what="the first message")
    assert time.monotonic() - began >= 0.999
    wait_until(lambda: client.max_offset("orders") > 1, what="the second message")
    assert [record.body for record in client.pull_all("orders")] == [b"before", b"after"]
