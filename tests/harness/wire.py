"""Remoting frames, and one blocking connection that can pipeline them."""

import itertools
import json
import socket
import ssl
import struct
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from harness import fastjson
from harness.records import Cursor, Record, decode_records, sized

RESPONSE = 1
ONEWAY = 2
VERSION_4_9_5 = 403
VERSION_5_5_0 = 513
LANGUAGES = [
    *("JAVA", "CPP", "DOTNET", "PYTHON", "DELPHI", "ERLANG", "RUBY"),
    *("OTHER", "HTTP", "GO", "PHP", "OMS", "RUST", "NODE_JS"),
]
TIMEOUT_S = 15.0

Fields = Mapping[str, object]


def as_text(value: object) -> str:
    """A field's or setting's value as Java would print it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


@dataclass
class Frame:
    code: int
    fields: dict[str, str] = field(default_factory=dict)
    body: bytes = field(default=b"", repr=False)
    remark: str = ""
    opaque: int = 0
    flag: int = 0
    version: int = VERSION_5_5_0
    language: str = "JAVA"
    binary: bool = False

    def ok(self) -> Self:
        """This reply, which must be a success."""
        if self.code != 0:
            raise AssertionError(f"the request was refused: {self}")
        return self

    def json(self) -> Any:
        return fastjson.loads(self.body)

    def records(self) -> list[Record]:
        return decode_records(self.body)

    def encode(self) -> bytes:
        header = self._binary_header() if self.binary else self._json_header()
        return frame_bytes(header, self.body, encoding=int(self.binary))

    def _json_header(self) -> bytes:
        header = {
            "code": self.code,
            "extFields": self.fields,
            "flag": self.flag,
            "language": self.language,
            "opaque": self.opaque,
            "serializeTypeCurrentRPC": "JSON",
            "version": self.version,
        } | ({"remark": self.remark} if self.remark else {})
        return json.dumps(header, separators=(",", ":"), ensure_ascii=False).encode()

    def _binary_header(self) -> bytes:
        language = LANGUAGES.index(self.language)
        fixed = struct.pack(">hBhii", self.code, language, self.version, self.opaque, self.flag)
        entries = (sized("h", k.encode()) + sized("i", v.encode()) for k, v in self.fields.items())
        return fixed + sized("i", self.remark.encode()) + sized("i", b"".join(entries))


def frame_bytes(header: bytes, body: bytes = b"", encoding: int = 0) -> bytes:
    """Frames any header bytes, for tests of dialects and bad input."""
    return sized("i", struct.pack(">I", encoding << 24 | len(header)) + header + body)


def decode_frame(data: bytes) -> Frame:
    """Decodes what follows a frame's length."""
    header_end = 4 + int.from_bytes(data[1:4])
    decode_header = _decode_binary_header if data[0] else _decode_json_header
    frame = decode_header(data[4:header_end])
    frame.body = data[header_end:]
    return frame


def _decode_json_header(data: bytes) -> Frame:
    header = json.loads(data)
    fields = header.get("extFields", {})
    if not all(isinstance(value, str) for value in fields.values()):
        raise ValueError(f"Go and C++ clients need every field to be a string: {fields}")
    fixed = {key: header[key] for key in ("code", "opaque", "flag", "version", "language")}
    return Frame(fields=fields, remark=header.get("remark", ""), **fixed)


def _decode_binary_header(data: bytes) -> Frame:
    cursor = Cursor(data)
    code, language, version, opaque, flag = cursor.unpack("hBhii")
    remark = cursor.sized("i").decode()
    entries = Cursor(cursor.sized("i"))
    fields = {}
    while not entries.at_end():
        key = entries.sized("h").decode()
        fields[key] = entries.sized("i").decode()
    return Frame(code, fields, b"", remark, opaque, flag, version, LANGUAGES[language], True)


