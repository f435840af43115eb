"""Stands in for an Apache master, whose log, stream and listings a test sets as it likes."""

import json
import select
import socket
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from harness.clock import now_ms
from harness.codes import Request, Result
from harness.daemons import LOOPBACK, NameServer
from harness.ports import PortBlock
from harness.records import MAGIC_V1, encode_properties, masked_crc, sized
from harness.wire import RESPONSE, Frame, decode_frame

MAGIC_BLANK = 0xCBD43194
FRAME_BYTES = 1000  # So that records and padding are cut.
IDLE_S = 0.01


class MockMaster:
    """`log` counts from offset 0 even if `min_offset` is higher."""

    def __init__(self, namesrv: NameServer, segment_size: int) -> None:
        self.segment_size = segment_size
        self.log = bytearray()
        self.min_offset = 0
        self.sends_up_to: int | None = None
        self.queue_ends: dict[str, int] = {}
        self.topics = {"T"}
        self.groups = {"G"}
        self.offsets: dict[str, dict[int, int]] = {}
        self.delay_offsets: dict[int, int] = {}
        self.timer_check: tuple[int, int] | None = None  # The read time and the queue offset.
        self.reports: list[int] = []
        self.requests: list[int] = []
        self._ports = PortBlock()
        self._closed = False
        self._threads: list[threading.Thread] = []
        self._listen(self._ports.port, self._answer_requests)
        self._listen(self._ports.port + 1, self._stream)
        self._register(namesrv)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        for thread in self._threads:
            thread.join()
        self._ports.release()

    def append(self, topic: str, body: bytes, **properties: str) -> None:
        """To queue 0."""
        rest = sized("i", body) + sized("B", topic.encode())
        rest += sized("H", encode_properties(properties).encode())
        size, room = 84 + len(rest), self.segment_size - len(self.log) % self.segment_size
        if size + 8 > room:
            self.log += struct.pack(">iI", room, MAGIC_BLANK).ljust(room, b"\0")
        place = (self.queue_ends.get(topic, 0), len(self.log))
        host = struct.pack(">q4si", now_ms(), socket.inet_aton(LOOPBACK), self._ports.port)
        head = struct.pack(">iIiiiqqi", size, MAGIC_V1, masked_crc(body), 0, 0, *place, 0)
        self.log += head + host + host + struct.pack(">iq", 0, 0) + rest
        self.queue_ends[topic] = place[0] + 1

    def _register(self, namesrv: NameServer) -> None:
        fields = {
            "clusterName": "DefaultCluster",
            "brokerName": "broker-a",
            "brokerId": 0,
            "brokerAddr": f"{LOOPBACK}:{self._ports.port}",
            "haServerAddr": f"{LOOPBACK}:{self._ports.port + 1}",
            "compressed": False,
        }
        topics = {"topicConfigTable": {}, "dataVersion": {"counter": 1, "timestamp": 1}}
        body = {"topicConfigSerializeWrapper": topics}
        namesrv.connect().call(Request.REGISTER_BROKER, fields, body).ok()

    def _spawn(self, serve: Callable[[socket.socket], None], connection: socket.socket) -> None:
        def run() -> None:
            with connection, suppress(ConnectionError):
                serve(connection)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        self._threads.append(thread)

    def _listen(self, port: int, serve: Callable[[socket.socket], None]) -> None:
        def accept(listener: socket.socket) -> None:
            while not self._closed:
                if select.select([listener], [], [], IDLE_S)[0]:
                    self._spawn(serve, listener.accept()[0])

        self._spawn(accept, socket.create_server((LOOPBACK, port)))

    def _read(self, connection: socket.socket, size: int) -> bytes:
        while not select.select([connection], [], [], IDLE_S)[0]:
            if self._closed:
                raise ConnectionError
        if len(data := connection.recv(size, socket.MSG_WAITALL)) < size:
            raise ConnectionError
        return data

    def _stream(self, connection: socket.socket) -> None:
        offset = int.from_bytes(self._read(connection, 8))
        self.reports.append(offset)
        offset = offset or len(self.log) - len(self.log) % self.segment_size
        while not self._closed:
            end = len(self.log) if self.sends_up_to is None else self.sends_up_to
            size = min(end - offset, FRAME_BYTES, self.segment_size - offset % self.segment_size)
            if size > 0:
                connection.sendall(struct.pack(">qi", offset, size) + self.log[offset:][:size])
                offset += size
            if select.select([connection], [], [], 0 if size > 0 else IDLE_S)[0]:
                self.reports.append(int.from_bytes(self._read(connection, 8)))

    def _answer_requests(self, connection: socket.socket) -> None:
        while not self._closed:
            size = int.from_bytes(self._read(connection, 4))
            request = decode_frame(self._read(connection, size))
            body = self._body_for(request)
            self.requests.append(request.code)
            code = Result.REQUEST_CODE_NOT_SUPPORTED if body is None else Result.SUCCESS
            reply = Frame(code, body=body or b"", opaque=request.opaque, flag=RESPONSE)
            connection.sendall(reply.encode())

    def _body_for(self, request: Frame) -> bytes | None:
        if request.code == Request.GET_BROKER_CONFIG:
            return f"brokerName=broker-a\nmappedFileSizeCommitLog={self.segment_size}\n".encode()
        if request.code == Request.VIEW_MESSAGE_BY_ID:
            rest = self.log[int(request.fields["offset"]) :]
            return bytes(rest[: int.from_bytes(rest[:4])])
        if request.code == Request.GET_TIMER_CHECK_POINT and self.timer_check:
            read_time_ms, offset = self.timer_check
            return struct.pack(">4q24x", read_time_ms, 0, offset, offset)
        listing = self._listings().get(request.code)
        return None if listing is None else json.dumps(listing).encode()

    def _listings(self) -> dict[int, object]:
        topic = {"readQueueNums": 1, "writeQueueNums": 1, "perm": 6}
        log = {"commitLogMinOffset": str(self.min_offset), "commitLogMaxOffset": str(len(self.log))}
        return {
            Request.GET_BROKER_RUNTIME_INFO: {"table": log},
            Request.GET_ALL_TOPIC_CONFIG: {
                "topicConfigTable": {t: {"topicName": t, **topic} for t in sorted(self.topics)}
            },
            Request.GET_ALL_SUBSCRIPTIONGROUP_CONFIG: {
                "subscriptionGroupTable": {g: {"groupName": g} for g in sorted(self.groups)}
            },
            Request.GET_ALL_CONSUMER_OFFSET: {"offsetTable": dict(self.offsets)},
            Request.GET_ALL_DELAY_OFFSET: {"offsetTable": dict(self.delay_offsets)},
        }
