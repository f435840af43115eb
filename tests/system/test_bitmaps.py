"""Filter bitmaps spare a read the records that it does not want, and never cost it a match."""

import os
import shutil

import pytest

from harness import Request, consumer_data, wait_until
from harness.clock import now_ms
from harness.pops import pop

SETTINGS = {"enablePropertyFilter": True, "enableCalcFilterBitMap": True}
pytestmark = [pytest.mark.crocket_only, pytest.mark.broker_settings(**SETTINGS)]

TOPIC = "orders"
WANTED = "n = 7"
EVERY_HOUR = ";".join(f"{hour:02}" for hour in range(24))


def figure(client, name):
    return int(client.call(Request.GET_BROKER_RUNTIME_INFO).ok().json()["table"][name])


def register(broker, expression=WANTED):
    """The consumer goes offline at once."""
    subscription = {"topic": TOPIC, "subString": expression, "expressionType": "SQL92"}
    with broker.connect() as consumer:
        data = consumer_data("billing", {}, subscriptionDataSet=[subscription])
        consumer.heartbeat("consumer", [data]).ok()


def send(client, count, shift=0, queue=0):
    """The property `n` counts from `shift`, and wraps at 100."""
    values = ({"n": f"{(i + shift) % 100}"} for i in range(count))
    for reply in client.pipeline([client.send_frame(TOPIC, b"x", queue, v) for v in values]):
        reply.ok()


def await_entries(client, count):
    wait_until(lambda: figure(client, "filterBitMapEntries") == count, what=f"{count} bits")


def drain(client, expression=WANTED, queue=0, offset=0):
    """The offsets that match, and how many records the broker read to find them."""
    before = figure(client, "filterBitMapRecordsRead")
    records = client.pull_all(TOPIC, queue, offset, subscription=expression, expressionType="SQL92")
    offsets = [record.queue_offset for record in records]
    return offsets, figure(client, "filterBitMapRecordsRead") - before


def files(broker):
    return list((broker.store / "crocket" / "bitmaps").glob("?" * 16))


@pytest.fixture
def backlog(broker, client):
    """300 messages with their bits, of which those at 7, 107 and 207 match."""
    client.create_topic(TOPIC, queues=2)
    register(broker)
    send(client, 300)
    await_entries(client, 300)


@pytest.mark.threaded
def test_a_pull_reads_only_the_matches_of_a_backlog_that_grew_while_it_was_offline(broker, client):
    client.create_topic(TOPIC, queues=2)
    register(broker)
    for _ in range(10):
        send(client, 500)
    send(client, 100, shift=5, queue=1)
    await_entries(client, 5100)
    offsets, records_read = drain(client)
    assert offsets == list(range(7, 5000, 100))
    assert 50 <= records_read <= 100  # A read that leaves its event loop may be made twice.
    assert drain(client, queue=1) == ([2], 1)
    assert figure(client, "filterBitMapSkipped") >= 5049


def test_a_pop_reads_only_the_matches(client, backlog):
    popped = pop(client, TOPIC, exp=WANTED, expType="SQL92")
    assert [message.offset for message in popped] == [7, 107, 207]
    assert figure(client, "filterBitMapRecordsRead") == 3


def test_a_changed_subscription_evaluates_what_came_before_it(broker, client, backlog):
    assert drain(client, "n = 8")[0] == [8, 108, 208]
    stored_ms = client.pull(TOPIC, offset=299).records()[0].store_timestamp
    wait_until(lambda: now_ms() > stored_ms, what="the next millisecond")
    register(broker, "n = 8")
    send(client, 100)
    wait_until(lambda: figure(client, "filterBitMapEntries") >= 500, what="the new bits")
    offsets, records_read = drain(client, "n = 8")
    assert offsets == [8, 108, 208, 308]
    assert records_read > 300
    assert drain(client) == ([7, 107, 207, 307], 4)


