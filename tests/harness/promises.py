"""Random load on a broker, and a check that it has kept every promise that it made meanwhile.

Each kind of promise is an `Activity`. To cover another, write one and add it to `ACTIVITIES`,
or to `DELIVERIES` in delivery_promises.py if the broker keeps it only later.
"""

import itertools
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from harness.client import PERM_READ_WRITE, Client
from harness.codes import Request, Result
from harness.records import Record, encode_batch
from harness.waiting import wait_until
from harness.wire import Frame

QUEUES = 2
BODY_PADDING_MAX = 1500


@dataclass
class Ask:
    frame: Frame
    on_success: Callable[[Frame], None] = lambda _: None
    harmless: tuple[int, ...] = ()  # Results, other than success, that are no refusal.


class Activity(Protocol):
    def asks(self, client: Client, rng: random.Random) -> list[Ask]:
        """Requests to send in one pipeline with those of the other activities."""

    def check(self, client: Client) -> None:
        """Fails unless a broker that has just started has all that was acknowledged."""


def topic_frame(client: Client, topic: str) -> Frame:
    fields = {
        "topic": topic,
        "readQueueNums": QUEUES,
        "writeQueueNums": QUEUES,
        "perm": PERM_READ_WRITE,
        "topicFilterType": "SINGLE_TAG",
    }
    return client.frame(Request.UPDATE_AND_CREATE_TOPIC, fields)


def read_queue(client: Client, topic: str, queue: int) -> list[Record]:
    records: list[Record] = []

    def reaches_end() -> bool:  # A pull that meets a torn queue file must be repeated.
        while (reply := client.pull(topic, queue, len(records))).code == Result.SUCCESS:
            records.extend(reply.records())
        assert reply.code in (Result.PULL_NOT_FOUND, Result.SYSTEM_ERROR), f"lost: {reply}"
        return reply.code == Result.PULL_NOT_FOUND

    wait_until(reaches_end, what="the queue to be readable")
    return records


class Messages:
    """Single and batched sends. Each keeps its offset, and none is doubled or overtaken."""

    topic = "orders"

    def __init__(self) -> None:
        self.has_topic = False
        self.sent: dict[bytes, int] = {}  # Each body's place in the order of sending.
        self.promised: dict[tuple[int, int], bytes] = {}  # By queue and offset.

    def asks(self, client: Client, rng: random.Random) -> list[Ask]:
        if not self.has_topic:
            return [Ask(topic_frame(client, self.topic), self._note_topic)]
        return [self._send(client, rng) for _ in range(rng.randint(1, 12))]

    def _note_topic(self, _: Frame) -> None:
        self.has_topic = True

    def _new_body(self, rng: random.Random) -> bytes:
        body = b"%d:" % len(self.sent) + rng.randbytes(rng.randrange(BODY_PADDING_MAX))
        self.sent[body] = len(self.sent)
        return body

    def _send(self, client: Client, rng: random.Random) -> Ask:
        queue = rng.randrange(QUEUES)
        bodies = [self._new_body(rng) for _ in range(rng.choice([1, 1, 1, 4]))]

        def promise(reply: Frame) -> None:
            for offset, body in enumerate(bodies, int(reply.fields["queueOffset"])):
                assert self.promised.setdefault((queue, offset), body) == body, (
                    "an offset is reused"
                )

        if len(bodies) == 1:
            return Ask(client.send_frame(self.topic, bodies[0], queue), promise)
        batch = encode_batch(bodies)
        frame = client.send_frame(self.topic, batch, queue, code=Request.SEND_BATCH_MESSAGE)
        return Ask(frame, promise)

    def check(self, client: Client) -> None:
        found: dict[tuple[int, int], bytes] = {}
        for queue in range(QUEUES if self.has_topic else 0):
            records = read_queue(client, self.topic, queue)
            assert [record.queue_offset for record in records] == list(range(len(records)))
            order = [self.sent[record.body] for record in records]
            assert order == sorted(set(order)), f"queue {queue} is out of order: {order}"
            found |= {(queue, record.queue_offset): record.body for record in records}
        lost = [place for place, body in self.promised.items() if found.get(place) != body]
        assert not lost, f"lost: the messages at (queue, offset) {lost}"
        self.promised = found  # What has been served once must stay.


class Names:
    """Creations and deletions. A name whose last request went unanswered may or may not exist."""

    prefix: str

    def __init__(self) -> None:
        self.numbers = itertools.count()
        self.exists: dict[str, bool] = {}

    def change(self, client: Client, name: str, create: bool) -> Frame:
        raise NotImplementedError

    def listing(self, client: Client) -> set[str]:
        raise NotImplementedError

    def asks(self, client: Client, rng: random.Random) -> list[Ask]:
        living = [name for name, exists in self.exists.items() if exists]
        create = not living or rng.random() < 0.6
        name = f"{self.prefix}-{next(self.numbers)}" if create else rng.choice(living)
        self.exists.pop(name, None)
        return [
            Ask(self.change(client, name, create), lambda _: self.exists.update({name: create}))
        ]

    def check(self, client: Client) -> None:
        found = self.listing(client)
        wrong = {name: exists for name, exists in self.exists.items() if exists != (name in found)}
        assert not wrong, f"lost: the creation (True) or deletion (False) of {wrong}"


class Topics(Names):
    prefix = "topic"

    def change(self, client: Client, name: str, create: bool) -> Frame:
        if create:
            return topic_frame(client, name)
        return client.frame(Request.DELETE_TOPIC_IN_BROKER, {"topic": name})

    def listing(self, client: Client) -> set[str]:
        return set(client.call(Request.GET_ALL_TOPIC_CONFIG).ok().json()["topicConfigTable"])


class Groups(Names):
    prefix = "group"

    def change(self, client: Client, name: str, create: bool) -> Frame:
        if create:
            code = Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP
            return client.frame(code, body={"groupName": name})
        return client.frame(Request.DELETE_SUBSCRIPTIONGROUP, {"groupName": name})

    def listing(self, client: Client) -> set[str]:
        reply = client.call(Request.GET_ALL_SUBSCRIPTIONGROUP_CONFIG)
        return set(reply.ok().json()["subscriptionGroupTable"])


ACTIVITIES: list[Callable[[], Activity]] = [Messages, Topics, Groups]


class Promises:
    """Lasts through all the starts of one store."""

    def __init__(self, seed: int, kinds: Sequence[Callable[[], Activity]] = ACTIVITIES) -> None:
        self.rng = random.Random(seed)
        self.activities = [make() for make in kinds]
        self.refusals: list[Frame] = []

    def load(
        self, client: Client, rounds: int, meanwhile: Callable[[], None] | None = None
    ) -> None:
        """Calls `meanwhile` with the last round's requests in flight. Raises ConnectionError if
        the broker dies, after noting the replies that came."""
        for left in reversed(range(rounds)):
            asks = [ask for activity in self.activities for ask in activity.asks(client, self.rng)]
            client.write(b"".join(ask.frame.encode() for ask in asks))
            if left == 0 and meanwhile:
                meanwhile()
            try:
                while asks:
                    self._note(asks[0], client.reply(asks[0].frame.opaque))
                    asks.pop(0)
            finally:
                for ask in asks:
                    if ask.frame.opaque in client.replies:
                        self._note(ask, client.replies[ask.frame.opaque])

    def _note(self, ask: Ask, reply: Frame) -> None:
        if reply.code == Result.SUCCESS:
            ask.on_success(reply)
        elif reply.code not in ask.harmless:
            self.refusals.append(reply)

    def check(self, client: Client) -> None:
        for activity in self.activities:
            activity.check(client)
