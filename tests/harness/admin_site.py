"""A small cluster for the tests of mqadmin's commands on groups and brokers."""

import itertools
from typing import Any

from harness.client import Client, consumer_data
from harness.cluster import Cluster
from harness.codes import Request
from harness.commands import mqadmin_json, run_mqadmin
from harness.daemons import Broker
from harness.waiting import wait_until

CLUSTER = ("-c", "DefaultCluster")


class Site:
    """A NameServer and two masters, which tests share by using names of their own."""

    def __init__(self, cluster: Cluster, **settings: Any) -> None:
        self.namesrv = cluster.namesrv()
        self.a, self.b = (
            cluster.broker(self.namesrv, brokerName=name, **settings) for name in "ab"
        )
        self.client = self.a.connect()
        self._numbers = itertools.count()

    def new_name(self) -> str:
        return f"name{next(self._numbers)}"

    def text(self, *args: object, status: int = 0) -> str:
        return run_mqadmin(*args, namesrv_addr=self.namesrv.address, status=status).stdout

    def rows(self, *args: object) -> list[list[str]]:
        return [line.split() for line in self.text(*args).splitlines()]

    def json(self, *args: object, status: int = 0) -> dict[str, Any]:
        return mqadmin_json(*args, namesrv_addr=self.namesrv.address, status=status)

    def error(self, *args: object) -> str:
        return str(self.json(*args, status=1)["error"])

    def configs(self, broker: Broker) -> dict[str, Any]:
        reply = broker.connect().call(Request.GET_ALL_SUBSCRIPTIONGROUP_CONFIG)
        return dict(reply.ok().json()["subscriptionGroupTable"])

    def join(self, client_id: str, group: str, tags: str = "*") -> Client:
        member = self.a.connect()
        member.heartbeat(client_id, [consumer_data(group, {group: tags})]).ok()
        return member

    def leave_behind(self, name: str) -> str:
        """Gives `name` to a topic with 10 and 0 messages on a, and to a group that has read 4."""
        self.a.create_topic(name, 2)
        self.text("updateSubGroup", *CLUSTER, "-g", name)
        self.client.fill(name, [b"m"] * 10)
        wait_until(lambda: self.client.max_offset(name) == 10)
        self.client.commit_offset(name, name, 0, 4)
        return name
