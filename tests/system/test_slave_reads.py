"""Consumers at a slave: where they are sent, what they get, and what becomes of their offsets."""

import pytest

from harness.client import consumer_data
from harness.codes import Request, Result
from harness.replicas import wait_copied, wait_in_sync
from harness.waiting import wait_until

pytestmark = pytest.mark.crocket_only

MESSAGES = 20
OFFER_OFFSETS = 9011
UPDATE_FILTER_SCRIPT = 9000


def offset_at(broker, group="g"):
    with broker.connect() as client:
        return client.query_offset(group, "t", setZeroIfNotFound=False)


def await_offset(broker, offset, group="g"):
    wait_until(lambda: offset_at(broker, group) == offset, what=f"{group} to be at {offset}")


def commit(broker, offset, group="g"):
    with broker.connect() as client:
        client.heartbeat("consumer", [consumer_data(group, {"t": "*"})]).ok()
        client.commit_offset(group, "t", 0, offset)


def side_file(slave):
    return slave.store / "crocket" / "slave-offsets"


def reset_to_start(master):
    fields = {"topic": "t", "group": "g", "timestamp": 0, "isForce": True}
    with master.connect() as client:
        client.call(Request.INVOKE_BROKER_TO_RESET_OFFSET, fields).ok()


def delete_group(master):
    with master.connect() as client:
        fields = {"groupName": "g", "cleanOffset": True}
        client.call(Request.DELETE_SUBSCRIPTIONGROUP, fields).ok()


@pytest.fixture
def pair(cluster, namesrv):
    """Starts a master with messages, of which the group g has had 5, and a slave behind a relay."""

    def start(**settings):
        master = cluster.broker(namesrv, flushConsumerOffsetInterval=10, **settings)
        with master.connect() as client:
            client.create_topic("t", queues=1)
            for number in range(MESSAGES):
                client.send("t", b"%d" % number, properties={"n": str(number)}).ok()
        relay = cluster.relay(master.ha_port)
        slave = cluster.slave(master, haMasterAddress=relay.address, **settings)
        wait_in_sync(master)
        commit(master, 5)
        await_offset(slave, 5)
        return master, slave, relay

    return start


def suggested(broker, offset):
    with broker.connect() as client:
        reply = client.pull("t", offset=offset, maxMsgNums=1)
    return int(reply.fields["suggestWhichBrokerId"])


@pytest.mark.parametrize("enabled", [False, True])
def test_a_consumer_that_lags_is_sent_to_the_slave_and_back(pair, enabled):
    master, slave, _ = pair(slaveReadEnable=enabled, accessMessageInMemoryMaxRatio=0)
    for broker in (master, slave):
        assert [suggested(broker, 0), suggested(broker, MESSAGES)] == [int(enabled), 0]


def test_a_slave_serves_without_its_master_and_never_moves_a_consumer(pair):
    master, slave, relay = pair()
    relay.cut()
    with master.connect() as producer, slave.connect() as client:
        producer.fill("t", [b"first", b"second"])
        assert len(client.pull_all("t", group="new")) == MESSAGES
        ahead = client.pull("t", offset=MESSAGES + 1)
        assert ahead.code == Result.PULL_RETRY_IMMEDIATELY
        assert int(ahead.fields["nextBeginOffset"]) == MESSAGES + 1
        waiting = client.begin_pull("t", offset=MESSAGES + 1, suspend_ms=30_000)
        relay.mend()
        reply = client.reply(waiting)
        if reply.code != Result.SUCCESS:  # It came before the slave had noticed the cut.
            wait_copied(master, slave, "t")
            reply = client.pull("t", offset=MESSAGES + 1)
        assert [record.body for record in reply.ok().records()] == [b"second"]
    with slave.restart(offsetCheckInSlave=True).connect() as client:
        assert client.pull("t", offset=MESSAGES + 9).code == Result.PULL_OFFSET_MOVED


