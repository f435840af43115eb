"""A NameServer with its web console on, and HTTP to that."""

import json
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPConnection, HTTPSConnection
from typing import Any
from urllib.parse import urlencode

from harness.cluster import Cluster


@dataclass
class Answer:
    status: int
    headers: Message
    body: bytes

    def json(self, status: int = 200) -> Any:
        assert self.status == status, self.body
        return json.loads(self.body)

    def error(self, status: int) -> str:
        return str(self.json(status)["error"])


class Console:
    """Keyword arguments are the NameServer's. `headers` and `tls` apply to every request."""

    def __init__(self, cluster: Cluster, *, start: bool = True, **settings: Any) -> None:
        self.namesrv = cluster.namesrv(start=False, **settings)
        self.port = self.namesrv.port + 1
        self.url = f"http://127.0.0.1:{self.port}"
        self.headers: dict[str, str] = {}
        self.tls: ssl.SSLContext | None = None
        self.namesrv.settings["consolePort"] = self.port
        if start:
            self.namesrv.start()

    def request(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Answer:
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        if self.tls:
            connection = HTTPSConnection("127.0.0.1", self.port, timeout=60, context=self.tls)
        try:
            connection.request(method, path, body, {**self.headers, **(headers or {})})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, route: str, **query: object) -> Answer:
        return self.request("GET", f"/api/{route}?{urlencode(query)}")

    def post(self, route: str, **fields: object) -> Answer:
        body = json.dumps(fields).encode()
        return self.request("POST", f"/api/{route}", body, {"Content-Type": "application/json"})
