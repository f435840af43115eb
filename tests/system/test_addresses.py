"""The address that a broker advertises, as against the one that it listens on."""

import ipaddress
import socket

import pytest

from harness import Request, Result, wait_until
from harness.resolver import MockResolver

pytestmark = pytest.mark.crocket_only
TOPIC = "orders"


def has_ipv6_loopback():
    try:
        with socket.socket(socket.AF_INET6) as probe:
            probe.bind(("::1", 0))
    except OSError:
        return False
    return True


needs_ipv6 = pytest.mark.skipif(not has_ipv6_loopback(), reason="this machine has no ::1")


@pytest.fixture
def resolver(tmp_path):
    return MockResolver(tmp_path)


def routed_address(namesrv, broker):
    [data] = namesrv.route(broker.name)["brokerDatas"]
    [address] = data["brokerAddrs"].values()
    return address


def assert_serves_as(client, ip, port):
    """Sends, and finds the message again by its id and by its time."""
    message_id = bytes.fromhex(client.send(TOPIC, b"hello").ok().fields["msgId"])
    assert message_id[:-8] == ipaddress.ip_address(ip).packed + port.to_bytes(4)

    [record] = client.pull_all(TOPIC)
    assert (record.store_host, record.body) == ((ip, port), b"hello")
    place = {"topic": TOPIC, "offset": int.from_bytes(message_id[-8:])}
    assert client.call(Request.VIEW_MESSAGE_BY_ID, place).ok().records() == [record]
    search = {"topic": TOPIC, "queueId": 0, "timestamp": record.store_timestamp}
    assert client.call(Request.SEARCH_OFFSET_BY_TIMESTAMP, search).ok().fields["offset"] == "0"
    status = client.call(Request.GET_BROKER_RUNTIME_INFO).ok().json()["table"]
    assert int(status["commitLogMaxOffset"]) >= record.commit_log_offset + record.size


def test_routes_and_ids_carry_the_advertised_address_and_port(cluster, namesrv):
    broker = cluster.broker(namesrv, brokerIP1="127.0.0.9", advertisedPort=30911)
    assert routed_address(namesrv, broker) == "127.0.0.9:30911"
    assert "[broker-a, 127.0.0.9:30911] boot success" in broker.stdout()
    assert_serves_as(broker.connect(), "127.0.0.9", 30911)


@needs_ipv6
@pytest.mark.parametrize("spelling", ["::1", "[::1]"])
def test_ipv6_works_for_binding_registering_and_advertising(cluster, spelling):
    namesrv = cluster.namesrv(bindAddress="::1")
    broker = cluster.broker(namesrv, bindAddress="::1", brokerIP1=spelling)
    client = broker.connect(routed_address(namesrv, broker))
    assert_serves_as(client, "::1", broker.port)
    assert client.pull_all(TOPIC)[0].born_host[0] == "::1"


def test_an_ipv6_address_can_be_advertised_from_an_ipv4_socket(cluster, namesrv):
    broker = cluster.broker(namesrv, brokerIP1="::1")
    assert_serves_as(broker.connect(), "::1", broker.port)


def test_host_names_work_for_binding_registering_and_advertising(cluster, namesrv, resolver):
    resolver.add("names.test", "127.0.0.1")
    resolver.add("broker.test", "127.0.0.1")
    broker = cluster.broker(
        env=resolver.env,
        namesrvAddr=f"names.test:{namesrv.port}",
        bindAddress="broker.test",
        brokerIP1="broker.test",
    )
    assert routed_address(namesrv, broker) == f"broker.test:{broker.port}"
    assert_serves_as(broker.connect(f"127.0.0.1:{broker.port}"), "127.0.0.1", broker.port)


@pytest.mark.threaded
def test_sends_are_refused_with_the_cause_until_the_name_resolves(cluster, namesrv, resolver):
    broker = cluster.broker(namesrv, env=resolver.env, brokerIP1="late.test")
    client = broker.connect()
    refusal = client.send(TOPIC)
    assert refusal.code == Result.SERVICE_NOT_AVAILABLE
    assert "brokerIP1" in refusal.remark
    assert "late.test" in refusal.remark

    resolver.add("late.test", "127.0.0.7")
    wait_until(lambda: client.send("probe").code == 0, what="a send to be accepted")
    assert_serves_as(client, "127.0.0.7", broker.port)


def test_the_vip_port_serves_the_same_store(broker, client):
    broker.connect(broker.vip_address).send(TOPIC, b"vip").ok()
    assert [record.body for record in client.pull_all(TOPIC)] == [b"vip"]
