"""POP requests. Keyword arguments in camelCase add or replace header fields."""

import base64
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from harness.client import GROUP, Client
from harness.records import Record
from harness.wire import Frame

POP, ACK, CHANGE_INVISIBLE_TIME, BATCH_ACK = 200050, 200051, 200053, 200151
NO_MESSAGE, POLLING_FULL, POLLING_TIMEOUT = 208, 209, 210
ALL_QUEUES = -1


@dataclass(frozen=True)
class Popped:
    """A message with its receipt, put together as the Java client does."""

    record: Record
    group: str
    topic: str
    start: int
    pop_time: int
    invisible_ms: int
    revive_queue: int
    kind: int
    broker_name: str
    queue: int
    offset: int

    @property
    def body(self) -> bytes:
        return self.record.body

    def fields(self) -> dict[str, object]:
        """The header of its ack."""
        retry = f"%RETRY%{self.group}{'_' if self.kind == 1 else '+'}{self.topic}"
        times = f"{self.start} {self.pop_time} {self.invisible_ms} {self.revive_queue}"
        return {
            "consumerGroup": self.group,
            "topic": retry if self.kind else self.topic,
            "queueId": self.queue,
            "offset": self.offset,
            "extraInfo": f"{times} {self.kind} {self.broker_name} {self.queue} {self.offset}",
        }


def pop_frame(
    client: Client,
    topic: str,
    *,
    group: str = GROUP,
    queue: int = ALL_QUEUES,
    count: int = 32,
    invisible_ms: int = 60_000,
    poll_ms: int = 0,
    **fields: object,
) -> Frame:
    defaults = {
        "consumerGroup": group,
        "topic": topic,
        "queueId": queue,
        "maxMsgNums": count,
        "invisibleTime": invisible_ms,
        "pollTime": poll_ms,
        "bornTime": int(time.time() * 1000),
        "initMode": 0,
    }
    return client.frame(POP, defaults | fields)


def begin_pop(client: Client, topic: str, **options: Any) -> int:
    """Takes the arguments of `pop_frame`, and returns the opaque for `client.reply`."""
    frame = pop_frame(client, topic, **options)
    client.write(frame.encode())
    return frame.opaque


def pop_reply(client: Client, topic: str, **options: Any) -> Frame:
    """Takes the arguments of `begin_pop`."""
    return client.reply(begin_pop(client, topic, **options))


def messages_of(reply: Frame, topic: str, group: str = GROUP) -> list[Popped]:
    if reply.code == POLLING_TIMEOUT:
        return []
    fields = reply.ok().fields
    starts = dict(part.rsplit(" ", 1) for part in fields["startOffsetInfo"].split(";"))
    messages = []
    for record in reply.records():
        if receipt := record.properties.get("POP_CK"):
            start, pop_time, invisible, revive, kind, name, _, _ = receipt.split(" ")
        else:
            start, kind, name = starts[f"0 {record.queue_id}"], "0", "broker"
            pop_time, invisible = fields["popTime"], fields["invisibleTime"]
            revive = fields["reviveQid"]
        times = (int(start), int(pop_time), int(invisible), int(revive), int(kind))
        messages.append(
            Popped(record, group, topic, *times, name, record.queue_id, record.queue_offset)
        )
    return messages


def pop(client: Client, topic: str, **options: Any) -> list[Popped]:
    """Takes the arguments of `begin_pop`. Empty if the poll times out."""
    return messages_of(pop_reply(client, topic, **options), topic, options.get("group", GROUP))


def ack(client: Client, message: Popped, **fields: object) -> Frame:
    return client.call(ACK, message.fields() | fields)


def batch_ack(client: Client, messages: Iterable[Popped]) -> Frame:
    bitmaps: dict[tuple[object, ...], int] = {}
    for m in messages:
        key = (m.group, m.topic, str(m.kind), m.start, m.queue)
        times = (m.revive_queue, m.pop_time, m.invisible_ms)
        bitmaps[key + times] = bitmaps.get(key + times, 0) | 1 << (m.offset - m.start)
    acks = [
        dict(zip(("c", "t", "r", "so", "q", "rq", "pt", "it"), key, strict=True))
        | {"b": base64.b64encode(bits.to_bytes((bits.bit_length() + 7) // 8, "little")).decode()}
        for key, bits in bitmaps.items()
    ]
    return client.call(BATCH_ACK, body={"brokerName": "broker", "acks": acks})


def change_invisible_time(
    client: Client, message: Popped, invisible_ms: int, **fields: object
) -> Popped:
    """Returns the message with its new receipt."""
    header = message.fields() | {"invisibleTime": invisible_ms} | fields
    reply = client.call(CHANGE_INVISIBLE_TIME, header).ok().fields
    return replace(
        message,
        start=message.offset,
        pop_time=int(reply["popTime"]),
        invisible_ms=int(reply["invisibleTime"]),
        revive_queue=int(reply["reviveQid"]),
    )
