"""RocketMQ's message record, batch body and property formats."""

import io
import ipaddress
import struct
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

MAGIC_V1 = 0xDAA320A7
MAGIC_V2 = 0xDAA320AB
BORN_HOST_V6 = 0x10
STORE_HOST_V6 = 0x20


class Cursor(io.BytesIO):
    """Reads big-endian fields, and fails on a short read."""

    def take(self, size: int) -> bytes:
        data = self.read(size)
        if len(data) != size:
            raise ValueError(f"wanted {size} bytes and found {len(data)}")
        return data

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f">{layout}", self.take(struct.calcsize(f">{layout}")))

    def sized(self, length_layout: str) -> bytes:
        return self.take(self.unpack(length_layout)[0])

    def at_end(self) -> bool:
        return self.tell() == len(self.getbuffer())


def sized(length_layout: str, data: bytes) -> bytes:
    return struct.pack(f">{length_layout}", len(data)) + data


@dataclass(frozen=True)
class Record:
    size: int
    magic: int
    body_crc: int
    queue_id: int
    flag: int
    queue_offset: int
    commit_log_offset: int
    sys_flag: int
    born_timestamp: int
    born_host: tuple[str, int]
    store_timestamp: int
    store_host: tuple[str, int]
    reconsume_times: int
    prepared_offset: int
    body: bytes
    topic: str
    properties: dict[str, str]


def masked_crc(data: bytes) -> int:
    return zlib.crc32(data) & 0x7FFFFFFF


def encode_properties(properties: Mapping[str, str]) -> str:
    return "".join(f"{key}\x01{value}\x02" for key, value in properties.items())


def decode_properties(text: str) -> dict[str, str]:
    pairs = (entry.partition("\x01") for entry in text.split("\x02") if entry)
    return {key: value for key, _, value in pairs}


def encode_batch(messages: Iterable[bytes | tuple[bytes, Mapping[str, str]]]) -> bytes:
    """The body of a batch send, from bodies or (body, properties) pairs."""
    entries = []
    for message in messages:
        body, properties = (message, {}) if isinstance(message, bytes) else message
        rest = sized("i", body) + sized("H", encode_properties(properties).encode())
        entries.append(struct.pack(">iiii", 16 + len(rest), 0, 0, 0) + rest)
    return b"".join(entries)


def decode_records(data: bytes) -> list[Record]:
    """Decodes records that lie back to back, checking each one's magic and size."""
    cursor = Cursor(data)
    records = []
    while not cursor.at_end():
        records.append(_decode_record(cursor))
    return records


def _decode_host(cursor: Cursor, is_v6: int) -> tuple[str, int]:
    return str(ipaddress.ip_address(cursor.take(16 if is_v6 else 4))), cursor.unpack("i")[0]


def _decode_record(cursor: Cursor) -> Record:
    start = cursor.tell()
    size, magic, crc, queue_id, flag, queue_offset, offset, sys_flag = cursor.unpack("iIiiiqqi")
    if magic not in (MAGIC_V1, MAGIC_V2):
        raise ValueError(f"the record at {start} has the magic {magic:#x}")
    record = Record(
        size=size,
        magic=magic,
        body_crc=crc,
        queue_id=queue_id,
        flag=flag,
        queue_offset=queue_offset,
        commit_log_offset=offset,
        sys_flag=sys_flag,
        born_timestamp=cursor.unpack("q")[0],
        born_host=_decode_host(cursor, sys_flag & BORN_HOST_V6),
        store_timestamp=cursor.unpack("q")[0],
        store_host=_decode_host(cursor, sys_flag & STORE_HOST_V6),
        reconsume_times=cursor.unpack("i")[0],
        prepared_offset=cursor.unpack("q")[0],
        body=cursor.sized("i"),
        topic=cursor.sized("H" if magic == MAGIC_V2 else "B").decode(),
        properties=decode_properties(cursor.sized("H").decode(errors="surrogateescape")),
    )
    if cursor.tell() - start != size:
        raise ValueError(f"the record at {start} claims {size} bytes: {record}")
    return record
