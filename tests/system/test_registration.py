"""How a broker keeps NameServers told of itself and its topics."""

import os
import signal
from contextlib import contextmanager

import pytest

from harness import SERVERS, Request, wait_until

pytestmark = pytest.mark.crocket_only

NEVER_MS = 60_000  # The longest period.
SOON_S = 30  # A route that comes within this owes nothing to that period.


@contextmanager
def frozen(daemon):
    os.kill(daemon.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(daemon.pid, signal.SIGCONT)


def delete_route(namesrv, topic):
    namesrv.connect().call(Request.DELETE_TOPIC_IN_NAMESRV, {"topic": topic}).ok()


def wait_for_a_whole_period(namesrv, broker):
    """Only a registration of every topic brings back a route that was deleted at the NameServer."""
    for _ in range(2):
        delete_route(namesrv, broker.name)
        broker.wait_routable(broker.name)


def perm_in_route(namesrv, topic):
    return namesrv.route(topic)["queueDatas"][0]["perm"]


@pytest.mark.threaded
def test_every_nameserver_has_routes_from_boot_until_the_stop(cluster):
    namesrvs = [cluster.namesrv() for _ in range(3)]
    broker = cluster.broker(*namesrvs, registerNameServerPeriod=NEVER_MS)
    for namesrv in namesrvs:
        assert namesrv.route("TBW102")["brokerDatas"][0]["brokerAddrs"] == {"0": broker.address}
    broker.connect().create_topic("orders")
    assert [namesrv.brokers_of("orders") for namesrv in namesrvs] == [{broker.name}] * 3
    broker.stop()
    assert [namesrv.route("orders") for namesrv in namesrvs] == [None] * 3
    assert broker.log().count("unregistered from") == 3


@pytest.mark.threaded
def test_a_restarted_nameserver_gets_its_routes_back_without_waiting_a_period(cluster, namesrv):
    broker = cluster.broker(namesrv, registerNameServerPeriod=NEVER_MS)
    broker.create_topic("before")
    namesrv.restart()
    broker.wait_routable("before", SOON_S)
    namesrv.kill()
    broker.connect().create_topic("meanwhile")
    namesrv.start()
    broker.wait_routable("meanwhile", SOON_S)
    broker.wait_routable("before", SOON_S)


@pytest.mark.full
def test_a_period_longer_than_the_nameservers_patience_is_shortened(cluster, namesrv):
    broker = cluster.broker(namesrv, registerNameServerPeriod=3_600_000)
    delete_route(namesrv, broker.name)
    wait_until(lambda: namesrv.route(broker.name), timeout=100)
    assert "removed broker" not in namesrv.log()


def test_a_broker_boots_without_its_nameserver_and_registers_later(cluster):
    namesrv = cluster.namesrv(start=False)
    broker = cluster.broker(namesrv, registerNameServerPeriod=NEVER_MS)
    assert f"{namesrv.address}" in broker.log()
    namesrv.start()
    broker.wait_routable("TBW102", SOON_S)
    assert broker.log().count("cannot register") == 1


def test_a_hung_nameserver_holds_up_no_other_and_catches_up(cluster):
    hung, healthy = cluster.namesrv(), cluster.namesrv()
    broker = cluster.broker(hung, healthy, registerNameServerPeriod=NEVER_MS)
    with frozen(hung):
        client = broker.connect()
        client.create_topic("first")
        client.send("second").ok()
        wait_until(lambda: healthy.route("first") and healthy.route("second"))
    broker.wait_routable("second", SOON_S)


def test_a_hung_nameserver_does_not_keep_a_broker_from_stopping(cluster, namesrv):
    broker = cluster.broker(namesrv, registerBrokerTimeoutMills=NEVER_MS)
    with frozen(namesrv):
        broker.stop()
    wait_until(lambda: namesrv.route("TBW102") is None)


def test_a_change_registers_only_what_changed(cluster, namesrv):
    broker = cluster.broker(namesrv, registerNameServerPeriod=NEVER_MS)
    broker.create_topic("old")
    delete_route(namesrv, "old")
    broker.create_topic("new")
    assert namesrv.route("old") is None


@pytest.mark.broker_settings(registerNameServerPeriod=50)
def test_a_deleted_topic_is_not_registered_again(namesrv, broker, client):
    broker.create_topic("orders")
    client.call(Request.DELETE_TOPIC_IN_BROKER, {"topic": "orders"}).ok()
    wait_for_a_whole_period(namesrv, broker)
    delete_route(namesrv, "orders")
    wait_for_a_whole_period(namesrv, broker)
    assert namesrv.route("orders") is None


@pytest.mark.broker_settings(registerNameServerPeriod=50)
def test_periodic_registration_keeps_a_wiped_write_permission(namesrv, broker):
    broker.create_topic("orders")
    namesrv.connect().call(Request.WIPE_WRITE_PERM_OF_BROKER, {"brokerName": broker.name}).ok()
    wait_for_a_whole_period(namesrv, broker)
    assert perm_in_route(namesrv, "orders") == 4


@pytest.mark.broker_settings(brokerPermission=4)
def test_routes_offer_no_more_than_the_broker_permits(namesrv, broker):
    assert perm_in_route(namesrv, broker.create_topic("orders", perm=6)) == 4


def test_an_idle_broker_appends_nothing_even_across_a_restart(cluster, namesrv):
    def log_end():
        table = broker.connect().call(Request.GET_BROKER_RUNTIME_INFO).ok().json()["table"]
        return int(table["commitLogMaxOffset"])

    broker = cluster.broker(namesrv, registerNameServerPeriod=50)
    assert log_end() == 0
    broker.connect().send("orders").ok()
    end = log_end()
    broker.restart()
    wait_for_a_whole_period(namesrv, broker)
    wait_until((broker.store / "config" / "topics.json.bak").exists, what="the export")
    assert log_end() == end > 0


@pytest.mark.full
def test_more_topics_than_fit_a_frame_are_registered(cluster, namesrv):
    broker = cluster.broker(namesrv, registerNameServerPeriod=NEVER_MS)
    names = [f"{number:0127}" for number in range(55_000)]
    client = broker.connect(timeout=60)
    for first in range(0, len(names), 5000):
        body = {"topicConfigList": [{"topicName": name} for name in names[first : first + 5000]]}
        client.call(Request.UPDATE_AND_CREATE_TOPIC_LIST, body=body).ok()
    assert "more than a frame holds" in client.call(Request.GET_ALL_TOPIC_CONFIG).remark
    namesrv.restart()
    broker.wait_routable(names[-1])
    listed = namesrv.connect().call(Request.GET_ALL_TOPIC_LIST_FROM_NAMESERVER).ok().json()
    assert set(names) <= set(listed["topicList"])


@pytest.mark.full
@pytest.mark.parametrize("apache", ["apache-5.5.0", "apache-4.9.5"])
def test_apaches_nameserver_follows_creation_change_restart_and_stop(cluster, apache):
    namesrv = cluster.namesrv(server=SERVERS[apache])
    broker = cluster.broker(namesrv, registerNameServerPeriod=NEVER_MS)
    broker.create_topic("orders", perm=6)
    broker.create_topic("orders", perm=4)
    wait_until(lambda: perm_in_route(namesrv, "orders") == 4, what="the change")
    namesrv.kill()
    broker.connect().create_topic("meanwhile")
    namesrv.start()
    broker.wait_routable("meanwhile", SOON_S)
    assert namesrv.route("orders")["brokerDatas"][0]["brokerAddrs"] == {"0": broker.address}
    broker.stop()
    wait_until(lambda: namesrv.route("orders") is None, what="the route to go")
