"""Pulls that wait for a message."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Request, Result, consumer_data, wait_until
from harness.client import GROUP

pytestmark = pytest.mark.threaded

TOPIC = "orders"
FOREVER_MS = 60_000  # Longer than a connection waits, so a lost wake-up fails its test.
MIB = 1024 * 1024


@pytest.fixture(autouse=True)
def topic(client):
    client.create_topic(TOPIC)


def park(consumer, suspend_ms=FOREVER_MS, **options):
    """Begins a pull, and returns once a later request has overtaken it."""
    pull = consumer.begin_pull(TOPIC, suspend_ms=suspend_ms, **options)
    consumer.pull(TOPIC, queue=3)
    assert pull not in consumer.replies
    return pull


def bodies(reply):
    return [record.body for record in reply.ok().records()]


@pytest.mark.parametrize("flush", ["ASYNC_FLUSH", "SYNC_FLUSH"])
def test_a_message_wakes_the_pulls_of_every_connection(cluster, namesrv, flush):
    broker = cluster.broker(namesrv, brokerName="other", flushDiskType=flush)
    broker.create_topic(TOPIC)
    consumers = [broker.connect() for _ in range(6)]
    pulls = [park(consumer) for consumer in consumers]
    broker.connect().send(TOPIC, b"news").ok()
    for consumer, pull in zip(consumers, pulls, strict=True):
        assert bodies(consumer.reply(pull)) == [b"news"]


def test_a_pull_ends_empty_when_its_time_is_up(client):
    reply = client.pull(TOPIC, suspend_ms=50)
    assert (reply.code, reply.fields["nextBeginOffset"]) == (Result.PULL_NOT_FOUND, "0")


@pytest.mark.broker_settings(longPollingEnable=False, shortPollingTimeMills=50)
def test_short_polling_overrides_the_consumers_time(client):
    assert client.pull(TOPIC, suspend_ms=FOREVER_MS).code == Result.PULL_NOT_FOUND


@pytest.mark.crocket_only
def test_unwanted_messages_leave_a_pull_waiting(broker, client):
    consumer = broker.connect()
    pull = park(consumer, subscription="wanted")
    client.send_batch(TOPIC, [(b"x", {"TAGS": "other"})] * 2000).ok()
    client.send(TOPIC, b"mine", properties={"TAGS": "wanted"}).ok()
    reply = consumer.reply(pull)
    assert bodies(reply) == [b"mine"]
    assert reply.fields["nextBeginOffset"] == "2001"


@pytest.mark.crocket_only
def test_a_stopping_broker_answers_with_how_far_each_pull_has_got(broker, client):
    consumer = broker.connect()
    idle, passed_over = park(consumer, queue=1), park(consumer, subscription="wanted")
    client.fill(TOPIC, [b"x"] * 3, properties={"TAGS": "other"})
    broker.stop()
    assert consumer.reply(idle).code == Result.PULL_NOT_FOUND
    assert consumer.reply(passed_over).fields["nextBeginOffset"] == "3"


@pytest.mark.crocket_only
def test_a_waiting_pull_follows_a_changed_subscription(client):
    client.heartbeat("c", [consumer_data(GROUP, {TOPIC: "old"}, sub_version=1)]).ok()
    pull = park(client, subscription=None, subVersion=1)
    client.heartbeat("c", [consumer_data(GROUP, {TOPIC: "new"}, sub_version=2)]).ok()
    client.send(TOPIC, b"mine", properties={"TAGS": "new"}).ok()
    assert bodies(client.reply(pull)) == [b"mine"]


def test_the_carried_offset_is_committed_only_on_arrival(client):
    client.fill(TOPIC, [b"x"] * 3)
    pull = park(client, offset=3, commitOffset=1)
    wait_until(lambda: client.query_offset(GROUP, TOPIC) == 1)
    client.commit_offset(GROUP, TOPIC, 0, 3)
    client.send(TOPIC).ok()
    client.reply(pull).ok()
    assert client.query_offset(GROUP, TOPIC) == 3


@pytest.mark.crocket_only
def test_deleting_the_topic_ends_a_waiting_pull(client):
    client.send(TOPIC).ok()
    pull = park(client, offset=1)
    client.call(Request.DELETE_TOPIC_IN_BROKER, {"topic": TOPIC}).ok()
    assert client.reply(pull).code in (Result.TOPIC_NOT_EXIST, Result.PULL_OFFSET_MOVED)


def test_pulls_of_closed_connections_do_not_disturb_the_rest(broker, client):
    pull = park(client)
    for _ in range(8):
        with broker.connect() as leaving:
            park(leaving)
    client.send(TOPIC, b"news").ok()
    assert bodies(client.reply(pull)) == [b"news"]


@pytest.mark.crocket_only
def test_no_wake_up_is_lost_when_pulls_race_with_sends(broker):
    def race(queue):
        producer, consumer = broker.connect(), broker.connect()
        for offset in range(500):
            send = producer.send_frame(TOPIC, b"%d" % offset, queue)
            producer.write(send.encode())
            reply = consumer.pull(TOPIC, queue, offset, suspend_ms=FOREVER_MS)
            assert bodies(reply) == [b"%d" % offset]
            producer.reply(send.opaque).ok()

    with ThreadPoolExecutor() as pool:
        list(pool.map(race, range(3)))


@pytest.mark.crocket_only
def test_a_wake_up_piles_no_output_on_a_peer_that_is_not_reading(broker, client):
    consumer = broker.connect()
    consumer.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, MIB // 4)
    pulls = [park(consumer) for _ in range(200)]
    client.send(TOPIC, bytes(MIB)).ok()
    replies = [consumer.reply(pull) for pull in pulls]
    put_off = [reply for reply in replies if reply.code != 0]
    assert 100 < len(put_off) < len(replies)
    assert {(r.code, r.fields["nextBeginOffset"]) for r in put_off} == {(20, "0")}


@pytest.mark.crocket_only
def test_one_connection_can_park_only_so_many_pulls(broker, client):
    consumer = broker.connect()
    pulls = [consumer.begin_pull(TOPIC, suspend_ms=FOREVER_MS) for _ in range(32768 + 1)]
    refusal = consumer.reply(pulls[-1])
    assert refusal.code == Result.SYSTEM_BUSY
    assert "32768" in refusal.remark
    assert not consumer.replies
    park(client)
