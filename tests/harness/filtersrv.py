"""An mqfiltersrv process. Give a broker `filterServerSocket=filtersrv.socket_path`."""

import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.daemons import Daemon
from harness.records import encode_properties, sized

CHECK, RUN = 9100, 9101
ANSWERED, INVALID, FAILED, EXHAUSTED, UNAVAILABLE = 0, 9110, 9111, 9112, 9113


def message(
    body: bytes = b"",
    properties: Mapping[str, str] | None = None,
    topic: str = "orders",
    sys_flag: int = 0,
) -> bytes:
    """One message of a batch."""
    parts = (topic.encode(), encode_properties(properties or {}).encode(), body)
    return sys_flag.to_bytes(4) + b"".join(sized("I", part) for part in parts)


def script_request(
    source: str, *messages: bytes, name: str = "test"
) -> tuple[int, dict[str, str], bytes]:
    """The arguments of `call` or `begin`: a run, or without messages a check."""
    body = sized("I", source.encode()) + b"".join(messages)
    return RUN if messages else CHECK, {"script": name}, body


class FilterServer(Daemon):
    program = "mqfiltersrv"

    def __init__(self, home: Path, **options: Any) -> None:
        # A socket's path has at most 107 bytes, which a test's own folder can exceed.
        self._socket_dir = Path(tempfile.mkdtemp(prefix="crocket-"))
        super().__init__(home, **options)

    def _own_settings(self) -> dict[str, object]:
        path = self._socket_dir / "filtersrv.sock"
        return {"bindAddress": None, "listenPort": None, "filterServerSocket": path}

    @property
    def socket_path(self) -> Path:
        return Path(str(self.settings["filterServerSocket"]))

    @property
    def address(self) -> str:
        return str(self.socket_path)

    def workers(self) -> list[int]:
        """The ids of its worker processes."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):  # It has just gone.
                if int((process / "stat").read_bytes().rpartition(b")")[2].split()[1]) == self.pid:
                    found.append(int(process.name))
        return found

    def close(self) -> None:
        try:
            super().close()
        finally:
            shutil.rmtree(self._socket_dir)
