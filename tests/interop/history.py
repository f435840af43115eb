"""What clients were told while a group failed, checked against the queues that it ends with."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Send(NamedTuple):
    """`begun` and `ended` are on one logical clock. No body is sent twice."""

    body: str
    queue: int
    offset: int
    status: str  # A SendStatus, or FAILED.
    begun: int
    ended: int


class Read(NamedTuple):
    body: str
    queue: int
    offset: int


@dataclass
class History:
    sends: Sequence[Send]
    stream: Sequence[Read]  # Of a reader that takes each queue from its start, in this order.
    other_reads: Sequence[Read]  # By anybody, at any member, in any order.
    moves: Sequence[object]  # Times that a reader was told to go to another offset.
    final: Mapping[int, Sequence[str]]  # Each queue's bodies, by offset.

    def violations(self) -> list[str]:
        checks = self._lost, self._withdrawn, self._invented, self._reordered, self._misread
        return [violation for check in checks for violation in check()]

    def acknowledged(self) -> list[Send]:
        return [send for send in self.sends if send.status == "SEND_OK"]

    def _holds(self, item: Send | Read) -> bool:
        bodies = self.final[item.queue]
        return 0 <= item.offset < len(bodies) and bodies[item.offset] == item.body

    def _lost(self) -> Iterator[str]:
        for send in self.sends:
            if send.status == "SEND_OK" and not self._holds(send):
                yield f"lost: {_name(send)} was acknowledged"
            elif send.status not in ("SEND_OK", "FAILED"):
                yield f"ambiguous: {_name(send)} got {send.status}, which clients take as stored"

    def _withdrawn(self) -> Iterator[str]:
        for read in (*self.stream, *self.other_reads):
            if not self._holds(read):
                yield f"withdrawn: {_name(read)} was delivered"

    def _invented(self) -> Iterator[str]:
        stored = Counter((queue, body) for queue, bodies in self.final.items() for body in bodies)
        for queue, body in stored - Counter((send.queue, send.body) for send in self.sends):
            yield f"invented: queue {queue} has {body.rstrip('.')} more often than it was sent"

    def _reordered(self) -> Iterator[str]:
        """Nothing may stand before a message that was acknowledged before it was sent."""
        sends = {send.body: send for send in self.sends}
        for bodies in self.final.values():
            latest_begun = 0
            for send in (sends[body] for body in bodies if body in sends):
                if send.status == "SEND_OK" and send.ended < latest_begun:
                    yield f"reordered: {_name(send)} follows a message that was sent after it"
                latest_begun = max(latest_begun, send.begun)

    def _misread(self) -> Iterator[str]:
        expected: Counter[int] = Counter()
        for read in self.stream:
            if read.offset != expected[read.queue]:
                yield f"misread: {_name(read)} came in place of offset {expected[read.queue]}"
            expected[read.queue] = read.offset + 1
        for move in self.moves:
            yield f"moved: a reader was sent elsewhere: {move}"


def _name(item: Send | Read) -> str:
    return f"{item.body.rstrip('.')} (queue {item.queue}, offset {item.offset})"
