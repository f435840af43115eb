"""Stock clients lose nothing when a master, its disk or its link to the slave fails."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count

import pytest

from harness import wait_until
from harness.replicas import cut_tail, delete_disk, ha_status, wait_copied, wait_in_sync
from interop.actors import DELIVERY_TIMEOUT_S, Library, numbered, unique
from interop.clients import JAVA

pytestmark = pytest.mark.crocket_only

TOPIC = "orders"
QUEUES = 2
IN_FLIGHT = 32
STAGE_MESSAGES = 200
REFRESH_MS = 200
BACK_OFF_S = 0.05


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.full)


@pytest.fixture
def group(cluster):
    """Segments are small, so that a lost tail spans several."""
    members = cluster.group(
        cluster.namesrv(),
        slaveReadEnable=True,
        mappedFileSizeCommitLog=32768,
    )
    members[0].create_topic(TOPIC, QUEUES)
    members[1].wait_registered()
    return members


@pytest.fixture
def clients(stock, group):
    with closing(Library(stock.name, stock.driver, group[0].namesrvs[0].address)) as library:
        yield library


@contextmanager
def load(clients):
    """Sends throughout the block, and gives the growing list of the bodies that got SEND_OK."""
    producer, acknowledged, done = clients.producer(refresh_ms=REFRESH_MS), [], threading.Event()

    def send():
        for round_ in count():
            sent = producer.attempt(TOPIC, numbered(f"order-{round_}", IN_FLIGHT))
            acknowledged.extend(sent)
            if done.wait(0 if sent else BACK_OFF_S):
                return

    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(send)
        try:
            yield acknowledged
        finally:
            done.set()
            sending.result()


def wait_for_more(acknowledged):
    goal = len(acknowledged) + STAGE_MESSAGES
    wait_until(lambda: len(acknowledged) >= goal, DELIVERY_TIMEOUT_S, "more acknowledgements")


def stored(broker):
    client = broker.connect()
    return [record for queue in range(QUEUES) for record in client.pull_all(TOPIC, queue)]


def assert_both_hold(master, slave, acknowledged):
    wait_in_sync(master)
    wait_copied(master, slave, TOPIC, QUEUES)
    records = stored(master)
    assert not set(acknowledged) - {record.body.decode() for record in records}
    assert stored(slave) == records


@pytest.mark.parametrize(
    ("stock", "loss"),
    [
        ("java-5.5.0", "tail"),
        ("java-4.9.5", "disk"),
        slow("java-4.9.5", "tail"),
        slow("java-5.5.0", "disk"),
    ],
    indirect=["stock"],
)
def test_a_master_killed_under_load_gets_back_what_it_lost(clients, group, loss):
    master, slave = group
    with load(clients) as acknowledged:
        wait_for_more(acknowledged)
        surviving_bytes = ha_status(master)["masterCommitLogMaxOffset"]
        wait_for_more(acknowledged)
        master.kill()
        if loss == "tail":
            cut_tail(master, surviving_bytes + 10)
        else:
            delete_disk(master)
        master.restart(haRecoveryTimeout=30_000)
        wait_for_more(acknowledged)

    assert_both_hold(master, slave, acknowledged)
    clients.push(TOPIC).wait_for(acknowledged)


@pytest.mark.parametrize("stock", [slow(client) for client in JAVA], indirect=True)
def test_a_slave_promoted_under_load_has_every_acknowledged_message(clients, group):
    master, slave = group
    with load(clients) as acknowledged:
        wait_for_more(acknowledged)
        master.kill()
        delete_disk(master)
        slave.promote("SYNC_MASTER")
        master.restart(brokerRole="SLAVE", brokerId=1)
        wait_for_more(acknowledged)

    assert_both_hold(slave, master, acknowledged)
    clients.push(TOPIC).wait_for(acknowledged)


@pytest.mark.parametrize("stock", [slow("java-5.5.0")], indirect=True)
def test_a_slave_catches_up_after_a_kill_and_a_cut_link_under_load(clients, cluster, group):
    master, slave = group
    link = cluster.relay(master.ha_port)
    with load(clients) as acknowledged:
        wait_for_more(acknowledged)
        slave.kill()
        slave.restart(haMasterAddress=link.address)
        wait_for_more(acknowledged)
        link.cut()
        attempts = link.accepted
        wait_until(lambda: link.accepted > attempts, what="the slave to dial again")
        link.mend()
        wait_for_more(acknowledged)

    assert_both_hold(master, slave, acknowledged)


@pytest.mark.parametrize("stock", ["java-5.5.0", slow("java-4.9.5")], indirect=True)
def test_consumers_carry_on_at_the_slave_and_keep_their_progress(clients, group):
    """Not for the Go client, which asks only a master where to begin."""
    master, slave = group
    name, producer = unique("group"), clients.producer()
    before, during, after = (numbered(stage, 8) for stage in ("before", "during", "after"))

    def consume(bodies):
        consumer = clients.push(TOPIC, group=name)
        consumer.wait_for(bodies)
        consumer.stop()
        assert sorted(consumer.bodies()) == bodies

    def wait_progress(broker, messages):
        client = broker.connect()

        def consumed():
            return sum(client.query_offset(name, TOPIC, queue) or 0 for queue in range(QUEUES))

        wait_until(lambda: consumed() == messages, what=f"offsets that cover {messages} messages")

    producer.send(TOPIC, before)
    consume(before)
    wait_progress(slave, 8)
    producer.send(TOPIC, during)

    master.kill()
    wait_until(lambda: 0 not in master.namesrvs[0].members(master.name))
    consume(during)
    wait_progress(slave, 16)

    master.restart(haRecoveryTimeout=30_000).wait_registered()
    wait_progress(master, 16)
    wait_in_sync(master)
    clients.producer().send(TOPIC, after)
    consume(after)
