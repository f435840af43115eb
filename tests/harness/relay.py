"""A TCP relay between two of a test's own daemons, which can fail as a network does."""

import socket
import threading
from contextlib import suppress
from typing import Self

from harness.daemons import LOOPBACK
from harness.ports import PortBlock

CHUNK_BYTES = 1 << 16


class Relay:
    """Passes each connection to `address` on to a loopback port."""

    def __init__(self, target_port: int) -> None:
        self.target_port = target_port
        self.accepted = 0  # Connections so far, with those that a cut link refused.
        self._ports = PortBlock()
        self.address = f"{LOOPBACK}:{self._ports.port}"
        self._listener = socket.create_server((LOOPBACK, self._ports.port))
        self._lock = threading.Lock()
        self._sockets: list[socket.socket] = []
        self._pumps: list[threading.Thread] = []
        self._is_cut = False
        self._flowing = threading.Event()
        self._flowing.set()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self.cut()
        for pump in self._pumps:
            pump.join()
        for end in (self._listener, *self._sockets):
            end.close()
        self._ports.release()

    def cut(self) -> None:
        """Ends every connection, and each new one until `mend`. What a stall held is lost."""
        with self._lock:
            self._is_cut = True
            _hang_up(*self._sockets)
        self._flowing.set()

    def stall(self) -> None:
        """Passes nothing in either direction until `mend`, and tells neither side."""
        self._flowing.clear()

    def mend(self) -> None:
        with self._lock:
            self._is_cut = False
        self._flowing.set()

    def _accept(self) -> None:
        with suppress(OSError):  # The listener was shut down.
            while True:
                near, _ = self._listener.accept()
                with self._lock:
                    if self._is_cut or not self._join(near):
                        near.close()
                    self.accepted += 1

    def _join(self, near: socket.socket) -> bool:
        try:
            far = socket.create_connection((LOOPBACK, self.target_port))
        except OSError:
            return False
        self._sockets += (near, far)
        for ends in ((near, far), (far, near)):
            ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._pumps.append(threading.Thread(target=self._pump, args=ends, daemon=True))
            self._pumps[-1].start()
        return True

    def _pump(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while chunk := source.recv(CHUNK_BYTES):
                self._flowing.wait()
                sink.sendall(chunk)
        self._flowing.wait()
        _hang_up(source, sink)


def _hang_up(*ends: socket.socket) -> None:
    for end in ends:
        with suppress(OSError):  # It has ended already.
            end.shutdown(socket.SHUT_RDWR)
