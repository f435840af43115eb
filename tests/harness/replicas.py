"""Waiting for a master's slaves, and losing a disk's contents as an accident would."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.access import Login, SigningClient
from harness.client import Client
from harness.codes import Request
from harness.daemons import Broker
from harness.waiting import wait_until

COPY_TIMEOUT_S = 60
METADATA_TIMEOUT_S = 120  # A 5.5.0 slave first asks for its master's topics after a minute.


def as_peer(broker: Broker) -> SigningClient:
    """A new connection, with the TLS and the credentials that the group's brokers use."""
    client = SigningClient(broker.address, tls=broker.tls)
    if setting := broker.settings.get("innerClientAuthenticationCredentials"):
        keys = json.loads(str(setting))
        client.signed_as(Login(keys["accessKey"], keys["secretKey"]))
    return client


def ha_status(broker: Broker) -> Any:
    """The body of request 907, which Apache 4.9 lacks."""
    with as_peer(broker) as client:
        return client.call(Request.GET_BROKER_HA_STATUS).ok().json()


def wait_in_sync(master: Broker, slaves: int = 1) -> None:
    """Waits until so many slaves have acknowledged all that the master's log now holds."""
    end = ha_status(master)["masterCommitLogMaxOffset"]

    def holders() -> int:
        links = ha_status(master)["haConnectionInfo"]
        return sum(link["inSync"] and link["slaveAckOffset"] >= end for link in links)

    wait_until(lambda: holders() >= slaves, COPY_TIMEOUT_S, f"{slaves} slaves to hold {end} bytes")


def wait_copied(master: Broker, slave: Broker, topic: str, queues: int = 1) -> None:
    """Waits until the slave's queues are as long as the master's now are. Any server will do."""
    with as_peer(master) as ours, as_peer(slave) as theirs:
        ends = [ours.max_offset(topic, queue) for queue in range(queues)]
        wait_until(
            lambda: all(theirs.max_offset(topic, queue) >= end for queue, end in enumerate(ends)),
            COPY_TIMEOUT_S,
            f"the slave to hold all of {topic}",
        )


def wait_knows_topic(slave: Broker, topic: str) -> None:
    """Apache's slaves can hold a topic's messages long before they will serve them."""
    with Client(slave.vip_address) as client:
        wait_until(
            lambda: topic.encode() in client.call(Request.GET_ALL_TOPIC_CONFIG).ok().body,
            METADATA_TIMEOUT_S,
            f"a slave to learn of {topic}",
        )


def delete_disk(broker: Broker) -> None:
    assert not broker.process
    shutil.rmtree(broker.store)


def cut_tail(broker: Broker, offset: int) -> None:
    """Zeroes a killed broker's log from `offset` on, as a power cut would."""
    assert not broker.process
    for start, path in _segments(broker):
        size = path.stat().st_size
        if start + size > offset:
            with path.open("r+b") as segment:
                segment.truncate(max(offset - start, 0))
                segment.truncate(size)


def log_bytes(broker: Broker, end: int) -> bytes:
    """The log's files up to an offset. Nothing may have expired."""
    data = b"".join(path.read_bytes() for start, path in _segments(broker) if start < end)
    assert len(data) >= end, f"{broker.home} has only {len(data)} of {end} bytes"
    return data[:end]


def _segments(broker: Broker) -> Iterator[tuple[int, Path]]:
    paths = sorted((broker.store / "commitlog").iterdir())
    return ((int(path.name), path) for path in paths if path.name.isdigit())
