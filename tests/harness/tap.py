"""A relay that understands frames, so that a test can speak to a client as its server."""

import itertools
import queue
import socket
import threading
from collections.abc import Callable
from contextlib import suppress

from harness.daemons import LOOPBACK
from harness.relay import Front
from harness.wire import RESPONSE, TIMEOUT_S, Frame, decode_frame

FIRST_OPAQUE = 1 << 30  # Beyond those of the server's own requests.


class Tap(Front):
    """Passes connections to `address` on to a loopback port, with `edit` applied to each body that
    comes back. `ask` makes a request of the client that connected last."""

    def __init__(self, target_port: int, edit: Callable[[bytes], bytes] = bytes) -> None:
        self._target_port, self._edit = target_port, edit
        self._sockets: list[socket.socket] = []
        self._pumps: list[threading.Thread] = []
        self._writing = threading.Lock()
        self._opaques = itertools.count(FIRST_OPAQUE)
        self._answers: queue.SimpleQueue[Frame] = queue.SimpleQueue()
        super().__init__()

    def close(self) -> None:
        for end in self._sockets:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        for pump in self._pumps:
            pump.join()
        for end in self._sockets:
            end.close()

    def begin(self, code: int, fields: dict[str, str], body: bytes = b"") -> None:
        self._write(self._sockets[-1], Frame(code, fields, body, opaque=next(self._opaques)))

    def next_answer(self) -> Frame:
        return self._answers.get(timeout=TIMEOUT_S)

    def ask(self, code: int, fields: dict[str, str], body: bytes = b"") -> Frame:
        self.begin(code, fields, body)
        return self.next_answer()

    def _write(self, sink: socket.socket, frame: Frame) -> None:
        with self._writing:
            sink.sendall(frame.encode())

    def _take(self, client: socket.socket) -> None:
        server = socket.create_connection((LOOPBACK, self._target_port))
        self._sockets += [server, client]
        for ends in (client, server, bytes), (server, client, self._edit):
            self._pumps.append(threading.Thread(target=self._pump, args=ends, daemon=True))
            self._pumps[-1].start()

    def _pump(
        self, source: socket.socket, sink: socket.socket, edit: Callable[[bytes], bytes]
    ) -> None:
        with suppress(OSError), source.makefile("rb") as stream:
            while length := stream.read(4):
                frame = decode_frame(stream.read(int.from_bytes(length)))
                if frame.flag & RESPONSE and frame.opaque >= FIRST_OPAQUE:
                    self._answers.put(frame)
                else:
                    frame.body = edit(frame.body)
                    self._write(sink, frame)
