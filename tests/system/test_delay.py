"""Delay levels: their timing and order, restarts, retention, and delayOffset.json."""

import json

import pytest

from harness import Request, wait_until

pytestmark = pytest.mark.crocket_only

SCHEDULE = "SCHEDULE_TOPIC_XXXX"
LEVELS = "0s 1s 1h"
AT_ONCE, SECOND, HOUR = 1, 2, 3
SMALL_SEGMENTS = {
    "mappedFileSizeCommitLog": 256 << 10,
    "cleanResourceInterval": 50,
    "maxHashSlotNum": 16,
    "maxIndexNum": 21,
}


def start(cluster, **settings):
    broker = cluster.broker(**{"messageDelayLevel": LEVELS} | settings)
    client = broker.connect()
    client.create_topic("T", 2)
    return broker, client


def delay(client, level, bodies, topic="T", queue=0, **properties):
    properties["DELAY"] = str(level)
    frames = [client.send_frame(topic, body, queue, properties) for body in bodies]
    for reply in client.pipeline(frames):
        reply.ok()


def arrivals(client, count, topic="T", queue=0):
    wait_until(lambda: client.max_offset(topic, queue) >= count, what=f"{count} deliveries")
    return client.pull_all(topic, queue)


def bodies(records):
    return [record.body for record in records]


def numbered(count):
    return [b"%d" % number for number in range(count)]


def cursors(client):
    return client.call(Request.GET_ALL_DELAY_OFFSET).ok().json()["offsetTable"]


def cursor_file(broker):
    return broker.store / "config" / "delayOffset.json"


def roll_segments(client, count=40):
    client.fill("T", [b"x" * 16384] * count, queue=1)


@pytest.mark.threaded
@pytest.mark.parametrize("flush", ["ASYNC_FLUSH", "SYNC_FLUSH"])
def test_a_level_keeps_its_order_and_is_never_early_across_a_kill(cluster, flush):
    broker, client = start(cluster, flushDiskType=flush)
    delay(client, 99, [b"much later"])
    delay(client, SECOND, numbered(600), TAGS="paid")
    broker.kill()
    client = broker.start().connect()
    wait_until(lambda: cursors(client) == {"2": 600}, what="the level to drain")
    first_copies = {}
    for record in client.pull_all("T", subscription="paid"):
        first_copies.setdefault(record.body, record)
    assert list(first_copies) == numbered(600)
    assert b"much later" not in bodies(client.pull_all("T"))
    for sent in client.pull_all(SCHEDULE, SECOND - 1):
        assert first_copies[sent.body].store_timestamp >= sent.store_timestamp + 1000


def test_nothing_is_appended_while_messages_wait(cluster):
    _, client = start(cluster)
    delay(client, HOUR, [b"waits"])
    client.send("T", b"before", 1).ok()
    client.pull("T", suspend_ms=300, group="TOOLS_CONSUMER")  # Built in, so it is not created.
    client.send("T", b"after", 1).ok()
    before, after = client.pull_all("T", 1)
    assert after.commit_log_offset == before.commit_log_offset + before.size


@pytest.mark.parametrize(
    ("flush", "count"),
    [
        ("ASYNC_FLUSH", 5000),
        ("SYNC_FLUSH", 5000),
        pytest.param("ASYNC_FLUSH", 100_000, marks=pytest.mark.full),
    ],
)
def test_a_clean_stop_during_a_release_repeats_and_loses_nothing(cluster, flush, count):
    broker, client = start(cluster, flushDiskType=flush)
    sent = numbered(count)
    for first in range(0, count, 1000):
        delay(client, SECOND, sent[first : first + 1000])
    wait_until(lambda: client.max_offset("T") > 0, what="the release to begin")
    client = broker.restart().connect()
    wait_until(lambda: cursors(client) == {"2": count}, what="the level to drain")
    assert bodies(client.pull_all("T")) == sent
    broker.stop()
    assert json.loads(cursor_file(broker).read_text()) == {"offsetTable": {"2": count}}


