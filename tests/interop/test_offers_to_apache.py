"""Progress made at a Crocket slave reaches a real Apache master."""

import pytest

from harness import SERVERS, consumer_data, wait_until
from harness.apache import Apache
from harness.replicas import wait_copied

pytestmark = [pytest.mark.crocket_only, pytest.mark.full]


@pytest.mark.parametrize("version", ["4.9.5", "5.5.0"])
def test_an_apache_master_is_given_the_higher_offset(cluster, namesrv, version):
    master = cluster.broker(namesrv, server=Apache(version, heap="256m"))
    master.create_topic("t")
    theirs = master.connect()
    theirs.heartbeat("consumer", [consumer_data("g", {"t": "*"})]).ok()
    for queue in (0, 1):
        theirs.fill("t", [b"x"] * 10, queue)
        theirs.commit_offset("g", "t", queue, 2)
    slave = cluster.slave(master, server=SERVERS["crocket"])
    wait_copied(master, slave, "t", queues=2)
    ours = slave.connect()
    wait_until(lambda: ours.query_offset("g", "t", 1) == 2, 60, "the master's offsets")

    theirs.commit_offset("g", "t", 0, 9)
    ours.commit_offset("g", "t", 0, 5)
    ours.commit_offset("g", "t", 1, 7)
    wait_until(lambda: theirs.query_offset("g", "t", 1) == 7, 60, "the offer")
    assert theirs.query_offset("g", "t", 0) == 9
