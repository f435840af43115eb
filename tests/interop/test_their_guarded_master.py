"""A Crocket slave of a real Apache master that demands a login. See docs/migration.md."""

import pytest

from harness import SERVERS, Request, Result, wait_until
from harness.access import acl2_settings
from harness.apache import Apache
from harness.replicas import as_peer

pytestmark = [pytest.mark.crocket_only, pytest.mark.full]
TOPIC = "orders"


def test_a_slave_signs_its_requests_to_a_master_with_acls(cluster):
    namesrv = cluster.namesrv()
    options = acl2_settings() | {"mappedFileSizeCommitLog": 1 << 20, "slaveReadEnable": True}
    master = cluster.broker(namesrv, server=Apache("5.5.0", heap="256m"), **options)
    assert master.connect().call(Request.GET_BROKER_CONFIG).code == Result.NO_PERMISSION
    slave = cluster.slave(master, server=SERVERS["crocket"], **options)
    with as_peer(master) as theirs, as_peer(slave) as ours:
        theirs.create_topic(TOPIC)
        theirs.send(TOPIC).ok()

        def topics():
            return ours.call(Request.GET_ALL_TOPIC_CONFIG).ok().json()["topicConfigTable"]

        wait_until(lambda: TOPIC in topics(), what="the topic")
        wait_until(lambda: ours.max_offset(TOPIC, 0) == 1, what="the message")
