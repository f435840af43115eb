"""The endurance run's producers and consumers, and the ledger that matches one with the other."""

import math
import random
import struct
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator

from harness import Client
from harness.client import consumer_data
from harness.codes import Result
from harness.records import Record
from harness.wire import Frame

ORDERS, REMINDERS = "orders", "reminders"
GROUP = "endurance"
QUEUES = 4
PRODUCERS = 2
MESSAGE_RATE, TIMER_RATE = 1000, 250  # A second, in all.
IN_FLIGHT_MAX = 64
BODY_BYTES = 1024
LONGEST_DELAY_S = 60  # Longer than a segment lasts, so that retention has to carry timers forward.
SUSPEND_MS = 1000
HEARTBEAT_S = 30
NUMBER = struct.Struct(">Q")


def body_of(number: int) -> bytes:
    return NUMBER.pack(number) * (BODY_BYTES // NUMBER.size)


class Ledger:
    """What is still to arrive, what went wrong, and the latest latencies. For any thread."""

    def __init__(self) -> None:
        self.sent: Counter[str] = Counter()
        self.faults: Counter[str] = Counter()
        self.awaited: dict[int, float] = {}  # When each number should arrive at the earliest.
        self._latencies_ms: defaultdict[str, list[float]] = defaultdict(list)
        self._lock = threading.Lock()

    def expect(self, topic: str, due: float) -> int:
        """Numbers a message. Call it before the send, whose reply a delivery can overtake."""
        with self._lock:
            self.sent[topic] += 1
            self.awaited[number := self.sent.total()] = due
        return number

    def acknowledged(self, seconds: float) -> None:
        with self._lock:
            self._latencies_ms["send"].append(seconds * 1000)

    def arrived(self, record: Record, now: float) -> None:
        number = int.from_bytes(record.body[: NUMBER.size])
        with self._lock:
            if record.body != body_of(number):
                self.faults["damaged"] += 1
            elif (due := self.awaited.pop(number, None)) is None:
                self.faults["repeated"] += 1
            elif record.topic == ORDERS:
                self._latencies_ms["delivery"].append((now - due) * 1000)
            elif now < due:
                self.faults["early"] += 1
            else:
                self._latencies_ms["timer"].append((now - due) * 1000)

    def take_latencies(self) -> dict[str, list[float]]:
        with self._lock:
            taken, self._latencies_ms = self._latencies_ms, defaultdict(list)
        return taken


class Load:
    """Each public method is the work of one thread, and raises if the broker refuses a request."""

    def __init__(self, address: str, seconds: float) -> None:
        self.address, self.seconds = address, seconds
        self.ledger = Ledger()
        self.stopped = threading.Event()
        self.start = time.monotonic()

    def produce(self, producer: int) -> None:
        """Times count from when a send was intended, so a stall is charged to all it delays."""
        with Client(self.address) as client:
            for moments in self._pace(MESSAGE_RATE / PRODUCERS, producer / MESSAGE_RATE):
                to_wall = time.time() - time.monotonic()
                frames = [self._frame(client, ORDERS, at + to_wall, {}) for at in moments]
                for at, reply in zip(moments, client.pipeline(frames), strict=True):
                    reply.ok()
                    self.ledger.acknowledged(time.monotonic() - at)

    def schedule(self) -> None:
        delays = random.Random(1)
        with Client(self.address) as client:
            for moments in self._pace(TIMER_RATE, 0):
                frames = []
                for at in moments:
                    longest = min(LONGEST_DELAY_S, self.start + self.seconds - at)
                    due_ms = math.ceil((time.time() + 1 + delays.uniform(0, longest)) * 1000)
                    timer = {"TIMER_DELIVER_MS": str(due_ms)}
                    frames.append(self._frame(client, REMINDERS, due_ms / 1000, timer))
                for reply in client.pipeline(frames):
                    reply.ok()

    def consume(self, topic: str, queue: int) -> None:
        """Each pull commits what the one before it brought."""
        offset, next_heartbeat = 0, 0.0
        membership = [consumer_data(GROUP, {ORDERS: "*", REMINDERS: "*"})]
        with Client(self.address) as client:
            while not self.stopped.is_set():
                if time.monotonic() >= next_heartbeat:
                    client.heartbeat(f"{topic}@{queue}", membership).ok()
                    next_heartbeat = time.monotonic() + HEARTBEAT_S
                reply = client.pull(
                    topic, queue, offset, group=GROUP, suspend_ms=SUSPEND_MS, commitOffset=offset
                )
                now = time.time()
                if reply.code not in (Result.PULL_NOT_FOUND, Result.PULL_RETRY_IMMEDIATELY):
                    for record in reply.ok().records():
                        self.ledger.arrived(record, now)
                offset = int(reply.fields["nextBeginOffset"])

    def _pace(self, rate: float, phase_s: float) -> Iterator[list[float]]:
        """The moments that have come, as they come: several at once if the sender is behind."""
        first, done, count = self.start + phase_s, 0, round(self.seconds * rate)
        while done < count and not self.stopped.is_set():
            time.sleep(max(first + done / rate - time.monotonic(), 0))
            come = max(int((time.monotonic() - first) * rate), done) + 1
            end = min(come, done + IN_FLIGHT_MAX, count)
            yield [first + turn / rate for turn in range(done, end)]
            done = end

    def _frame(self, client: Client, topic: str, due: float, more: dict[str, str]) -> Frame:
        number = self.ledger.expect(topic, due)
        indexed = {"UNIQ_KEY": f"{number:032X}", "KEYS": f"key-{number}", "TAGS": "tag"}
        return client.send_frame(topic, body_of(number), number % QUEUES, indexed | more)