@pytest.mark.threaded
def test_a_topic_that_is_made_again_gets_new_bits(client, backlog):
    for shift in range(1, 6):
        client.call(Request.DELETE_TOPIC_IN_BROKER, {"topic": TOPIC}).ok()
        client.create_topic(TOPIC, queues=2)
        send(client, 200, shift)
        assert drain(client)[0] == [7 - shift, 107 - shift]
    wait_until(lambda: drain(client) == ([2, 102], 2), what="the new bits")


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_registration_outlasts_the_broker(broker, backlog, end):
    wait_until(lambda: files(broker), what="the file")
    getattr(broker, end)()
    client = broker.start().connect()
    send(client, 100)
    await_entries(client, 400)
    assert drain(client) == ([7, 107, 207, 307], 4)


def test_bits_that_outlived_their_messages_are_not_believed(broker, backlog):
    """As after a power cut that took the end of the log: other messages get the same offsets."""
    broker.stop()
    (path,) = files(broker)
    stale = path.read_bytes()
    shutil.rmtree(broker.store)
    client = broker.start().connect()
    client.create_topic(TOPIC, queues=2)
    register(broker)
    send(client, 300, shift=1)
    broker.stop()
    path.write_bytes(stale)
    client = broker.start().connect()
    await_entries(client, 300)
    assert drain(client) == ([6, 106, 206], 3)


def test_a_damaged_file_is_discarded(broker, backlog):
    broker.stop()
    (path,) = files(broker)
    content = path.read_bytes()
    path.write_bytes(content.replace(b"\x7f\xff\xff", b"\xff\xff\xff"))
    assert path.read_bytes() != content
    client = broker.start().connect()
    wait_until(lambda: not files(broker), what="the file to go")
    assert drain(client)[0] == [7, 107, 207]
    wait_until(lambda: "its checksum is wrong" in broker.log(), what="the warning")


@pytest.mark.broker_settings(filterDataCleanTimeSpan=300)
def test_a_filter_is_forgotten_once_nothing_uses_it(broker, client):
    wait_until(lambda: register(broker) or files(broker), what="the file")
    wait_until(lambda: figure(client, "filterBitMapFilters") == 0, what="the filter to go")
    assert not files(broker)


@pytest.mark.broker_settings(
    mappedFileSizeCommitLog=64 * 1024, deleteWhen=EVERY_HOUR, cleanResourceInterval=50
)
def test_bits_go_when_their_messages_expire(broker, client, backlog):
    send(client, 500)
    await_entries(client, 800)
    os.utime(min((broker.store / "commitlog").glob("0*")), (1, 1))
    first = wait_until(lambda: client.min_offset(TOPIC), what="the first segment to expire")
    send(client, 100)
    await_entries(client, 900 - first // 8 * 8)
    wanted = [offset for offset in range(7, 900, 100) if offset >= first]
    assert drain(client, offset=first) == (wanted, len(wanted))


@pytest.mark.full
def test_a_filter_beyond_the_limit_is_evaluated_by_its_pulls(broker, client):
    client.create_topic(TOPIC)
    for number in range(1024):
        register(broker, f"other = {number}")
    register(broker)
    send(client, 100)
    await_entries(client, 1024 * 100)
    assert drain(client)[0] == [7]
    assert figure(client, "filterBitMapFilters") == 1024
    assert "gets no bitmap, since 1024 have one" in broker.log()


def test_turning_bitmaps_off_removes_them(broker, backlog):
    client = broker.restart(enableCalcFilterBitMap=False).connect()
    register(broker)
    assert drain(client)[0] == [7, 107, 207]
    assert (files(broker), figure(client, "filterBitMapFilters")) == ([], 0)


def test_a_filter_with_a_script_gets_no_bitmap(broker, client):
    register(broker, "n = 7 AND SCRIPT('large')")
    assert figure(client, "filterBitMapFilters") == 0
