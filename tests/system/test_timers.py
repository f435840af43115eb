"""Timers fire once and never early, through crashes, retention and a clock that jumps."""

import base64
import os
import random

import pytest

from harness import Request, Result, wait_until
from harness.clock import YEAR_S, WallClock, now_ms

pytestmark = pytest.mark.crocket_only

TIMER_TOPIC = "rmq_sys_wheel_timer"
RUN_SPAN = 32768
QUEUE_ENTRY_SIZE = 20
HOUR_MS = 3600 * 1000
SEGMENT = 256 * 1024
FLUSH_MODES = pytest.mark.parametrize("flush", ["ASYNC_FLUSH", "SYNC_FLUSH"])


@pytest.fixture
def clock(tmp_path):
    clock = WallClock(tmp_path / "faketime")
    clock.shift(0)
    return clock


def start(cluster, **settings):
    broker = cluster.broker(recallMessageEnable=True, timerMaxDelaySec=YEAR_S, **settings)
    client = broker.connect()
    client.create_topic("T", 1)
    return broker, client


def timer_frame(client, name, due_ms, topic="T"):
    properties = {"TIMER_DELIVER_MS": str(due_ms), "UNIQ_KEY": name}
    return client.send_frame(topic, name.encode(), properties=properties)


def schedule(client, name, due_ms, topic="T"):
    """Returns the recall handle, unless the time has already passed."""
    [reply] = client.pipeline([timer_frame(client, name, due_ms, topic)])
    return reply.ok().fields.get("recallHandle")


def recall(client, handle, topic="T"):
    return client.call(Request.RECALL_MESSAGE, {"topic": topic, "recallHandle": handle})


def handle_of(text):
    return base64.urlsafe_b64encode(text.encode()).decode()


def delivered(client, count):
    """The names of what has fired, once there are `count`; none of it was early."""
    wait_until(lambda: client.max_offset("T") >= count, what=f"{count} timers to fire")
    records = client.pull_all("T", offset=client.min_offset("T"), maxMsgNums=1024)
    assert all(r.store_timestamp >= int(r.properties["TIMER_DELIVER_MS"]) for r in records)
    return [record.body.decode() for record in records]


