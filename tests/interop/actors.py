"""Producers and consumers that live in a driver, with one interface for every stock client."""

import uuid
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

from harness import wait_until
from interop.driver import Driver

Message = dict[str, Any]
# A Java consumer sometimes skips the heartbeat after a rebalance, and then stalls for 30 s.
DELIVERY_TIMEOUT_S = 60


def unique(prefix: str) -> str:
    """A topic, group or instance name that no other test uses."""
    return f"{prefix}-{uuid.uuid4().hex[:10]}"


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}-{number:03}" for number in range(count)]


def bodies_of(messages: Iterable[Message]) -> list[str]:
    return [message["body"] for message in messages]


class Actor:
    """One object of a client library, made by `<area>.start` and ended by `<area>.stop`.

    Each has a client instance, and so connections, of its own.
    """

    def __init__(self, driver: Driver, area: str, **options: object) -> None:
        self.driver = driver
        self.area = area
        self.name = unique(area)
        self.group = str(options.pop("group", self.name))
        self.events = driver.events[self.name]
        self.call("start", group=self.group, **options)
        self._started = True

    def call(self, verb: str, **arguments: object) -> Any:
        return self.driver.call(f"{self.area}.{verb}", name=self.name, **arguments)

    def stop(self) -> None:
        if self._started and self.driver.running:
            self._started = False
            self.call("stop")


class Producer(Actor):
    def send(
        self, topic: str, bodies: Iterable[str], mode: str = "sync", **fields: object
    ) -> list[Message]:
        """`mode` is sync, async, oneway or batch; `fields` are tag, keys, properties and queue.

        Returns the id and offset of each acknowledged send; a batch is one send.
        """
        messages = [{"topic": topic, "body": body, **fields} for body in bodies]
        return list(self.call("send", mode=mode, messages=messages))

    def attempt(self, topic: str, bodies: Sequence[str]) -> list[str]:
        """Java only. Sends all at once, and returns those that got SEND_OK."""
        messages = [{"topic": topic, "body": body} for body in bodies]
        return list(compress(bodies, self.call("attempt", messages=messages)))


class Consumer(Actor):
    """Its `events` are the messages that it has been given, in order."""

    def bodies(self) -> list[str]:
        return bodies_of(list(self.events))

    def wait_for(self, bodies: Iterable[str]) -> list[Message]:
        """Waits until each of these bodies has arrived, and returns all that has."""
        wanted = set(bodies)
        try:
            wait_until(lambda: wanted <= set(self.bodies()), DELIVERY_TIMEOUT_S)
        except TimeoutError:
            missing = sorted(body[:40] for body in wanted - set(self.bodies()))
            raise AssertionError(f"{self.name} never received {missing}") from None
        return list(self.events)


class Library:
    """Starts actors in one driver, and stops them when a test ends. All get `options`."""

    def __init__(self, name: str, driver: Driver, namesrv: str, **options: object) -> None:
        self.name = name
        self.driver = driver
        self.namesrv = namesrv
        self._options = options
        self._actors: list[Actor] = []

    def producer(self, **options: object) -> Producer:
        self._actors.append(actor := Producer(self.driver, "producer", **self._with(options)))
        return actor

    def push(self, topic: str, **options: object) -> Consumer:
        """Options are group, tags, sql, orderly and broadcast."""
        return self.start("push", topic=topic, **{"tags": "*", **options})

    def start(self, area: str, **options: object) -> Consumer:
        self._actors.append(actor := Consumer(self.driver, area, **self._with(options)))
        return actor

    def close(self) -> None:
        for actor in reversed(self._actors):
            actor.stop()

    def _with(self, options: dict[str, object]) -> dict[str, object]:
        return {"namesrv": self.namesrv, **self._options, **options}
