"""A remoting server whose answers a test decides, for what no real one would say."""

import json
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from harness.codes import Request
from harness.ports import PortBlock
from harness.wire import ONEWAY, RESPONSE, Frame, decode_frame

# Returns the bytes to write back, which may be none, or None to close the connection.
Handler = Callable[[Frame], bytes | None]


def answer(
    request: Frame, code: int = 0, body: bytes = b"", remark: str = "", **fields: str
) -> bytes:
    if request.flag & ONEWAY:
        return b""
    return Frame(code, fields, body, remark, request.opaque, RESPONSE).encode()


def stored(request: Frame) -> bytes:
    """What a broker says to a send."""
    return answer(request, msgId="0" * 32, queueId=request.fields.get("e", "0"), queueOffset="0")


def route_body(queues: int = 1, **masters: str) -> bytes:
    """The route of a topic on brokers given as name=address."""
    brokers = [
        {"cluster": "c", "brokerName": name, "brokerAddrs": {"0": address}}
        for name, address in masters.items()
    ]
    counts = {"readQueueNums": queues, "writeQueueNums": queues, "perm": 6}
    queue_datas = [{"brokerName": name, **counts} for name in masters]
    return json.dumps({"brokerDatas": brokers, "queueDatas": queue_datas}).encode()


class MockServer:
    """Until `handlers` says otherwise, it is a NameServer and the one broker of every topic.

    `requests` and `replies` are the frames that it has read, from all its connections.
    """

    def __init__(self) -> None:
        self._ports = PortBlock()
        self.address = f"127.0.0.1:{self._ports.port}"
        self.handlers: dict[int, Handler] = {
            Request.GET_ROUTEINFO_BY_TOPIC: lambda r: answer(r, body=route_body(a=self.address)),
            Request.SEND_MESSAGE_V2: stored,
        }
        self.requests: list[Frame] = []
        self.replies: list[Frame] = []
        self.connections: list[socket.socket] = []
        self._listener = socket.create_server(("127.0.0.1", self._ports.port))
        self._threads: list[threading.Thread] = []
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._ports.release()

    def stop(self) -> None:
        """From now on, connections are refused."""
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()
        self.hang_up()
        for thread in self._threads:
            thread.join()

    def hang_up(self) -> None:
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def seen(self, code: int) -> list[Frame]:
        return [request for request in list(self.requests) if request.code == code]

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.connections.append(connection)
                thread = threading.Thread(target=self._serve, args=[connection], daemon=True)
                self._threads.append(thread)
                thread.start()

    def _serve(self, connection: socket.socket) -> None:
        with suppress(OSError), connection, connection.makefile("rb") as stream:
            while size := int.from_bytes(stream.read(4)):
                data = stream.read(size)
                if len(data) < size or (output := self._handle(decode_frame(data))) is None:
                    return
                connection.sendall(output)

    def _handle(self, frame: Frame) -> bytes | None:
        if frame.flag & RESPONSE:
            self.replies.append(frame)
            return b""
        self.requests.append(frame)
        return self.handlers.get(frame.code, answer)(frame)
