"""The broker groups that rows are measured on. Every server gets the same settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from harness import Broker
from harness.failover import member_settings

# A send that timed out is stored but not counted, and would fail the verification.
PATIENCE = {"slaveTimeout": 30_000, "syncFlushTimeout": 30_000}


@dataclass(frozen=True)
class Layout:
    """`configure` sees all members before any starts. The NameServer then says who is master."""

    members: int
    configure: Callable[[Sequence[Broker]], None]
    compares_clients: bool = False  # Then Crocket serves, and a lab's name says whose client runs.
    pinned: bool = True  # Otherwise the brokers and the load all run on either core.


def _flushing_each_send(members: Sequence[Broker]) -> None:
    for member in members:
        member.settings |= PATIENCE | {"flushDiskType": "SYNC_FLUSH"}


def _sync_master_and_slaves(members: Sequence[Broker]) -> None:
    for broker_id, member in enumerate(members):
        member.settings |= PATIENCE | {
            "brokerId": broker_id,
            "brokerRole": "SLAVE" if broker_id else "SYNC_MASTER",
            "totalReplicas": len(members),
            "inSyncReplicas": 2,
            "slaveReadEnable": True,  # For verifying the copy.
        }


def _electing(members: Sequence[Broker]) -> None:
    for member in members:
        member.settings |= PATIENCE | member_settings(members, member) | {"slaveReadEnable": True}


ALONE = Layout(1, lambda _: None)
UNPINNED = Layout(1, lambda _: None, pinned=False)
SYNC_FLUSH = Layout(1, _flushing_each_send)
FOR_CLIENTS = Layout(1, lambda _: None, compares_clients=True)
SYNC_PAIR = Layout(2, _sync_master_and_slaves)
FAILOVER_TRIO = Layout(3, _electing)
