"""Owns a set of daemons, and ends them all whatever happens."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, TypeVar

from harness.apache import VERSIONS, Apache
from harness.daemons import Broker, Crocket, Daemon, NameServer
from harness.filtersrv import FilterServer

D = TypeVar("D", bound=Daemon)
SERVERS = {server.name: server for server in (Crocket(), *map(Apache, VERSIONS))}


class Cluster:
    """Options are `Daemon`'s: config keys, `env`, `args`, `prefix` and `server`."""

    def __init__(self, home: Path, server: Crocket) -> None:
        self.home = home
        self.server = server
        self.daemons: list[Daemon] = []
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def namesrv(self, *, start: bool = True, **options: Any) -> NameServer:
        options.setdefault("server", self.server)
        return self._adopt(NameServer(self._next_home("namesrv"), **options), start)

    def broker(self, *namesrvs: NameServer, start: bool = True, **options: Any) -> Broker:
        options.setdefault("server", self.server)
        return self._adopt(Broker(self._next_home("broker"), *namesrvs, **options), start)

    def filtersrv(self, *, start: bool = True, **options: Any) -> FilterServer:
        return self._adopt(FilterServer(self._next_home("filtersrv"), **options), start)

    def _next_home(self, kind: str) -> Path:
        return self.home / f"{kind}-{len(self.daemons)}"

    def _adopt(self, daemon: D, start: bool) -> D:
        self.daemons.append(self._cleanup.enter_context(daemon))
        return daemon.start() if start else daemon
