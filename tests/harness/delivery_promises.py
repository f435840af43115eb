"""Promises that a broker keeps later: delays, timers, transactions and pops. See promises.py.

Their checks wait for all that is pending, so they are for the last start of a store.
"""

import random
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from harness.client import Client
from harness.clock import now_ms
from harness.codes import Request, Result
from harness.pops import ACK, POLLING_TIMEOUT, Popped, messages_of, pop_frame
from harness.promises import QUEUES, Activity, Ask, read_queue, topic_frame
from harness.records import Record
from harness.transactions import COMMIT, PRODUCERS, ROLLBACK
from harness.waiting import wait_until
from harness.wire import Frame

LEVEL_MS = 1000
TIMER_MAX_MS = 1000
INVISIBLE_MS = 300
PATIENCE_S = 30
ALREADY_DECIDED = (Result.ILLEGAL_OPERATION,)
DELIVERY_SETTINGS = {
    "messageDelayLevel": "1s",
    "transactionTimeOut": 100,
    "transactionCheckInterval": 200,
    "transactionCheckMax": 1000,
}


def carry_out(client: Client, asks: list[Ask]) -> None:
    for ask, reply in zip(asks, client.pipeline([ask.frame for ask in asks]), strict=True):
        if reply.code not in ask.harmless:
            ask.on_success(reply.ok())


class Deliveries:
    """Sends to one topic. `owed` holds the bodies that the broker has yet to deliver."""

    topic: str

    def __init__(self) -> None:
        self.has_topic = False
        self.sent: list[bytes] = []
        self.owed: set[bytes] = set()

    def work(self, client: Client, rng: random.Random) -> list[Ask]:
        raise NotImplementedError

    def asks(self, client: Client, rng: random.Random) -> list[Ask]:
        if not self.has_topic:
            return [Ask(topic_frame(client, self.topic), self._note_topic)]
        return self.work(client, rng)

    def _note_topic(self, _: Frame) -> None:
        self.has_topic = True

    def new_body(self) -> bytes:
        self.sent.append(b"%s-%d" % (self.topic.encode(), len(self.sent)))
        return self.sent[-1]

    def send(self, client: Client, body: bytes, **properties: str) -> Ask:
        properties["UNIQ_KEY"] = body.decode()
        frame = client.send_frame(self.topic, body, len(self.sent) % QUEUES, properties)
        return Ask(frame, lambda _: self.owed.add(body))

    def delivered(self, client: Client) -> list[Record]:
        records = [r for queue in range(QUEUES) for r in read_queue(client, self.topic, queue)]
        self.owed -= {record.body for record in records}
        return records

    def wait_for_owed(self, step: Callable[[], object]) -> None:
        def nothing_is_owed() -> bool:
            step()
            return not self.owed

        assert self.sent, "the load never began"
        with suppress(TimeoutError):
            wait_until(nothing_is_owed, PATIENCE_S)
        assert not self.owed, f"lost: {sorted(self.owed)}"


class Scheduled(Deliveries):
    """Each arrives at least once, and never before its time."""

    def __init__(self) -> None:
        super().__init__()
        self.due_ms: dict[bytes, int] = {}

    def schedule(self, rng: random.Random) -> tuple[int, dict[str, str]]:
        """The earliest time of delivery, and the properties that ask for it."""
        raise NotImplementedError

    def work(self, client: Client, rng: random.Random) -> list[Ask]:
        asks = []
        for _ in range(rng.randint(1, 4)):
            body = self.new_body()
            self.due_ms[body], properties = self.schedule(rng)
            asks.append(self.send(client, body, **properties))
        return asks

    def check(self, client: Client) -> None:
        self.wait_for_owed(lambda: self.delivered(client))
        early = [r.body for r in self.delivered(client) if r.store_timestamp < self.due_ms[r.body]]
        assert not early, f"early: {early}"


class Delays(Scheduled):
    topic = "delayed"

    def schedule(self, rng: random.Random) -> tuple[int, dict[str, str]]:
        return now_ms() + LEVEL_MS, {"DELAY": "1"}


class Timers(Scheduled):
    topic = "timed"

    def schedule(self, rng: random.Random) -> tuple[int, dict[str, str]]:
        due_ms = now_ms() + rng.randrange(TIMER_MAX_MS)
        return due_ms, {"TIMER_DELIVER_MS": str(due_ms)}


