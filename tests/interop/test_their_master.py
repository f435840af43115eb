"""A Crocket slave of a real Apache master. See docs/replication.md."""

from pathlib import Path

import pytest

from harness import SERVERS, Request, Result, pops, transactions, wait_until
from harness.apache import Apache
from harness.clock import now_ms
from harness.records import decode_records
from harness.replicas import wait_copied

pytestmark = [pytest.mark.crocket_only, pytest.mark.full]

CROCKET = SERVERS["crocket"]
HOUR_MS = 3600_000
SETTINGS = {
    "mappedFileSizeCommitLog": 1 << 20,
    "mappedFileSizeConsumeQueue": 60_000,
    "maxHashSlotNum": 1000,
    "maxIndexNum": 4000,
    "slaveReadEnable": True,
    "transactionTimeOut": 100,
    "transactionCheckMax": 1000,
}
SYNC = {"brokerRole": "SYNC_MASTER", "inSyncReplicas": 2, "totalReplicas": 2}
PATIENT = {"slaveTimeout": 10_000, "syncFlushTimeout": 10_000}
# Under the first, a message of level 2 and a half message stay pending; under the second, not.
HOLDING = {"messageDelayLevel": "1s 1h", "transactionCheckInterval": HOUR_MS}
RELEASING = {"messageDelayLevel": "1s 1s", "transactionCheckInterval": 300}
NO_WAIT = {"WAIT": "false"}


def apache(version):
    return Apache(version, heap="256m")


def bodies_of(client, topic):
    return [record.body for record in client.pull_all(topic)]


def listing(client, code, key):
    return client.call(code).ok().json()[key]


def has_topic(client, topic):
    return topic in listing(client, Request.GET_ALL_TOPIC_CONFIG, "topicConfigTable")


def has_group(client, group):
    code = Request.GET_ALL_SUBSCRIPTIONGROUP_CONFIG
    return group in listing(client, code, "subscriptionGroupTable")


def wait_offset(master, slave, topic, offset):
    """Commits at the master. What the master had done by then arrives no later."""
    master.commit_offset("marker", topic, 0, offset)

    def arrived():
        table = listing(slave, Request.GET_ALL_CONSUMER_OFFSET, "offsetTable")
        return list(table.get(f"{topic}@marker", {}).values()) == [offset]

    wait_until(arrived, 30, f"offset {offset} to reach the slave")


def wait_length(client, topic, length):
    wait_until(lambda: client.max_offset(topic) == length, what="the queue to grow")


def create_group(client, group):
    client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body={"groupName": group}).ok()


def send_replicated(client, topic, text):
    """Returns what was stored: so is a send that was made before the master counted its slave."""
    bodies = []

    def acknowledged():
        bodies.append(f"{text} {len(bodies)}".encode())
        code = client.send(topic, bodies[-1]).code
        assert code in (Result.SUCCESS, Result.SLAVE_NOT_AVAILABLE, Result.FLUSH_SLAVE_TIMEOUT)
        return code == Result.SUCCESS

    wait_until(acknowledged, 30, "a send that the slave acknowledges")
    return bodies


def check_metadata_follows(theirs, ours):
    theirs.create_topic("doomed", 1)
    create_group(theirs, "doomed")
    wait_until(lambda: has_topic(ours, "doomed") and has_group(ours, "doomed"), 30, "the creations")
    theirs.call(Request.DELETE_TOPIC_IN_BROKER, {"topic": "doomed"}).ok()
    # Otherwise 5.5.0 creates the group again in the course of deleting it.
    theirs.call(Request.UPDATE_BROKER_CONFIG, body=b"autoCreateSubscriptionGroup=false").ok()
    theirs.call(Request.DELETE_SUBSCRIPTIONGROUP, {"groupName": "doomed"}).ok()
    theirs.call(Request.UPDATE_BROKER_CONFIG, body=b"autoCreateSubscriptionGroup=true").ok()
    wait_until(
        lambda: not has_topic(ours, "doomed") and not has_group(ours, "doomed"), 30, "the deletions"
    )


def leave_delayed_and_half(theirs):
    theirs.send("T", b"delayed, delivered", 0, {"DELAY": "1"}).ok()
    theirs.send("T", b"delayed", 0, {"DELAY": "2"}).ok()
    transactions.Half(theirs, b"half, committed").commit(theirs)
    transactions.Half(theirs, b"half")
    wait_until(lambda: theirs.max_offset("T") == 2, 30, "the first deliveries")
    wait_until(lambda: theirs.max_offset(transactions.OP) > 0, 30, "the commit's record")
    return [b"delayed, delivered", b"delayed", b"half, committed", b"half"]


def leave_timers_and_pops(theirs):
    theirs.send("T", b"timer, delivered", 0, {"TIMER_DELAY_MS": "500"}).ok()
    wait_until(lambda: b"timer, delivered" in bodies_of(theirs, "T"), 30, "the first timer")
    delivered_ms = now_ms()

    def saved():
        check = theirs.call(Request.GET_TIMER_CHECK_POINT).ok().body
        return int.from_bytes(check[:8]) > delivered_ms and int.from_bytes(check[24:32]) > 0

    wait_until(saved, 30, "Apache's checkpoint of its timers")
    theirs.call(Request.UPDATE_BROKER_CONFIG, body=b"timerStopDequeue=true").ok()
    theirs.send("T", b"timer", 0, {"TIMER_DELAY_MS": "3000"}).ok()
    theirs.create_topic("popped", 1)
    theirs.fill("popped", [b"forgotten"])
    assert len(pops.pop(theirs, "popped", invisible_ms=3000)) == 1
    return [b"timer, delivered", b"timer"]


