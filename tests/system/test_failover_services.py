"""Topics, groups, offsets and pending messages follow a group's master."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

import pytest

from harness.codes import Request, Result
from harness.pops import ack, begin_pop, pop
from harness.transactions import ROLLBACK, Half, checked, open_count, producer_of
from harness.waiting import wait_until

pytestmark = pytest.mark.crocket_only

PLAIN, DELAYED, TIMED, POPPED = range(4)
DUE_MS = 2000
SETTINGS = {
    "messageDelayLevel": "2s",
    "flushConsumerOffsetInterval": 10,
    "transactionTimeOut": 50,
    "transactionCheckInterval": 50,
}


def bodies(client, topic, queue):
    return [record.body for record in client.pull_all(topic, queue)]


def set_retries(client, group, retries):
    config = {"groupName": group, "retryMaxTimes": retries}
    client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body=config).ok()


def retries_of(client, group):
    reply = client.call(Request.GET_SUBSCRIPTIONGROUP_CONFIG, {"group": group})
    return reply.ok().json()["retryMaxTimes"]


def reset_frame(client, topic, group, offset):
    fields = {"topic": topic, "group": group, "queueId": PLAIN, "timestamp": -1, "offset": offset}
    return client.frame(Request.INVOKE_BROKER_TO_RESET_OFFSET, fields)


def leave_pending(group, topic):
    """Returns the receipt of a popped message that is to be acknowledged to the next master."""
    client = group.master().connect()
    client.create_topic(topic, 5)
    client.fill(topic, [b"a", b"b", b"c"])
    set_retries(client, topic, 7)
    set_retries(client, "reset", 7)
    client.commit_offset(topic, topic, PLAIN, 2)
    client.pipeline([reset_frame(client, topic, "reset", 1)])[0].ok()  # Stores all offsets.
    Half(client, b"rolled back", topic).rollback(client).ok()
    Half(client, b"undecided", topic)
    client.fill(topic, [b"acknowledged", b"abandoned"], POPPED)
    (held,) = pop(client, topic, queue=POPPED, count=1)
    client.send(topic, b"delayed", DELAYED, {"DELAY": "1"}).ok()
    client.send(topic, b"timed", TIMED, {"TIMER_DELAY_MS": str(DUE_MS)}).ok()
    assert len(pop(client, topic, queue=POPPED, count=1, invisible_ms=DUE_MS)) == 1
    return held


def expect_taken_over(master, topic, held):
    client = master.connect()
    assert retries_of(client, topic) == 7
    assert client.query_offset(topic, topic, PLAIN) == 2
    assert client.query_offset("reset", topic, PLAIN) == 1
    ack(client, held).ok()
    with producer_of(master) as producer:
        check = checked(producer)
        assert (check.topic, check.body) == (topic, b"undecided")
        Half.answer(client, check).ok()
    assert bodies(client, topic, PLAIN) == [b"a", b"b", b"c", b"undecided"]
    for queue, body in ((DELAYED, b"delayed"), (TIMED, b"timed")):
        assert set(wait_until(lambda queue=queue: bodies(client, topic, queue))) == {body}
    retries = f"%RETRY%{held.group}_{topic}"
    wait_until(lambda: client.max_offset(retries) > 0, what="the abandoned message to come again")
    assert set(bodies(client, retries, 0)) == {b"abandoned"}


@pytest.mark.threaded
@pytest.mark.parametrize(
    "flush", ["ASYNC_FLUSH", pytest.param("SYNC_FLUSH", marks=pytest.mark.full)]
)
def test_all_that_is_pending_follows_the_master_twice(cluster, namesrv, flush):
    group = cluster.failover_group(namesrv, flushDiskType=flush, **SETTINGS)
    for topic in ("first", "second"):
        old = group.wait_caught_up()
        held = leave_pending(group, topic)
        old.kill()
        master = group.master(other_than=old)
        expect_taken_over(master, topic, held)
        master.wait_routable("first")
        group.start()
    for member in group.members:
        for topic in ("first", "second"):
            client = member.connect()
            wait_until(lambda c=client, t=topic: c.max_offset(t) == 4, what="the commit to spread")
            assert client.query_offset(topic, topic, PLAIN) == 2


@pytest.mark.full
def test_what_a_cut_off_master_was_asked_is_refused_and_leaves_no_trace(cluster, namesrv):
    group = cluster.failover_group(namesrv, relayed=True, **SETTINGS)
    old = group.wait_caught_up()
    client = old.connect()
    client.create_topic("T", 5)
    client.send("T", b"kept", POPPED).ok()
    set_retries(client, "readers", 7)
    half = Half(client, b"half")
    client.send("T", b"timed", TIMED, {"TIMER_DELAY_MS": "1000"}).ok()
    group.wait_caught_up()

    group.network.isolate(old, silently=True)
    config = {"groupName": "readers", "retryMaxTimes": 1}
    frames = [
        client.send_frame("T", b"lost", PLAIN, {"WAIT": "false"}),
        client.frame(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, {}, config),
        client.frame(Request.END_TRANSACTION, half.fields(ROLLBACK)),
        reset_frame(client, "T", "readers", 0),
    ]
    popping = begin_pop(client, "T", queue=POPPED)
    replies = [*client.pipeline(frames), client.reply(popping)]
    assert all(reply.code != Result.SUCCESS for reply in replies)
    group.master(other_than=old)
    group.network.mend()

    master = group.wait_caught_up().connect()
    assert [message.body for message in pop(master, "T", queue=POPPED)] == [b"kept"]
    half.commit(master).ok()
    for reader in (master, client):
        wait_until(lambda reader=reader: reader.max_offset("T") and reader.max_offset("T", TIMED))
        assert bodies(reader, "T", PLAIN) == [b"half"]
        assert retries_of(reader, "readers") == 7
        assert reader.query_offset("readers", "T", PLAIN, setZeroIfNotFound=False) is None


class Traffic:
    """Keeps messages pending at whoever is master, and notes those that were acknowledged."""

    def __init__(self, group):
        self.group, self.stopping, self.number = group, Event(), 0
        self.promised = {queue: set() for queue in (PLAIN, DELAYED, TIMED, POPPED)}
        self.consumed = set()

    def run(self):
        while not self.stopping.is_set():
            with suppress(AssertionError, OSError), self.group.master().connect() as client:
                while not self.stopping.wait(0.005):
                    self.step(client)

    def step(self, client):
        self.number += 1
        body = str(self.number).encode()
        holds = {DELAYED: {"DELAY": "1"}, TIMED: {"TIMER_DELAY_MS": "50"}, POPPED: {}}
        for queue, properties in holds.items():
            client.send("T", body, queue, properties).ok()
            self.promised[queue].add(body)
        half = Half(client, body)
        self.promised[PLAIN].add(body)
        half.commit(client).ok()
        self.consume(client)

    def consume(self, client):
        """Abandons each message the first time."""
        for message in pop(client, "T", queue=POPPED, invisible_ms=200):
            if message.record.reconsume_times > 0:
                self.consumed.add(message.body)
                ack(client, message).ok()

    def await_steps(self, count):
        goal = len(self.promised[PLAIN]) + count
        wait_until(lambda: len(self.promised[PLAIN]) >= goal, 60, "more traffic")


@pytest.mark.full
@pytest.mark.threaded
def test_nothing_pending_is_lost_while_masters_are_cut_off_under_load(cluster, namesrv):
    group = cluster.failover_group(namesrv, relayed=True, **SETTINGS)
    group.create_topic("T")
    traffic = Traffic(group)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(traffic.run)
        try:
            for _ in range(4):  # With three members, one leads twice without a restart.
                traffic.await_steps(40)
                group.network.isolate(old := group.wait_caught_up())
                group.master(other_than=old)
                group.network.mend()
        finally:
            traffic.stopping.set()
        running.result()

    master = group.wait_caught_up()
    client, producer = master.connect(), producer_of(master)
    while open_count(client) > 0:
        Half.answer(client, checked(producer))
    committed = Counter(bodies(client, "T", PLAIN))
    assert traffic.promised[PLAIN] <= set(committed)
    assert set(committed.values()) == {1}
    for queue in (DELAYED, TIMED):
        wait_until(lambda queue=queue: traffic.promised[queue] <= set(bodies(client, "T", queue)))
    wait_until(lambda: traffic.consume(client) or traffic.promised[POPPED] <= traffic.consumed)
