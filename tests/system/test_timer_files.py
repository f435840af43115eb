"""Apache's timer files, as a stop leaves them and a start imports them. No JVM: Apache itself
reads them in test_switch_pending.py."""

import struct
import subprocess

import pytest

from harness import Request, binary, pops, wait_until
from harness.clock import now_ms

pytestmark = [pytest.mark.crocket_only, pytest.mark.broker_settings(recallMessageEnable=True)]

TOPIC = "orders"
HOUR_MS = 3600_000
FIRE, ROLL, DELETE = 1, 3, 5
UNIT = struct.Struct(">iqiqiqiiq")


def schedule(client, body, due_ms):
    """Returns the reply's fields, with the record's place in the log as "at"."""
    properties = {"TIMER_DELIVER_MS": str(due_ms), "UNIQ_KEY": body.hex()}
    fields = client.send(TOPIC, body, 0, properties).ok().fields
    return {**fields, "at": int(fields["msgId"][-16:], 16)}


def delivered(client):
    return [record.body for record in client.pull_all(TOPIC)]


def timercheck(broker):
    return struct.unpack_from(">4q", (broker.store / "config" / "timercheck").read_bytes())


def units(broker):
    """Each as (previous unit, kind, slot, place of its record)."""
    with (broker.store / "timerlog" / ("0" * 20)).open("rb") as segment:
        fields = UNIT.iter_unpack(segment.read(100 * UNIT.size))
    return [(f[1], f[2], f[3] + f[4], f[5]) for f in fields if f[0] == UNIT.size]


def as_if_apache_ran(broker):
    (broker.store / "lock").write_text("lock")


def test_a_store_without_timers_gets_no_timer_files(broker, client):
    client.send(TOPIC).ok()
    broker.stop()
    assert not [*broker.store.glob("timer*"), *broker.store.glob("config/timer*")]


def test_a_stop_lists_only_pending_timers_and_covers_the_newest_record(broker, client):
    slot = now_ms() // 1000 * 1000 + HOUR_MS
    first, second = (schedule(client, body, slot + 500) for body in (b"first", b"second"))
    far = schedule(client, b"far", slot + 60 * HOUR_MS)
    handle = schedule(client, b"recalled", slot + 500)["recallHandle"]
    client.call(Request.RECALL_MESSAGE, {"topic": TOPIC, "recallHandle": handle}).ok()
    soon = schedule(client, b"soon", now_ms() + 300)
    wait_until(lambda: delivered(client))
    (broker.store / "timerwheel").write_bytes(b"stale")

    broker.stop()

    read_time, _, queue_offset, master_offset = timercheck(broker)
    written = units(broker)
    assert (queue_offset, master_offset) == (6, 6)
    assert written[:2] == [(-1, FIRE, slot, first["at"]), (0, FIRE, slot, second["at"])]
    assert written[2][1::2] == (ROLL, far["at"])
    assert slot < written[2][2] <= now_ms() + 48 * HOUR_MS
    assert written[3:] == [(-1, DELETE, read_time - 1000, soon["at"])]
    assert not (broker.store / "timerwheel").exists()


def test_a_hand_back_after_a_kill_starts_apache_at_the_overdue_timer(broker, client):
    due = now_ms() + 1500
    timer = schedule(client, b"overdue", due)
    broker.kill()
    slot = (due - 1) // 1000 * 1000
    wait_until(lambda: now_ms() > slot + 1000)

    command = [binary("mqadmin"), "handBackStore", broker.store]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)

    assert "4.9: 1 pending timers" in done.stderr
    assert timercheck(broker)[0] == slot
    assert units(broker) == [(-1, FIRE, slot, timer["at"])]
    as_if_apache_ran(broker)
    client = broker.start().connect()
    assert wait_until(lambda: delivered(client)) == [b"overdue"]


@pytest.mark.parametrize("apache_ran", [False, True])
def test_timercheck_counts_only_if_apache_ran_last(broker, client, apache_ran):
    due = now_ms() + 1500
    schedule(client, b"first", due)
    broker.stop()
    path = broker.store / "config" / "timercheck"
    fired_slot = (due - 1) // 1000 * 1000
    path.write_bytes(struct.pack(">q", fired_slot + 1000) + path.read_bytes()[8:])
    if apache_ran:
        as_if_apache_ran(broker)

    client = broker.start().connect()
    schedule(client, b"last", max(fired_slot + 1001, now_ms() + 200))

    wait_until(lambda: b"last" in delivered(client))
    assert delivered(client) == ([b"last"] if apache_ran else [b"first", b"last"])


def test_without_timercheck_an_import_repeats_timers_and_says_so(broker, client):
    schedule(client, b"timer", now_ms() + 300)
    wait_until(lambda: delivered(client))
    broker.stop()
    (broker.store / "config" / "timercheck").write_bytes(bytes(4096))
    as_if_apache_ran(broker)

    client = broker.start().connect()

    wait_until(lambda: delivered(client) == [b"timer"] * 2)
    assert "timercheck is missing or blank" in broker.log()


def test_a_hand_back_lists_the_pops_that_apache_4_would_not_deliver(broker, client):
    client.fill(broker.create_topic(TOPIC, 1), [b"retried", b"in flight"])
    assert pops.pop(client, TOPIC, count=1, invisible_ms=100, group="g")
    assert pops.pop(client, TOPIC, count=1, invisible_ms=HOUR_MS, group="g")
    wait_until(lambda: client.max_offset(f"%RETRY%g_{TOPIC}"))
    broker.stop()

    command = [binary("mqadmin"), "handBackStore", broker.store]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)

    assert f"1 in the POP retry topic %RETRY%g_{TOPIC}" in done.stderr
    assert "POP messages in flight" in done.stderr
    assert "pending timers" not in done.stderr