def check_delivered_once(broker, expected):
    client = broker.connect()
    with transactions.producer_of(broker) as producer:
        check = transactions.checked(producer)
        assert check.body == b"half"
        transactions.Half.answer(producer, check)
    wait_until(lambda: set(expected) <= set(bodies_of(client, "T")), 30, "the deliveries")
    client.send("T", b"last", 0, {"DELAY": "1"}).ok()  # Any repeat is due sooner.
    wait_until(lambda: b"last" in bodies_of(client, "T"), 30, "the last delivery")
    assert sorted(bodies_of(client, "T")) == sorted([*expected, b"last"])


@pytest.mark.parametrize("version", ["5.5.0", "4.9.5"])
def test_a_slave_copies_everything_and_takes_over(cluster, version):
    namesrv = cluster.namesrv()
    master = cluster.broker(namesrv, server=apache(version), **SETTINGS | SYNC | PATIENT | HOLDING)
    theirs = master.connect()
    for topic in ("history", "T"):
        theirs.create_topic(topic, 1)
    create_group(theirs, "marker")
    history = [b"%d" % number * 50_000 for number in range(40)]
    theirs.fill("history", history, properties=NO_WAIT)

    slave = cluster.slave(master, server=CROCKET, **SETTINGS | HOLDING)
    ours = slave.connect()
    history += send_replicated(theirs, "history", "live")
    assert ours.max_offset("history") == len(history)
    check_metadata_follows(theirs, ours)
    assert bodies_of(ours, "history") == history

    expected = leave_delayed_and_half(theirs)
    if version != "4.9.5":
        expected += leave_timers_and_pops(theirs)
    wait_offset(theirs, ours, "history", 7)
    wait_offset(theirs, ours, "history", 8)
    assert "cannot copy" not in slave.log()
    master.kill()

    promoted = slave.promote(**RELEASING).connect()
    assert promoted.query_offset("marker", "history") == 8
    assert bodies_of(promoted, "history") == history
    check_delivered_once(slave, expected)
    if version != "4.9.5":
        (again,) = wait_until(lambda: pops.pop(promoted, "popped"), 30, "the revival")
        assert (again.body, again.record.reconsume_times) == (b"forgotten", 1)


def check_divergence_is_found(master, promoted, stored):
    """The old master returns, and its log overtakes the promoted slave's."""
    promoted.stop()
    others = [b"other" * 1000] * 3
    master.start().connect().fill("T", others, properties=NO_WAIT)
    slave = promoted.restart(brokerRole="SLAVE", brokerId=1)
    wait_until(lambda: "has another record" in slave.log(), 30, "the divergence to be found")
    copies = slave.log().count("copying from")
    tail = Path(slave.connect().call(Request.RESEED_SLAVE).ok().fields["savedFile"]).read_bytes()
    assert [record.body for record in decode_records(tail) if record.topic == "T"] == [b"after"]
    wait_until(lambda: slave.log().count("copying from") > copies, 30, "the copying to resume")
    ours = slave.connect()
    wait_copied(master, slave, "T")
    wait_until(lambda: has_topic(ours, "T") and has_group(ours, "marker"), 30, "the metadata")
    assert bodies_of(ours, "T") == stored + others


def test_a_slave_carries_on_when_its_master_is_swapped_for_crocket_and_back(cluster):
    namesrv = cluster.namesrv()
    theirs = apache("5.5.0")
    master = cluster.broker(namesrv, server=theirs, start=False, **SETTINGS | SYNC | PATIENT)
    slave = cluster.slave(master, server=CROCKET, **SETTINGS)
    ours = slave.connect()
    stored = []
    for stage, server in enumerate((theirs, CROCKET, theirs)):
        if master.process:  # Apache's clean stop takes many seconds.
            (master.kill if master.server is theirs else master.stop)()
        master.server = server
        client = master.restart(**server.default_settings("mqbroker")).connect()
        client.create_topic("T", 1)
        client.create_topic(f"stage-{stage}", 1)
        create_group(client, "marker")
        stored += send_replicated(client, "T", f"stage {stage}")
        wait_length(client, "T", len(stored))
        wait_copied(master, slave, "T")
        wait_offset(client, ours, "T", len(stored))
        assert all(has_topic(ours, f"stage-{earlier}") for earlier in range(stage + 1))
        assert bodies_of(ours, "T") == stored  # On one connection: it was never re-seeded.

    master.kill()
    promoted = slave.promote().connect()
    assert promoted.query_offset("marker", "T") == len(stored)
    promoted.send("T", b"after").ok()
    assert bodies_of(promoted, "T") == [*stored, b"after"]
    check_divergence_is_found(master, slave, stored)
