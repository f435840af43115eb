"""Partitions between the members of a group.

Members tell each other their addresses, so a relay can't be put in by configuration. Instead each
member listens on a second loopback address, and relays hold the ports that it advertises.
"""

import re
import socket
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Self

from harness.daemons import LOOPBACK, Broker
from harness.relay import CHUNK_BYTES, Line, Listener

BEHIND_RELAYS = "127.0.0.2"
GREETING_TIMEOUT_S = 10
ADDRESS = re.compile(re.escape(LOOPBACK).encode() + rb":(\d{5})")


class Network:
    """Clients go on reaching every member, as a deposed master's most dangerous case needs."""

    def __init__(self) -> None:
        self._clients = Line()
        self._lines: dict[tuple[Broker, Broker], Line] = {}  # By caller and callee.
        self._owners: dict[int, Broker] = {}  # By port.
        self._listeners: list[Listener] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for listener in self._listeners:
            listener.close()
        for line in (self._clients, *self._lines.values()):
            line.close()

    def connect(self, members: Sequence[Broker]) -> None:
        """Before the members start."""
        self._lines = {(a, b): Line() for a in members for b in members}
        for member in members:
            member.settings["bindAddress"] = BEHIND_RELAYS
            take = partial(self._clients.join, target=(BEHIND_RELAYS, member.port))
            self._listeners.append(Listener(member.port, take))
            self._owners[member.port] = member
            for port in (member.ha_port, member.election_port):
                self._listeners.append(Listener(port, partial(self._take, port)))
                self._owners[port] = member

    def isolate(self, *side: Broker, silently: bool = False) -> None:
        """Separates these members from the rest. `silently` holds the bytes and closes nothing."""
        self._fail([(a, b) for a, b in self._lines if (a in side) != (b in side)], silently)

    def separate(self, one: Broker, other: Broker, silently: bool = False) -> None:
        """Fails one pair's links. Both still reach everybody else."""
        self._fail([(one, other), (other, one)], silently)

    def mend(self) -> None:
        for line in self._lines.values():
            line.mend()

    def _fail(self, pairs: Iterable[tuple[Broker, Broker]], silently: bool) -> None:
        """All lines fall silent before any closes, or the rest could carry news of the first."""
        lines = [self._lines[pair] for pair in pairs]
        for line in lines:
            line.stall()
        if not silently:
            for line in lines:
                line.cut()

    def _take(self, port: int, near: socket.socket) -> None:
        threading.Thread(target=self._route, args=(port, near), daemon=True).start()

    def _route(self, port: int, near: socket.socket) -> None:
        if caller := self._caller(near):
            self._lines[caller, self._owners[port]].join(near, (BEHIND_RELAYS, port))
        else:
            near.close()

    def _caller(self, near: socket.socket) -> Broker | None:
        """The last address in a greeting is the caller's own. A greeting is one small write."""
        with suppress(OSError):
            near.settimeout(GREETING_TIMEOUT_S)
            ports = ADDRESS.findall(near.recv(CHUNK_BYTES, socket.MSG_PEEK))
            near.settimeout(None)
            return self._owners.get(int(ports[-1])) if ports else None
        return None
