"""Registers with a NameServer as a broker would."""

import json
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

from harness.codes import Request
from harness.daemons import NameServer
from harness.wire import Frame

READ, WRITE = 4, 2


class FakeBroker:
    """Its address is only text in routes: nothing dials it."""

    def __init__(
        self,
        namesrv: NameServer,
        name: str,
        port: int,
        broker_id: int = 0,
        cluster: str = "cluster",
        **fields: Any,
    ) -> None:
        self.connection = namesrv.connect()
        self.address = f"127.0.0.1:{port}"
        self.version = {"counter": 1, "stateVersion": 0, "timestamp": 1700000000000}
        self.fields = {
            "brokerName": name,
            "brokerAddr": self.address,
            "brokerId": broker_id,
            "clusterName": cluster,
            "haServerAddr": f"127.0.0.1:{port + 1}",
            "compressed": False,
            "bodyCrc32": 0,
            **fields,
        }

    def call(self, code: int, body: bytes = b"", **fields: Any) -> Frame:
        return self.connection.call(code, self.fields | fields, body)

    def register(
        self,
        *topics: str,
        queues: int = 4,
        sys_flag: int = 0,
        filter_servers: Sequence[str] = (),
        mappings: Mapping[str, Any] | None = None,
    ) -> Frame:
        config = {"readQueueNums": queues, "writeQueueNums": queues, "perm": READ | WRITE}
        table = {t: config | {"topicName": t, "topicSysFlag": sys_flag} for t in topics}
        wrapper = {
            "dataVersion": self.version,
            "topicConfigTable": table,
            "topicQueueMappingInfoMap": mappings or {},
        }
        body = {"topicConfigSerializeWrapper": wrapper, "filterServerList": filter_servers}
        encoded = json.dumps(body).encode()
        crc = zlib.crc32(encoded) & 0x7FFFFFFF
        return self.call(Request.REGISTER_BROKER, encoded, bodyCrc32=crc)
