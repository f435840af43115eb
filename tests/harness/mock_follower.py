"""A follower that a test steers frame by frame. The format is in src/broker/replication/wire.h."""

import hmac
import os
import socket
import ssl
import struct
import zlib
from enum import IntEnum
from typing import NamedTuple, Self

from harness.daemons import Broker
from harness.wire import TIMEOUT_S

MAGIC = b"\x89CROCKET"
FOLLOW, FETCH, INSPECT = range(3)
ACCEPTED, DIVERGED = range(2)


class Kind(IntEnum):
    GREETING = 1
    PROOF = 2
    REFUSAL = 3
    HELLO = 16
    VERDICT = 17
    SEED = 18
    DATA = 19
    HEARTBEAT = 21
    ACK = 22
    USERS = 28


class Verdict(NamedTuple):
    verdict: int
    seeding: bool
    writing: bool
    complete: bool
    min: int
    end: int
    lineage: int


class RefusedError(Exception):
    """Holds the broker's cause."""


def _sized(data: bytes, width: int) -> bytes:
    return len(data).to_bytes(width) + data


class MockFollower:
    def __init__(self, broker: Broker, tls: ssl.SSLContext | None = None) -> None:
        self.broker = broker
        self.socket = socket.create_connection(("127.0.0.1", broker.ha_port), TIMEOUT_S)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname="127.0.0.1")
        self._input = self.socket.makefile("rb")
        self.log = bytearray()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._input.close()
        self.socket.close()

    def send(self, kind: int, fields: bytes) -> None:
        header = struct.pack(">HHI", kind, len(fields), 0)
        self.socket.sendall(header + zlib.crc32(header + fields).to_bytes(4) + fields)

    def receive(self, wanted: Kind) -> tuple[bytes, bytes]:
        """The fields and the bulk of the next such frame."""
        while header := self._input.read(12):
            kind, fields_size, bulk_size, crc = struct.unpack(">HHII", header)
            rest = self._input.read(fields_size + bulk_size)
            assert zlib.crc32(header[:8] + rest) == crc
            if kind == Kind.REFUSAL:
                raise RefusedError(rest[2:].decode())
            if kind == wanted:
                return rest[:fields_size], rest[fields_size:]
        raise ConnectionError("the broker closed the link")

    def greet(self, broker_id: int = 1, secret: str = "", more_terms: str = "") -> Self:
        settings = self.broker.settings
        terms = f"mappedFileSizeCommitLog={settings.get('mappedFileSizeCommitLog', 1 << 30)}"
        terms += more_terms
        texts = ("replication", str(settings["brokerClusterName"]), self.broker.name, terms)
        own = (1).to_bytes(2) + os.urandom(32) + b"".join(_sized(t.encode(), 2) for t in texts)
        own += broker_id.to_bytes(8) + _sized(self.broker.address.encode(), 2)
        self.socket.sendall(MAGIC)
        self.send(Kind.GREETING, own)
        transcript = _sized(own, 4) + _sized(self.receive(Kind.GREETING)[0], 4)
        proofs = [
            hmac.digest(secret.encode(), transcript + side, "sha256") if secret else bytes(32)
            for side in (b"\0", b"\1")
        ]
        self.send(Kind.PROOF, proofs[0])
        assert self.receive(Kind.PROOF)[0] == proofs[1]
        return self

    def hello(self, intent: int = FOLLOW, end: int = 0) -> Verdict:
        """With an `end`, its log is one record that no broker has."""
        last = (0, end, 0) if end else (-1, 0, 0)
        self.send(Kind.HELLO, struct.pack(">B?qqqqIQI", intent, not end, 0, end, 0, *last, 0))
        return Verdict(*struct.unpack_from(">B???qqq", self.receive(Kind.VERDICT)[0]))

    def acknowledge(self, offset: int) -> None:
        self.send(Kind.ACK, offset.to_bytes(8))

    def follow(self, intent: int = FOLLOW) -> Self:
        """Starts empty, and reads the log as far as it then went. Acknowledges none of it."""
        verdict = self.hello(intent)
        assert (verdict.verdict, verdict.seeding) == (ACCEPTED, True)
        self.receive(Kind.SEED)
        self.acknowledge(0)
        self.receive(Kind.HEARTBEAT)
        while len(self.log) < verdict.end:
            self.read_batch()
        return self

    def read_batch(self) -> bytes:
        offset, records = self.receive(Kind.DATA)
        assert int.from_bytes(offset) == len(self.log)
        self.log += records
        return records
