"""A broker under each kind of protection, and the client options that get past it.

The users hold the least that Apache's rules ask: PUB on the topic for WRITER, and SUB on the topic
and the group for READER. OUTSIDER can log in, and holds both only for another topic and group.
"""

from dataclasses import dataclass, field
from typing import Any

from harness import Cluster
from harness.access import ADMIN, Login, SigningClient, account, acl1_settings, acl2_settings
from harness.daemons import Broker
from harness.tls import Authority
from harness.transactions import QUICK

TOPIC, GROUP, TRACES = "orders", "billing", "RMQ_SYS_TRACE_TOPIC"
RETRIES, DEAD_LETTERS = f"%RETRY%{GROUP}", f"%DLQ%{GROUP}"
WRITER = Login("order-writer", "writer-secret")
READER = Login("order-reader", "reader-secret")
OUTSIDER = Login("outsider", "outsider-secret")
GRANTS = {
    WRITER: [("Topic", TOPIC, "Pub"), ("Topic", TRACES, "Pub")],
    READER: [("Topic", TOPIC, "Sub"), ("Group", GROUP, "Sub")],
    OUTSIDER: [("Topic", "other", "Pub"), ("Topic", "other", "Sub"), ("Group", "other", "Sub")],
}
SETTINGS: dict[str, Any] = QUICK | {
    "transactionCheckMax": 10_000,
    "traceTopicEnable": True,
    "autoCreateTopicEnable": False,
    "messageDelayLevel": "1s",
}


@dataclass
class Secured:
    broker: Broker
    admin: SigningClient
    has_users: bool
    transport: dict[str, object] = field(default_factory=dict)

    def options(self, login: Login) -> dict[str, object]:
        keys = {"access_key": login.name, "secret_key": login.secret} if self.has_users else {}
        return {**self.transport, **keys}


def _plain_account(login: Login) -> dict[str, object]:
    def perms(kind: str) -> list[str]:
        held: dict[str, list[str]] = {}
        for own_kind, name, action in GRANTS[login]:
            if own_kind == kind:
                held.setdefault(name, []).append(action.upper())
        return [f"{name}={'|'.join(actions)}" for name, actions in held.items()]

    denied = {"defaultTopicPerm": "DENY", "defaultGroupPerm": "DENY"}
    return account(login, topicPerms=perms("Topic"), groupPerms=perms("Group"), **denied)


def _create_users(admin: SigningClient) -> None:
    for login, grants in GRANTS.items():
        admin.create_user(login).ok()
        for kind, name in dict.fromkeys(grant[:2] for grant in grants):
            actions = [grant[2] for grant in grants if grant[:2] == (kind, name)]
            admin.grant(login.name, f"{kind}:{name}", *actions).ok()


def start_secured(cluster: Cluster, protection: str, authority: Authority, **more: Any) -> Secured:
    """`protection` is "tls", "mutual-tls", "acl1" or "acl2". Close the result's `admin`."""
    both: dict[str, Any] = {}
    own: dict[str, Any] = {}
    transport: dict[str, object] = {}
    if protection == "acl1":
        own |= acl1_settings(cluster.home / "plain_acl.yml", *map(_plain_account, GRANTS))
    elif protection == "acl2":
        own |= acl2_settings()
    else:
        identity, mutual = authority.identity, protection == "mutual-tls"
        both = authority.settings(client_auth="require" if mutual else "none")
        both["tls"] = authority.context(identity)
        transport = {"tls": True, "ca_file": str(authority.cert)}
        if mutual:
            transport |= {"cert_file": str(identity.cert), "key_file": str(identity.key)}
    broker = cluster.broker(cluster.namesrv(**both), **SETTINGS | both | own | more)
    admin = SigningClient(broker.address, tls=broker.tls).signed_as(ADMIN if own else None)
    if protection == "acl2":
        _create_users(admin)
    # Without the second, a consumer finds its retries only at its next rebalance.
    for topic in (TOPIC, RETRIES):
        admin.create_topic(topic, 1)
        broker.wait_routable(topic)
    return Secured(broker, admin, bool(own), transport)
