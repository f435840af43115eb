"""What an Apache 5.x slave asks its master about timers. See docs/migration.md."""

import struct

import pytest

from harness import Request, wait_until
from harness.clock import now_ms

pytestmark = pytest.mark.crocket_only


def position(client):
    """The next slot to fire, and how much of the timer queue that speaks for."""
    reply = client.call(Request.GET_TIMER_CHECK_POINT)
    if reply.code != 0:
        return 0, -1
    read_ms, _, own_offset, master_offset, *_ = struct.unpack(">7q", reply.body)
    assert own_offset == master_offset
    return read_ms, master_offset


@pytest.mark.threaded
def test_the_checkpoint_passes_a_timer_only_once_it_is_delivered(client):
    client.create_topic("orders", 1)
    due_ms = now_ms() + 300
    client.send("orders", b"soon", 0, {"TIMER_DELIVER_MS": str(due_ms)}).ok()
    client.send("orders", b"later", 0, {"TIMER_DELAY_SEC": "3600"}).ok()
    slot_ms = (due_ms - 1) // 1000 * 1000

    wait_until(lambda: position(client)[0] > slot_ms)

    assert [record.body for record in client.pull_all("orders")] == [b"soon"]
    wait_until(lambda: position(client)[1] == 2)
    read_ms, _ = position(client)
    assert read_ms % 1000 == 0
    assert read_ms <= now_ms()


def test_the_timer_metrics_are_an_empty_table(client):
    assert client.call(Request.GET_TIMER_METRICS).ok().json()["timingCount"] == {}