def test_a_cursor_beyond_its_queue_is_corrected_for_good(cluster):
    broker, client = start(cluster)
    broker.stop()
    cursor_file(broker).write_text('{"offsetTable":{2:3}}')
    client = broker.start().connect()
    assert "delay level 2 was at 3" in broker.log()
    delay(client, SECOND, numbered(5))
    broker.kill()
    assert bodies(arrivals(broker.start().connect(), 5))[:5] == numbered(5)


def test_an_imported_cursor_decides_what_is_pending(cluster):
    broker, client = start(cluster)
    delay(client, AT_ONCE, numbered(3))
    arrivals(client, 3)
    broker.stop()
    cursor_file(broker).write_text('{"dataVersion":{"counter":1},"offsetTable":{1:2}}')
    assert bodies(arrivals(broker.start().connect(), 4)) == [b"0", b"1", b"2", b"2"]


@pytest.mark.parametrize("table", ['{"0":1}', '{"1025":1}', '{"1":-1}', '{"1":"x"}'])
def test_a_senseless_cursor_file_stops_the_start(cluster, table):
    broker = cluster.broker()
    broker.stop()
    cursor_file(broker).write_text(f'{{"offsetTable":{table}}}')
    assert broker.spawn().wait_exit() == 1
    assert f"cannot import {cursor_file(broker)}" in broker.log()


def test_a_shortened_table_still_drains_its_lost_levels_on_time(cluster):
    broker, client = start(cluster)
    delay(client, SECOND, [b"old"])
    client = broker.restart(messageDelayLevel="0s").connect()
    topic = client.call(Request.GET_TOPIC_CONFIG, {"topic": SCHEDULE}).ok().json()
    assert topic["readQueueNums"] == 1
    [record] = arrivals(client, 1)
    assert record.store_timestamp >= record.born_timestamp + 1000


def test_a_shortened_level_does_not_hold_up_newer_messages(cluster):
    broker, client = start(cluster)
    delay(client, HOUR, [b"old"])
    client = broker.restart(messageDelayLevel="0s 0s 0s").connect()
    delay(client, HOUR, [b"new"])
    assert bodies(arrivals(client, 2)) == [b"old", b"new"]


def test_a_message_without_a_topic_is_set_aside_and_blocks_nothing(cluster):
    _, client = start(cluster)
    client.create_topic("gone", 1)
    delay(client, SECOND, [b"orphan"], topic="gone")
    client.call(Request.DELETE_TOPIC_IN_BROKER, {"topic": "gone"}).ok()
    delay(client, SECOND, [b"next"])
    assert bodies(arrivals(client, 1)) == [b"next"]
    [orphan] = client.pull_all("CROCKET_SET_ASIDE")
    assert orphan.body == b"orphan"
    assert "gone does not exist" in orphan.properties["SET_ASIDE_CAUSE"]


def test_a_pending_message_outlives_retention_and_then_lets_go(cluster):
    hours = ";".join(f"{hour:02}" for hour in range(24))
    settings = SMALL_SEGMENTS | {"fileReservedTime": 0, "deleteWhen": hours}
    _, client = start(cluster, messageDelayLevel="0s 2s", **settings)
    roll_segments(client)
    delay(client, 2, [b"kept"])
    roll_segments(client)
    wait_until(lambda: client.min_offset("T", 1) > 0, what="earlier segments to expire")
    assert bodies(arrivals(client, 1)) == [b"kept"]
    wait_until(lambda: client.min_offset(SCHEDULE, 1) == 1, what="its segment to expire")


def test_pending_messages_that_space_forces_out_are_reported(cluster):
    broker, client = start(cluster, maxStoreSize=2 << 20, **SMALL_SEGMENTS)
    delay(client, HOUR, numbered(3))

    def is_reported():
        client.send("T", b"x" * 65536, 1)
        return "3 delayed messages of level 3 were deleted" in broker.log()

    wait_until(is_reported, what="the report")
