"""Runs mqbench against one topic, and remembers what that topic must hold."""

import json
import signal
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from harness import binary

QUEUES = 8
BODY_BYTES = 1024
TIMER_BODY_BYTES = 32
TIMEOUT_S = 60  # A cold JVM on one core can stall for seconds.
DIGEST_MODULUS = 1 << 64
GROUP = "mqbench"
FOLLOWING_GROUP = "followers"
CONSUMERS = 4
UNTIL_STOPPED = ("--seconds", 3600)
MARKED_FILTER = "marked = 1"


class BenchError(Exception):
    """A measurement that cannot be trusted, or made."""


@dataclass(frozen=True)
class Shape:
    connections: int
    in_flight: int


PIPELINED = Shape(connections=4, in_flight=64)
BLOCKING = Shape(connections=64, in_flight=1)
ONE_BLOCKING = Shape(connections=1, in_flight=1)


@dataclass(frozen=True)
class Outcome:
    messages: int
    seconds: float
    digest: int
    failures: Counter[str]
    latency_ms: dict[str, float]
    marked: tuple[int, int] = (0, 0)  # The count and the digest.


@dataclass
class Topic:
    name: str
    namesrv: str
    queues: int = QUEUES
    body_bytes: int = BODY_BYTES
    messages: int = 0
    digest: int = 0
    refusals: Counter[str] = field(default_factory=Counter)

    def produce(
        self, shape: Shape, count: int, seconds: float | None = None, marked_percent: int = 0
    ) -> Outcome:
        """Sends until either bound. Only acknowledged messages count."""
        flags = {"--count": count, "--seconds": seconds, "--mark": marked_percent}
        words = (word for flag in flags.items() if flag[1] for word in flag)
        return self._add(self._send(shape, *words))

    def produce_at_rate(self, rate: int, count: int) -> Outcome:
        return self._add(self._send(PIPELINED, "--rate", rate, "--count", count))

    def produce_during(self, rate: int, action: Callable[[], object]) -> Outcome:
        """`action` must wait for the first message to be stored before it does its work."""
        with self._started(*self._produce_words(PIPELINED), "--rate", rate, *UNTIL_STOPPED) as load:
            action()
            load.send_signal(signal.SIGINT)
            return self._add(_outcome_of(load))

    def deliver(self, rate: int, count: int, await_consumers: Callable[[int], object]) -> Outcome:
        """Sends to waiting consumers, which must get exactly what was acknowledged, and returns
        what they saw. `await_consumers` is given the id of their process."""
        flags = ("--count", count, "--connections", CONSUMERS, "-g", FOLLOWING_GROUP)
        with self._started("consume", "--follow", *flags) as consumers:
            await_consumers(consumers.pid)
            sent = self.produce_at_rate(rate, count)
            read = _outcome_of(consumers)
        if read.failures or (read.messages, read.digest) != (count, sent.digest):
            failures = dict(sent.failures + read.failures)
            raise BenchError(f"{read.messages} of {count} arrived; the failures: {failures}")
        return read

    def _add(self, outcome: Outcome) -> Outcome:
        if not outcome.messages or "CONNECTION" in outcome.failures:
            raise BenchError(f"sends to {self.name} failed: {dict(outcome.failures)}")
        self.messages += outcome.messages
        self.digest = (self.digest + outcome.digest) % DIGEST_MODULUS
        self.refusals += outcome.failures
        return outcome

    def produce_until_cut_off(self, shape: Shape) -> Outcome:
        """Sends until the broker is killed, which leaves the topic's exact content unknown."""
        outcome = self._send(shape, "--seconds", TIMEOUT_S)
        if "CONNECTION" not in outcome.failures:
            raise BenchError(f"the load on {self.name} ended before the broker did")
        return outcome

    def schedule(self, shape: Shape, count: int, delay_s: float, *flags: object) -> Outcome:
        """Sends timers, which are no part of what the topic must hold."""
        sent = self._send(
            shape, "--count", count, "--delay", delay_s, *flags, size=TIMER_BODY_BYTES
        )
        if not sent.messages or "CONNECTION" in sent.failures:
            raise BenchError(f"timers for {self.name} failed: {dict(sent.failures)}")
        return sent

    def await_timers(self, count: int) -> Outcome:
        return self._mqbench("consume", "--timers", "--count", count)

    def read_back_at_least(self, sent: Outcome) -> None:
        """Sends that were cut off may have been stored too."""
        read = self._mqbench("consume")
        if read.failures or read.messages < sent.messages:
            raise BenchError(
                f"{self.name} was acknowledged {sent.messages} messages, but gave back "
                f"{read.messages} and the failures {dict(read.failures)}"
            )

    def read_back(self, broker_id: int = 0, prefix: Sequence[str] = ()) -> Outcome:
        """Drains the topic, which must hold exactly what was acknowledged, and where."""
        flags = ("--broker-id", broker_id) if broker_id else ()
        read = self._mqbench("consume", *flags, prefix=prefix)
        if read.failures or (read.messages, read.digest) != (self.messages, self.digest):
            raise BenchError(
                f"{self.name} was acknowledged {self.messages} messages with digest "
                f"{self.digest:016x}, but broker {broker_id} gave back {read.messages} with "
                f"digest {read.digest:016x} and the failures {dict(read.failures)}"
            )
        return read

    def read_marked(self, sent: Outcome) -> Outcome:
        """Drains the topic through a filter, which must give exactly the marked ones of `sent`."""
        read = self._mqbench("consume", "--sql", MARKED_FILTER)
        if read.failures or (read.messages, read.digest) != sent.marked:
            raise BenchError(
                f"{self.name} holds {sent.marked[0]} matches with digest {sent.marked[1]:016x}, "
                f"but gave back {read.messages} with digest {read.digest:016x} and the failures "
                f"{dict(read.failures)}"
            )
        return read

    def _produce_words(self, shape: Shape, size: int | None = None) -> tuple[object, ...]:
        flags = ("--connections", shape.connections, "--in-flight", shape.in_flight)
        return ("produce", *flags, "--size", size or self.body_bytes)

    def _send(self, shape: Shape, *bounds: object, size: int | None = None) -> Outcome:
        return self._mqbench(*self._produce_words(shape, size), *bounds)

    def _mqbench(self, *args: object, prefix: Sequence[str] = ()) -> Outcome:
        with self._started(*args, prefix=prefix) as load:
            return _outcome_of(load)

    @contextmanager
    def _started(
        self, *args: object, prefix: Sequence[str] = ()
    ) -> Iterator[subprocess.Popen[str]]:
        target = ("-n", self.namesrv, "-t", self.name, "-g", GROUP)
        words = (*prefix, binary("mqbench"), *target, "--timeout", TIMEOUT_S, "--json", *args)
        with subprocess.Popen(
            [str(word) for word in words], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as load:
            try:
                yield load
            finally:
                load.kill()


def _outcome_of(load: subprocess.Popen[str]) -> Outcome:
    output, errors = load.communicate()
    if not output:
        raise BenchError(f"mqbench exited {load.returncode}: {errors.strip()}")
    report = json.loads(output)
    failures = Counter({cause: entry["count"] for cause, entry in report["failures"].items()})
    digest = int(report["digest"], 16)
    part = report.get("marked")
    marked = (part["messages"], int(part["digest"], 16)) if part else (0, 0)
    return Outcome(
        report["messages"], report["seconds"], digest, failures, report["latency_ms"], marked
    )