@pytest.mark.threaded
def test_progress_at_a_slave_survives_its_crash_and_the_masters_return(pair):
    master, slave, _ = pair()
    master.stop()
    commit(slave, 12)
    wait_until(side_file(slave).exists, what="the side file")
    slave.kill()
    assert offset_at(slave.start()) == 12
    commit(slave, 7, "new")
    master.start()
    await_offset(master, 12)
    await_offset(master, 7, "new")
    wait_until(lambda: not side_file(slave).exists(), what="the side file to go")
    commit(master, 3)
    await_offset(slave, 3)


@pytest.mark.parametrize(
    ("change", "offset"),
    [(reset_to_start, 0), (delete_group, None), (lambda master: commit(master, 15), 15)],
    ids=["reset", "deletion", "further"],
)
@pytest.mark.parametrize("fault", ["cut", "stall"])  # A stalled slave offers what is out of date.
def test_a_later_change_at_the_master_wins(pair, change, offset, fault):
    master, slave, relay = pair()
    getattr(relay, fault)()
    change(master)
    commit(slave, 12)
    commit(slave, 1, "witness")
    if fault == "cut":
        relay.mend()
    await_offset(master, 1, "witness")
    assert offset_at(master) == offset
    relay.mend()
    await_offset(slave, offset)


def test_a_promoted_slave_keeps_the_progress_made_there(pair):
    master, slave, _ = pair()
    master.stop()
    commit(slave, 12)
    assert offset_at(slave.promote()) == 12
    assert not side_file(slave).exists()
    slave.kill()
    assert offset_at(slave.start()) == 12


def test_a_damaged_side_file_only_repeats_messages(pair):
    master, slave, _ = pair()
    master.stop()
    commit(slave, 12)
    slave.stop()
    side_file(slave).write_bytes(side_file(slave).read_bytes()[:-1])
    assert offset_at(slave.start()) == 5
    assert "slave-offsets" in slave.log()


def test_an_offset_beyond_the_slaves_copy_is_not_offered(pair):
    master, slave, _ = pair()
    master.stop()
    commit(slave, MESSAGES + 5)
    slave.stop()
    with master.start().connect() as client:
        client.fill("t", [b"never seen"] * 10)
    slave.start()
    await_offset(master, MESSAGES)


def test_bad_offers_are_refused(pair):
    master, slave, _ = pair()
    for broker, name, body, cause in (
        (master, master.name, b"\0\3t@g", "malformed"),
        (master, "another", b"", "not for"),
        (master, master.name, bytes(3 << 20), "at most"),
        (slave, master.name, b"", "master"),
    ):
        with broker.connect() as client:
            reply = client.call(OFFER_OFFSETS, {"brokerName": name}, body)
        assert reply.code != Result.SUCCESS
        assert cause in reply.remark
    assert offset_at(master) == 5


def test_a_slave_filters_with_its_own_bitmaps_and_its_masters_scripts(cluster, pair):
    socket = cluster.filtersrv().socket_path
    master, slave, _ = pair(
        enablePropertyFilter=True, enableCalcFilterBitMap=True, filterServerSocket=socket
    )
    even = b"return function(m) return tonumber(m.body) % 2 == 0 end"
    subscription = {"topic": "t", "subString": "n = 7", "expressionType": "SQL92"}
    with master.connect() as producer, slave.connect() as client:

        def pulled(expression, offset=0):
            records = client.pull_all(
                "t", 0, offset, subscription=expression, expressionType="SQL92"
            )
            return [record.queue_offset for record in records]

        def figure(name):
            return int(client.call(Request.GET_BROKER_RUNTIME_INFO).ok().json()["table"][name])

        client.heartbeat("c", [consumer_data("g", {}, subscriptionDataSet=[subscription])]).ok()
        producer.call(UPDATE_FILTER_SCRIPT, {"name": "even"}, even).ok()
        for number in range(100):
            producer.send("t", b"1", properties={"n": str(number)}).ok()
        wait_copied(master, slave, "t")
        master.stop()
        assert pulled("n > 12 AND SCRIPT('even')") == [14, 16, 18]
        wait_until(lambda: figure("filterBitMapEntries") >= 100, what="the slave's bits")
        assert pulled("n = 7") == [7, MESSAGES + 7]
        assert figure("filterBitMapSkipped") >= 99