@FLUSH_MODES
def test_timers_around_a_second_survive_a_kill_and_the_recalled_one_never_fires(cluster, flush):
    broker, client = start(cluster, flushDiskType=flush)
    second = (now_ms() // 1000 + 3) * 1000
    handles = {name: schedule(client, name, second) for name in ("a", "recalled", "b")}
    schedule(client, "after", second + 1)
    schedule(client, "before", second - 1)
    assert recall(client, handles["recalled"]).ok().fields["msgId"] == "recalled"
    broker.kill()
    assert delivered(broker.start().connect(), 4) == ["before", "a", "b", "after"]
    client = broker.restart().connect()
    schedule(client, "last", now_ms() + 200)
    assert delivered(client, 5) == ["before", "a", "b", "after", "last"]


def test_a_torn_timer_is_dropped_and_later_ones_fire(cluster):
    broker, client = start(cluster)
    schedule(client, "torn-timer", now_ms() + HOUR_MS)
    broker.kill()
    with (broker.store / "commitlog" / f"{0:020}").open("r+b") as segment:
        head = segment.read(SEGMENT)
        begin = head.rindex(b"TIMER_OUT_MS")
        segment.seek(begin)
        segment.write(bytes(SEGMENT - begin))
    client = broker.start().connect()
    assert client.max_offset(TIMER_TOPIC) == 0
    assert "dropped a torn record" in broker.log()
    schedule(client, "later", now_ms() + 200)
    assert delivered(client, 1) == ["later"]


@FLUSH_MODES
def test_timers_and_their_recalls_outlive_retention(cluster, clock, flush):
    broker, client = start(
        cluster,
        env=clock.env,
        flushDiskType=flush,
        mappedFileSizeCommitLog=SEGMENT,
        cleanResourceInterval=50,
    )
    due_ms = now_ms() + 1000 * HOUR_MS
    schedule(client, "fired", now_ms() + 200)
    schedule(client, "kept", due_ms)
    recall(client, schedule(client, "recalled", due_ms)).ok()
    # A marker that precedes its target has to be carried for as long as that is pending.
    recall(client, handle_of(f"v1 T broker-a {(due_ms - 1) // 1000 * 1000 + 1} late")).ok()
    assert delivered(client, 1) == ["fired"]
    for _ in range(2):
        client.fill("filler", [bytes(SEGMENT // 3)] * 3)
        old = sorted((broker.store / "commitlog").glob("0*"))[0]
        os.utime(old, (0, 0))
        client.call(Request.DELETE_EXPIRED_COMMITLOG).ok()
        wait_until(lambda old=old: not old.exists(), what="the segment to go")
    schedule(client, "late", due_ms)
    schedule(client, "last", due_ms + 1)
    broker.kill()
    clock.shift(1001 * 3600)
    client = broker.start().connect()
    assert delivered(client, 3) == ["kept", "last"]
    assert client.pull_all("T", offset=1)[0].properties["TIMER_ROLL_TIMES"] == "2"


def test_timers_are_carried_when_space_forces_their_segment_out(cluster, clock):
    broker, client = start(
        cluster,
        env=clock.env,
        mappedFileSizeCommitLog=SEGMENT,
        cleanResourceInterval=50,
        messageIndexEnable=False,
        maxStoreSize=16 * SEGMENT,
    )
    schedule(client, "kept", now_ms() + HOUR_MS)
    first = broker.store / "commitlog" / f"{0:020}"

    def pushed_out():
        client.send("filler", bytes(SEGMENT // 3))
        return not first.exists()

    wait_until(pushed_out, what="the segment to go")
    broker.stop()
    clock.shift(2 * 3600)
    assert delivered(broker.restart(maxStoreSize=0).connect(), 1) == ["kept"]


def test_a_clock_that_jumps_either_way_loses_and_repeats_nothing(cluster, clock):
    broker, client = start(cluster, env=clock.env)
    schedule(client, "ahead", now_ms() + 2 * HOUR_MS)
    clock.shift(3 * 3600)
    assert delivered(client, 1) == ["ahead"]
    clock.shift(0)
    client = broker.connect()
    schedule(client, "waits", now_ms() + HOUR_MS)
    schedule(client, "soon", now_ms() + 200)
    assert delivered(client, 2) == ["ahead", "soon"]
    broker.stop()
    clock.shift(4 * 3600)
    assert delivered(broker.start().connect(), 3) == ["ahead", "soon", "waits"]


def test_many_timers_fire_in_order_after_their_index_is_damaged(cluster, clock):
    broker, client = start(cluster, env=clock.env)
    rng, base_ms = random.Random(1), now_ms() + HOUR_MS
    times = {f"t{n}": base_ms + rng.randrange(60_000) for n in range(RUN_SPAN + 100)}
    frames = [timer_frame(client, name, due_ms) for name, due_ms in times.items()]
    for at in range(0, len(frames), 1000):
        handles = [r.ok().fields["recallHandle"] for r in client.pipeline(frames[at : at + 1000])]
    recall(client, handles[-1]).ok()
    times.popitem()
    run = broker.store / "crocket" / "timers" / f"{0:020}"
    wait_until(run.exists, what="the index file")
    broker.stop()
    with run.open("r+b") as file:
        file.seek(1000)
        file.write(b"damage")
    clock.shift(2 * 3600)
    assert delivered(broker.start().connect(), len(times)) == sorted(times, key=times.get)
    assert "rebuilding part of the timer index" in broker.log()
    wait_until(lambda: not run.exists(), what="the spent index file to go")


def test_a_timer_of_a_deleted_topic_is_set_aside_and_blocks_nothing(cluster, clock):
    _, client = start(cluster, env=clock.env)
    client.create_topic("gone", 1)
    schedule(client, "orphan", now_ms() + HOUR_MS, "gone")
    schedule(client, "next", now_ms() + HOUR_MS)
    client.call(Request.DELETE_TOPIC_IN_BROKER, {"topic": "gone"}).ok()
    clock.shift(2 * 3600)
    assert delivered(client, 1) == ["next"]
    assert [r.body for r in client.pull_all("CROCKET_SET_ASIDE")] == [b"orphan"]


def test_a_waiting_timer_appends_nothing(cluster):
    _, client = start(cluster)
    schedule(client, "waits", now_ms() + HOUR_MS)

    def log_end():
        return (
            client.call(Request.GET_BROKER_RUNTIME_INFO).ok().json()["table"]["commitLogMaxOffset"]
        )

    client.pull("T")  # Creates the group.
    before = log_end()
    client.pull("T", suspend_ms=1200)
    assert log_end() == before


def test_a_recall_needs_the_setting_and_a_live_handle_of_its_own_topic(cluster, clock):
    broker, client = start(cluster, env=clock.env)
    client.create_topic("other", 1)
    handle = schedule(client, "kept", now_ms() + HOUR_MS)
    slot = base64.urlsafe_b64decode(handle).split()[3].decode()
    assert recall(client, handle, "missing").code == Result.TOPIC_NOT_EXIST
    assert recall(client, handle, "other").code == Result.ILLEGAL_OPERATION
    for text in (
        "",
        f"v2 T broker-a {slot} kept",
        f"v1 T broker-b {slot} kept",
        f"v1 T broker-a {now_ms() - 1} kept",
        f"v1 T broker-a {2**63 - 1} kept",
        f"v1 T broker-a {slot} kept\2REAL_TOPIC\1other",
    ):
        assert recall(client, handle_of(text)).code == Result.ILLEGAL_OPERATION
    internal = handle_of(f"v1 {TIMER_TOPIC} broker-a {slot} kept")
    assert recall(client, internal, TIMER_TOPIC).code == Result.NO_PERMISSION
    for key in ("kept", "T+kept"):
        recall(client, handle_of(f"v1 other broker-a {slot} {key}"), "other").ok()
    client = broker.restart(recallMessageEnable=False).connect()
    assert recall(client, handle).code == Result.NO_PERMISSION
    clock.shift(2 * 3600)
    assert delivered(client, 1) == ["kept"]


@pytest.mark.parametrize("damaged", [0, 2], ids=["timer", "recall"])
def test_a_damaged_queue_entry_loses_neither_a_timer_nor_a_recall(cluster, clock, damaged):
    broker, client = start(cluster, env=clock.env)
    schedule(client, "kept", now_ms() + HOUR_MS)
    recall(client, schedule(client, "recalled", now_ms() + HOUR_MS)).ok()
    schedule(client, "last", now_ms() + HOUR_MS + 1)
    client = broker.restart().connect()
    schedule(client, "indexed", now_ms() + 200)
    assert delivered(client, 1) == ["indexed"]
    with (broker.store / "consumequeue" / TIMER_TOPIC / "0" / f"{0:020}").open("r+b") as file:
        file.seek(damaged * QUEUE_ENTRY_SIZE)
        file.write(b"damage")
    clock.shift(2 * 3600)
    wait_until(lambda: "last" in delivered(client, 1), what="the last timer")
    assert delivered(client, 3) == ["indexed", "kept", "last"]
