"""An mqfiltersrv process. Give a broker `filterServerSocket=filtersrv.socket_path`."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from harness.daemons import Daemon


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

    def workers(self) -> list[int]:
        """The ids of its worker processes."""
        threads = Path(f"/proc/{self.pid}/task").iterdir()
        return [int(pid) for task in threads for pid in (task / "children").read_text().split()]

    def close(self) -> None:
        try:
            super().close()
        finally:
            shutil.rmtree(self._socket_dir)
