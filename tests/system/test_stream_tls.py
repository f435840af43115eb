"""TLS on the replication and election streams."""

import os
import ssl

import pytest

from harness import Connection, wait_until
from harness.failover import log_end
from harness.mock_follower import Kind, MockFollower, RefusedError
from harness.replicas import ha_status, log_bytes, wait_copied, wait_in_sync
from harness.tls import Authority

pytestmark = pytest.mark.crocket_only
TOPIC = "orders"
SECRET = "open sesame"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("certificates"))


def secured(authority, mode="enforcing", client_auth="none", identity=None):
    context = authority.context(authority.identity)
    return authority.settings(mode, identity, client_auth) | {"tls": context}


def wait_logged(daemon, text):
    wait_until(lambda: text in daemon.log(), what=f"{text!r} in the log")


def test_a_slave_catches_up_and_follows_over_mutual_tls(cluster, authority):
    options = secured(authority, client_auth="require")
    namesrv = cluster.namesrv(**options)
    master = cluster.broker(namesrv, brokerRole="SYNC_MASTER", haSecret=SECRET, **options)
    master.create_topic(TOPIC)
    client = master.connect()
    for _ in range(12):  # More than a segment, in runs that would otherwise go by sendfile.
        client.send(TOPIC, os.urandom(1 << 20))
    slave = cluster.slave(master, haSecret=SECRET, **options)
    wait_in_sync(master)
    client.send(TOPIC).ok()
    wait_copied(master, slave, TOPIC)
    end = log_end(slave)
    assert end > 12 << 20
    assert log_bytes(slave, end) == log_bytes(master, end)


def test_a_permissive_master_feeds_slaves_with_and_without_tls(cluster, authority):
    options = secured(authority, "permissive") | {"haSecret": SECRET}
    master = cluster.broker(cluster.namesrv(**secured(authority, "permissive")), **options)
    master.create_topic(TOPIC)
    cluster.slave(master, **options)
    cluster.slave(master, haSecret=SECRET)
    wait_in_sync(master, 2)


def test_an_enforcing_master_refuses_plain_streams_and_says_why(cluster, authority):
    master = cluster.broker(haApacheSlaves="127.0.0.1", **secured(authority))
    with MockFollower(master) as follower, pytest.raises(RefusedError, match="enforcing"):
        follower.greet()
    with Connection(master.ha_address) as apache:
        apache.write(bytes(8))
        assert apache.wait_closed()
    wait_logged(master, "rules out Apache's stream")
    assert ha_status(master)["haConnectionInfo"] == []


def test_a_slave_refuses_a_stream_whose_certificate_names_another_host(cluster, authority):
    options = secured(authority, identity=authority.issue("by-address", "IP:127.0.0.1"))
    master = cluster.broker(cluster.namesrv(**options), **options)
    slave = cluster.slave(master, haMasterAddress=f"localhost:{master.ha_port}", **options)
    wait_until(
        lambda: any(
            "localhost" in line and "certificate" in line for line in slave.log().splitlines()
        ),
        what="the slave to blame the certificate",
    )
    assert ha_status(master)["haConnectionInfo"] == []


def test_a_proof_that_is_not_bound_to_the_tls_session_is_refused(cluster, authority):
    master = cluster.broker(haSecret=SECRET, **secured(authority, "permissive"))
    with MockFollower(master) as follower:
        follower.greet(secret=SECRET)
    with (
        MockFollower(master, authority.context()) as follower,
        pytest.raises(RefusedError, match="ends the TLS session"),
    ):
        follower.greet(secret=SECRET)


def test_trusting_certificates_refuses_those_without_one(cluster, authority, tmp_path):
    options = secured(authority, "permissive", "optional")
    master = cluster.broker(haTrustCertificates=True, **options)
    for context in (None, authority.context()):
        with MockFollower(master, context) as follower:
            follower.greet()
            with pytest.raises(RefusedError, match="client certificate"):
                follower.receive(Kind.VERDICT)
    foreign = authority.context(Authority(tmp_path / "foreign").identity)
    with pytest.raises((ssl.SSLError, ConnectionError)), MockFollower(master, foreign) as follower:
        follower.greet()


def test_trusting_certificates_needs_them_to_be_checked(cluster, authority):
    broker = cluster.broker(start=False, haTrustCertificates=True, **secured(authority))
    assert broker.spawn().wait_exit() != 0
    assert "haTrustCertificates needs tls.server.need.client.auth" in broker.log()


def test_a_group_elects_and_fails_over_with_mutual_tls(cluster, authority):
    options = secured(authority, client_auth="require")
    group = cluster.failover_group(cluster.namesrv(**options), haSecret=SECRET, **options)
    group.create_topic(TOPIC)
    old = group.master()
    old.connect().send(TOPIC).ok()
    old.kill()
    reply = group.master(other_than=old).connect().send(TOPIC).ok()
    assert reply.fields["queueOffset"] == "1"
    old.start()
    group.wait_caught_up()