def _connect(address: str, timeout: float) -> socket.socket:
    """To `host:port`, or to the absolute path of a Unix socket."""
    if address.startswith("/"):
        connected = socket.socket(socket.AF_UNIX)
        connected.connect(address)
        return connected
    host, _, port = address.rpartition(":")
    connected = socket.create_connection((host.strip("[]"), int(port)), timeout)
    connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connected


class Connection:
    """Belongs to one thread. Reading raises TimeoutError, or ConnectionError once closed.

    `requests` collects what the server has asked of us so far. A field whose value is None is
    left out, and a body that is not bytes is sent as JSON.
    """

    def __init__(
        self,
        address: str,
        *,
        binary: bool = False,
        version: int = VERSION_5_5_0,
        language: str = "JAVA",
        timeout: float = TIMEOUT_S,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self.socket = _connect(address, timeout)
        if tls:
            host = address.rpartition(":")[0].strip("[]")
            self.socket = tls.wrap_socket(self.socket, server_hostname=host)
        self.binary, self.version, self.language = binary, version, language
        self.timeout = timeout
        self.requests: list[Frame] = []
        self.replies: dict[int, Frame] = {}
        self._opaques = itertools.count(1)
        self._input = bytearray()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.socket.close()

    def frame(self, code: int, fields: Fields | None = None, body: object = b"") -> Frame:
        """A request with the next opaque, not yet sent."""
        return Frame(
            code=code,
            fields={k: as_text(v) for k, v in (fields or {}).items() if v is not None},
            body=body if isinstance(body, bytes) else json.dumps(body).encode(),
            opaque=next(self._opaques),
            version=self.version,
            language=self.language,
            binary=self.binary,
        )

    def write(self, data: bytes) -> None:
        self.socket.settimeout(self.timeout)
        self.socket.sendall(data)

    def begin(self, code: int, fields: Fields | None = None, body: object = b"") -> int:
        """Sends a request without waiting, and returns the opaque to give to `reply`."""
        frame = self.frame(code, fields, body)
        self.write(frame.encode())
        return frame.opaque

    def call(self, code: int, fields: Fields | None = None, body: object = b"") -> Frame:
        return self.reply(self.begin(code, fields, body))

    def oneway(self, code: int, fields: Fields | None = None, body: object = b"") -> None:
        frame = self.frame(code, fields, body)
        frame.flag = ONEWAY
        self.write(frame.encode())

    def pipeline(self, frames: list[Frame]) -> list[Frame]:
        """Sends the frames in one write, and returns their replies in the same order."""
        self.write(b"".join(frame.encode() for frame in frames))
        return [self.reply(frame.opaque) for frame in frames]

    def reply(self, opaque: int, timeout: float | None = None) -> Frame:
        self._read_until(lambda: opaque in self.replies, timeout)
        return self.replies.pop(opaque)

    def next_request(self, code: int, timeout: float | None = None) -> Frame:
        """Waits for the server to send a request with this code, and removes it from `requests`."""
        self._read_until(lambda: any(frame.code == code for frame in self.requests), timeout)
        return self.requests.pop([frame.code for frame in self.requests].index(code))

    def wait_closed(self, timeout: float | None = None) -> bool:
        """Whether the server closes the connection within the timeout."""
        try:
            self._read_until(lambda: False, timeout)
        except ConnectionError:
            return True
        except TimeoutError:
            pass
        return False

    def _read_until(self, done: Callable[[], bool], timeout: float | None) -> None:
        deadline = time.monotonic() + (self.timeout if timeout is None else timeout)
        while not done():
            self.socket.settimeout(max(deadline - time.monotonic(), 0.001))
            data = self.socket.recv(1 << 18)
            if not data:
                raise ConnectionError("the server closed the connection")
            self._input += data
            self._sort_frames()

    def _sort_frames(self) -> None:
        while len(self._input) >= (end := 4 + int.from_bytes(self._input[:4])):
            frame = decode_frame(bytes(self._input[4:end]))
            del self._input[:end]
            if frame.flag & RESPONSE:
                self.replies[frame.opaque] = frame
            else:
                self.requests.append(frame)
