"""A group of brokers that elects its master."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from harness.daemons import LOOPBACK, Broker
from harness.network import Network
from harness.replicas import COPY_TIMEOUT_S, ha_status
from harness.waiting import wait_until

ELECTION_TIMEOUT_S = 60


def member_settings(members: Sequence[Broker], member: Broker) -> dict[str, object]:
    """What makes `members[k]` the member nk, and takes away any fixed role."""
    peers = (f"n{k}-{LOOPBACK}:{peer.election_port}" for k, peer in enumerate(members))
    return {
        "enableDLegerCommitLog": True,
        "dLegerGroup": member.name,
        "dLegerPeers": ";".join(peers),
        "dLegerSelfId": f"n{members.index(member)}",
        "brokerRole": None,
        "brokerId": None,
    }


def log_end(broker: Broker) -> int:
    status = ha_status(broker)
    if status["master"]:
        return int(status["masterCommitLogMaxOffset"])
    return int(status["haClientRuntimeInfo"]["maxOffset"])


class FailoverGroup:
    """`members[k]` is nk. Only a group that is `relayed` has a `network` to partition."""

    def __init__(self, members: Sequence[Broker], network: Network | None = None) -> None:
        self.members = list(members)
        self.name = members[0].name
        self.namesrv = members[0].namesrvs[0]
        self._network = network
        for member in members:
            member.settings |= member_settings(members, member)
        if network:
            network.connect(members)

    @property
    def network(self) -> Network:
        assert self._network, "partitions need relayed=True"
        return self._network

    def start(self) -> Self:
        """Starts the members that are down, and waits for a master."""
        for member in [member.spawn() for member in self.members if not member.process]:
            member.wait_ready()
        self.master()
        return self

    def running(self) -> list[Broker]:
        return [member for member in self.members if member.process and not member.paused]

    def master(self, other_than: Broker | None = None) -> Broker:
        """Waits for a running member that is registered as the master, and agrees that it is."""

        def find() -> Broker | None:
            address = self.namesrv.members(self.name).get(0)
            for member in self.running():
                if member is not other_than and member.advertised == address:
                    with suppress(OSError):
                        return member if ha_status(member)["master"] else None
            return None

        return wait_until(find, ELECTION_TIMEOUT_S, f"a master of {self.name}")

    def followers(self) -> list[Broker]:
        """The running members other than the master."""
        master = self.master()
        return [member for member in self.running() if member is not master]

    def wait_caught_up(self) -> Broker:
        """Waits until each running member has acknowledged the master's log. Returns the master."""
        goals: dict[Broker, int] = {}

        def settled() -> Broker | None:
            status = ha_status(master := self.master())
            goal = goals.setdefault(master, status["masterCommitLogMaxOffset"])
            links = status["haConnectionInfo"]
            holders = {link["brokerAddr"] for link in links if link["slaveAckOffset"] >= goal}
            others = {member.advertised for member in self.running() if member is not master}
            return master if status["master"] and others <= holders else None

        return wait_until(settled, COPY_TIMEOUT_S, f"all of {self.name} to catch up")

    def create_topic(self, topic: str, queues: int = 4) -> str:
        return self.master().create_topic(topic, queues)
