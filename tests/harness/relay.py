"""TCP relays between a test's own daemons, which can fail as a network does."""

import socket
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from harness.daemons import LOOPBACK
from harness.ports import PortBlock

CHUNK_BYTES = 1 << 16


class Line:
    """The connections that fail together."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._calls: dict[threading.Thread, tuple[socket.socket, socket.socket]] = {}
        self._is_cut = False
        self._flowing = threading.Event()
        self._flowing.set()

    def cut(self) -> None:
        """Ends every connection, and each new one until `mend`. What a stall held is lost."""
        with self._lock:
            self._is_cut = True
            for ends in self._calls.values():
                _hang_up(*ends)
        self._flowing.set()

    def stall(self) -> None:
        """Passes nothing in either direction until `mend`, and tells neither side."""
        self._flowing.clear()

    def mend(self) -> None:
        with self._lock:
            self._is_cut = False
        self._flowing.set()

    def close(self) -> None:
        self.cut()
        with self._lock:
            calls = list(self._calls)
        for call in calls:
            call.join()

    def join(self, near: socket.socket, target: tuple[str, int]) -> None:
        """Takes over `near`, and connects it to the target if the line and the target are up."""
        with self._lock:
            if not self._is_cut:
                with suppress(OSError):
                    ends = near, socket.create_connection(target)
                    call = threading.Thread(target=self._carry, args=ends, daemon=True)
                    self._calls[call] = ends
                    call.start()
                    return
        near.close()

    def _carry(self, near: socket.socket, far: socket.socket) -> None:
        back = threading.Thread(target=self._pump, args=(far, near), daemon=True)
        back.start()
        self._pump(near, far)
        back.join()
        with self._lock, near, far:
            del self._calls[threading.current_thread()]

    def _pump(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while chunk := source.recv(CHUNK_BYTES):
                self._flowing.wait()
                sink.sendall(chunk)
        self._flowing.wait()
        _hang_up(source, sink)


class Listener:
    """Gives each connection to a loopback port to `take`, on the listener's own thread."""

    def __init__(self, port: int, take: Callable[[socket.socket], None]) -> None:
        self._socket = socket.create_server((LOOPBACK, port))
        self._thread = threading.Thread(target=self._accept, args=(take,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        with self._socket:
            self._socket.shutdown(socket.SHUT_RDWR)
            self._thread.join()

    def _accept(self, take: Callable[[socket.socket], None]) -> None:
        with suppress(OSError):  # The socket was shut down.
            while True:
                take(self._socket.accept()[0])


class Front(ABC):
    """Listens at `address`, a free port, until the end of its `with`."""

    def __init__(self) -> None:
        self._ports = PortBlock()
        self.address = f"{LOOPBACK}:{self._ports.port}"
        self._listener = Listener(self._ports.port, self._take)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.close()
        self.close()
        self._ports.release()

    @abstractmethod
    def _take(self, near: socket.socket, /) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Ends the connections that were taken."""


class Relay(Line, Front):
    """Passes each connection to `address` on to a loopback port."""

    def __init__(self, target_port: int) -> None:
        Line.__init__(self)
        self.target_port = target_port
        self.accepted = 0  # Connections so far, with those that a cut link refused.
        Front.__init__(self)

    def _take(self, near: socket.socket) -> None:
        self.join(near, (LOOPBACK, self.target_port))
        self.accepted += 1


def _hang_up(*ends: socket.socket) -> None:
    for end in ends:
        with suppress(OSError):  # It has ended already.
            end.shutdown(socket.SHUT_RDWR)
