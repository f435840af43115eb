"""The steps of docs/migration.md, on two Apache groups with stock clients at work."""

import itertools
import subprocess
import threading
from contextlib import closing

import pytest

from harness import SERVERS, binary, wait_until
from harness.apache import Apache
from harness.replicas import wait_copied, wait_in_sync
from interop.actors import Library
from interop.driver import ClientError

pytestmark = [pytest.mark.crocket_only, pytest.mark.full, pytest.mark.early]

CROCKET = SERVERS["crocket"]
TOPIC, QUEUES = "orders", 2
VERSIONS = {"broker-a": "4.9.5", "broker-b": "5.5.0"}
SETTINGS = {
    "totalReplicas": 2,
    "inSyncReplicas": 2,
    "slaveReadEnable": True,
    "mappedFileSizeCommitLog": 256 << 10,
    "diskMaxUsedSpaceRatio": 95,
}
REFRESH_MS = 1000  # Of routes and heartbeats, in place of 30 s.
SEND_PERIOD_S = 0.05
STEP_TIMEOUT_S = 90
QUIET_SENDS = 20


class Traffic:
    """Sends without a break. The driver is this thread's alone until it is closed."""

    def __init__(self, producer):
        self.producer = producer
        self.acknowledged = []  # Pairs of a body and the broker that took it.
        self.stopping = threading.Event()
        self.thread = threading.Thread(target=self.run)
        self.thread.start()

    def run(self):
        for number in itertools.count():
            if self.stopping.wait(SEND_PERIOD_S):
                return
            try:
                [sent] = self.producer.send(TOPIC, [str(number)], properties={"pad": "x" * 1000})
            except ClientError:
                continue  # Anything but SEND_OK promises nothing.
            self.acknowledged.append((str(number), sent["broker"]))

    def close(self):
        self.stopping.set()
        self.thread.join()

    def wait_for_brokers(self, names):
        """Waits for a new run of sends that went to all of these and to no other."""
        start = len(self.acknowledged)

        def settled():
            latest = self.acknowledged[start:][-QUIET_SENDS:]
            return len(latest) == QUIET_SENDS and {name for _, name in latest} == set(names)

        wait_until(settled, STEP_TIMEOUT_S, f"sends to go to {names}")


def mqadmin(namesrv, *args):
    subprocess.run([binary("mqadmin"), *args, "-n", namesrv.address], check=True, timeout=60)


def swap(daemon, server):
    """The same config file, ports and store."""
    daemon.stop()
    daemon.server = server
    daemon.restart(**server.default_settings(daemon.program))


def start_together(brokers):
    for broker in brokers:
        broker.spawn()
    return [broker.wait_ready() for broker in brokers]


def start_apache_groups(cluster, namesrv):
    masters = start_together(
        [
            cluster.broker(
                namesrv,
                start=False,
                server=Apache(version, heap="256m"),
                brokerName=name,
                brokerRole="SYNC_MASTER",
                **SETTINGS,
            )
            for name, version in VERSIONS.items()
        ]
    )
    for master in masters:
        master.create_topic(TOPIC, QUEUES)
    slaves = [cluster.slave(one, start=False, server=one.server, **SETTINGS) for one in masters]
    return list(zip(masters, start_together(slaves), strict=True))


def migrate(namesrv, master, slave, traffic, server):
    mqadmin(namesrv, "wipeWritePerm", "-b", master.name)
    traffic.wait_for_brokers(VERSIONS.keys() - {master.name})
    swap(slave, server)
    wait_copied(master, slave, TOPIC, QUEUES)
    swap(master, server)
    wait_in_sync(master)
    mqadmin(namesrv, "addWritePerm", "-b", master.name)
    traffic.wait_for_brokers(VERSIONS)


def stored(broker):
    client = broker.connect()
    records = (client.pull_all(TOPIC, queue) for queue in range(QUEUES))
    return {record.body.decode() for record in itertools.chain(*records)}


def test_two_groups_move_to_crocket_and_one_moves_back_losing_nothing(cluster, shared_driver):
    namesrv = cluster.namesrv(start=False, server=Apache("5.5.0", heap="128m")).spawn()
    driver = shared_driver("java-5.5.0")
    groups = start_apache_groups(cluster, namesrv.wait_ready())

    with closing(Library("java-5.5.0", driver, namesrv.address)) as java:
        consumer = java.push(TOPIC, refresh_ms=REFRESH_MS)
        with closing(Traffic(java.producer(refresh_ms=REFRESH_MS))) as traffic:
            traffic.wait_for_brokers(VERSIONS)
            for master, slave in groups:
                migrate(namesrv, master, slave, traffic, CROCKET)
                consumer.wait_for(body for body, _ in list(traffic.acknowledged))
            swap(namesrv, CROCKET)
            for broker in itertools.chain(*groups):
                broker.wait_registered()
            traffic.wait_for_brokers(VERSIONS)
            migrate(namesrv, *groups[-1], traffic, Apache("5.5.0", heap="256m"))
        consumer.wait_for(body for body, _ in traffic.acknowledged)

    for master, slave in groups:
        wait_copied(master, slave, TOPIC, QUEUES)
        taken = {body for body, name in traffic.acknowledged if name == master.name}
        assert taken <= stored(master)
        assert taken <= stored(slave)
