"""The stream that Apache's slaves take, read by a stand-in. See docs/migration.md."""

import socket
import struct
from contextlib import closing

import pytest

from harness import Request, Result, wait_until
from harness.replicas import ha_status

SEGMENT_SIZE = 64 << 10
pytestmark = [
    pytest.mark.crocket_only,
    pytest.mark.broker_settings(mappedFileSizeCommitLog=SEGMENT_SIZE),
]


class ClassicSlave:
    def __init__(self, master, end=0):
        self.socket = socket.create_connection(("127.0.0.1", master.ha_port), timeout=15)
        self.input = self.socket.makefile("rb")
        self.report(end)

    def close(self):
        self.input.close()
        self.socket.close()

    def report(self, end):
        self.socket.sendall(struct.pack(">q", end))

    def frame(self):
        offset, size = struct.unpack(">qi", self.input.read(12))
        return offset, self.input.read(size)

    def copy(self, start, end):
        log = b""
        while start + len(log) < end:
            offset, data = self.frame()
            assert offset == start + len(log)
            assert offset % SEGMENT_SIZE + len(data) <= SEGMENT_SIZE
            log += data
        return log

    def is_dropped(self):
        try:
            return self.input.read(1) == b""
        except ConnectionResetError:
            return True


def log_end(broker):
    return ha_status(broker)["masterCommitLogMaxOffset"]


def links(broker):
    return ha_status(broker)["haConnectionInfo"]


def segments(broker):
    return sorted((broker.store / "commitlog").glob("0*"))


def fill(client):
    client.create_topic("orders", 1)
    client.fill("orders", [b"%02d" % number * 5000 for number in range(20)])


def test_an_empty_slave_gets_every_byte_and_another_resumes_at_a_segments_padding(broker, client):
    fill(client)
    end = log_end(broker)
    with closing(ClassicSlave(broker)) as slave:
        log = slave.copy(0, end)
    assert log == b"".join(path.read_bytes() for path in segments(broker))[: len(log)]

    blank = log.index(bytes.fromhex("cbd43194")) - 4
    with closing(ClassicSlave(broker, blank)) as slave:
        assert slave.copy(blank, end)[: end - blank] == log[blank:end]


@pytest.mark.broker_settings(fileReservedTime=0)
def test_after_retention_an_empty_slave_starts_at_the_oldest_segment_and_a_stale_one_is_refused(
    broker, client
):
    fill(client)
    client.call(Request.DELETE_EXPIRED_COMMITLOG).ok()
    wait_until(lambda: client.min_offset("orders") > 12)

    with closing(ClassicSlave(broker)) as slave:
        offset, data = slave.frame()
    assert offset > 0
    assert offset % SEGMENT_SIZE == 0
    assert struct.unpack_from(">q", data, 28) == (offset,)

    with closing(ClassicSlave(broker, SEGMENT_SIZE)) as slave:
        assert slave.is_dropped()
    wait_until(lambda: "retention has passed this slave" in broker.log())


@pytest.mark.threaded
@pytest.mark.broker_settings(slaveTimeout=30_000, haSendHeartbeatInterval=100)
def test_a_sync_master_waits_for_the_report_and_drops_a_slave_that_overstates(broker):
    broker.create_topic("orders", 1)
    client = broker.restart(brokerRole="SYNC_MASTER", haRecoveryTimeout=0).connect()
    assert client.send("orders").code == Result.SLAVE_NOT_AVAILABLE
    start = log_end(broker)

    with closing(ClassicSlave(broker, start)) as slave:
        assert slave.frame() == (start, b"")
        send = client.send_frame("orders", b"held twice")
        opaque = client.begin(send.code, send.fields, send.body)
        end = start + len(slave.copy(start, start + 1))
        assert [link["slaveAckOffset"] for link in links(broker)] == [start]
        slave.report(end)
        client.reply(opaque).ok()

        slave.report(end + (1 << 20))
        wait_until(lambda: links(broker) == [])


def test_a_slave_that_ends_beyond_the_log_or_inside_a_record_is_no_replica(broker, client):
    fill(client)
    for end in (log_end(broker) + 1000, log_end(broker) - 1000, -1):
        with closing(ClassicSlave(broker, end)) as slave:
            assert slave.is_dropped()
            assert not any(link["inSync"] for link in links(broker))
    wait_until(lambda: "inside one of our records" in broker.log())
