"""Owns a set of daemons, and ends them all whatever happens."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, TypeVar

from harness.apache import VERSIONS, Apache
from harness.daemons import Broker, Crocket, Daemon, NameServer
from harness.failover import FailoverGroup
from harness.filtersrv import FilterServer
from harness.network import Network
from harness.relay import Relay
from harness.replicas import wait_in_sync

D = TypeVar("D", bound=Daemon)
SERVERS = {server.name: server for server in (Crocket(), *map(Apache, VERSIONS))}
GROUP_SETTINGS = ("brokerClusterName", "brokerName", "mappedFileSizeCommitLog", "haSecret")


def _is_named(daemon: Daemon, broker_name: str) -> bool:
    return isinstance(daemon, Broker) and daemon.name == broker_name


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

    def slave(self, master: Broker, *, start: bool = True, **options: Any) -> Broker:
        """A slave with the next id, and the settings that must match its master's."""
        ids = (d.settings.get("brokerId") for d in self.daemons if _is_named(d, master.name))
        shared = {key: master.settings[key] for key in GROUP_SETTINGS if key in master.settings}
        own = {"brokerRole": "SLAVE", "brokerId": max(int(str(id_ or 0)) for id_ in ids) + 1}
        return self.broker(*master.namesrvs, start=start, **shared | own | options)

    def group(
        self, *namesrvs: NameServer, role: str = "SYNC_MASTER", slaves: int = 1, **options: Any
    ) -> list[Broker]:
        """A master and then its slaves, all with the options, once those are in sync."""
        master = self.broker(*namesrvs, brokerRole=role, **options)
        members = [master, *(self.slave(master, **options) for _ in range(slaves))]
        wait_in_sync(master, slaves)
        return members

    def failover_group(
        self,
        *namesrvs: NameServer,
        size: int = 3,
        relayed: bool = False,
        start: bool = True,
        **options: Any,
    ) -> FailoverGroup:
        """Members that all have the options, once they have elected a master and caught up."""
        network = self._cleanup.enter_context(Network())  # First, so that it outlives them.
        members = [self.broker(*namesrvs, start=False, **options) for _ in range(size)]
        group = FailoverGroup(members, network if relayed else None)
        if start:
            group.start().wait_caught_up()
        return group

    def relay(self, target_port: int) -> Relay:
        """`cluster.slave(master, haMasterAddress=cluster.relay(master.ha_port).address)`."""
        return self._cleanup.enter_context(Relay(target_port))

    def filtersrv(self, *, start: bool = True, **options: Any) -> FilterServer:
        return self._adopt(FilterServer(self._next_home("filtersrv"), **options), start)

    def _next_home(self, kind: str) -> Path:
        return self.home / f"{kind}-{len(self.daemons)}"

    def _adopt(self, daemon: D, start: bool) -> D:
        self.daemons.append(self._cleanup.enter_context(daemon))
        return daemon.start() if start else daemon