class Transactions(Deliveries):
    """Each has a fate, which it is told at once or on a check-back. Once that is acknowledged, it
    may be told either verdict again. A committed one arrives once, and no other arrives."""

    topic = "transactional"

    def __init__(self) -> None:
        super().__init__()
        self.fates: dict[bytes, int] = {}
        self.open: list[dict[str, str]] = []  # The fields that name a half message.
        self.ended: list[dict[str, str]] = []

    def work(self, client: Client, rng: random.Random) -> list[Ask]:
        asks = [self._begin(client, rng.choice([COMMIT, ROLLBACK])) for _ in range(2)]
        told, self.open = [half for half in self.open if rng.random() < 0.7], []
        asks += [self._end(client, half) for half in told]
        if self.ended:
            again = self._verdict(client, rng.choice(self.ended), rng.choice([COMMIT, ROLLBACK]))
            asks.append(Ask(again, harmless=ALREADY_DECIDED))
        return asks + self._answer_checks(client)

    def _begin(self, client: Client, fate: int) -> Ask:
        body = self.new_body()
        self.fates[body] = fate

        def note_half(reply: Frame) -> None:
            if fate == COMMIT:
                self.owed.add(body)
            half = {
                "tranStateTableOffset": reply.fields["queueOffset"],
                "commitLogOffset": str(int(reply.fields["msgId"][-16:], 16)),
                "msgId": body.decode(),
            }
            self.open.append(half)

        return Ask(self.send(client, body, TRAN_MSG="true", PGROUP=PRODUCERS).frame, note_half)

    def _verdict(self, client: Client, half: dict[str, str], verdict: int) -> Frame:
        fields = {"producerGroup": PRODUCERS, "commitOrRollback": verdict}
        return client.frame(Request.END_TRANSACTION, fields | half)

    def _end(self, client: Client, half: dict[str, str]) -> Ask:
        frame = self._verdict(client, half, self.fates[half["msgId"].encode()])
        return Ask(frame, lambda _: self.ended.append(half), ALREADY_DECIDED)

    def _answer_checks(self, client: Client) -> list[Ask]:
        heartbeat = {"clientID": "payer", "producerDataSet": [{"groupName": PRODUCERS}]}
        checks = [f for f in client.requests if f.code == Request.CHECK_TRANSACTION_STATE]
        client.requests.clear()
        answers = [self._end(client, f.fields | {"fromTransactionCheck": "true"}) for f in checks]
        return [Ask(client.frame(Request.HEART_BEAT, body=heartbeat)), *answers]

    def check(self, client: Client) -> None:
        def step() -> None:
            carry_out(client, self._answer_checks(client))
            self.delivered(client)

        # The check-back of one more comes after those of all that the broker still holds open.
        carry_out(client, [self._begin(client, COMMIT)])
        self.wait_for_owed(step)
        counts = Counter(record.body for record in self.delivered(client))
        assert not (wrong := [b for b in counts if self.fates[b] != COMMIT]), (
            f"rolled back: {wrong}"
        )
        assert not (twice := [b for b in counts if counts[b] > 1]), f"delivered twice: {twice}"


class Pops(Deliveries):
    """Each comes back until it is acknowledged, and is retried only after its invisible time."""

    topic = "popped"
    group = "poppers"

    def __init__(self) -> None:
        super().__init__()
        self.held: list[Popped] = []

    def work(self, client: Client, rng: random.Random) -> list[Ask]:
        asks = [self.send(client, self.new_body()) for _ in range(rng.randint(1, 4))]
        self.held = [message for message in self.held if rng.random() < 0.5]
        return asks + self._ack_and_pop(client, rng.randint(1, 6))

    def _ack_and_pop(self, client: Client, count: int) -> list[Ask]:
        held, self.held = self.held, []
        self.owed -= {message.body for message in held}
        acks = [Ask(client.frame(ACK, message.fields())) for message in held]
        frame = pop_frame(
            client, self.topic, group=self.group, count=count, invisible_ms=INVISIBLE_MS
        )
        return [*acks, Ask(frame, self._hold, harmless=(POLLING_TIMEOUT,))]

    def _hold(self, reply: Frame) -> None:
        for record in reply.records():
            if record.reconsume_times > 0:
                hidden_ms = int(reply.fields["popTime"]) - int(record.properties["1ST_POP_TIME"])
                assert hidden_ms >= INVISIBLE_MS, f"early: {record.body!r}"
        self.held += messages_of(reply, self.topic, self.group)

    def check(self, client: Client) -> None:
        self.held = []
        self.wait_for_owed(lambda: carry_out(client, self._ack_and_pop(client, 32)))


DELIVERIES: list[Callable[[], Activity]] = [Delays, Timers, Transactions, Pops]
