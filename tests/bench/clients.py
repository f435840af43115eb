"""Rows that run a small program on a client library, and count its CPU or the broker's.

The programs, in programs/, are given a NameServer and a topic. They read commands by the line, and
answer each with a count and a digest:

    send FIRST COUNT    sends the messages with these numbers, and waits until all are stored
    drain RUN COUNT     consumes that many from the start of the topic, as a new group
    follow RUN COUNT    Java only: as drain, but the consumer stays, and COUNT is its total so far

A body is 128 words of 64 bits: the message's number, then multiples of WORD_STEP. A digest adds up
the square of each body's sum.
"""

import select
import subprocess
import time
from collections import Counter
from dataclasses import replace
from itertools import count as integers
from typing import Self

from bench import process
from bench.lab import Lab
from bench.load import BODY_BYTES, DIGEST_MODULUS, QUEUES, TIMEOUT_S, BenchError, Outcome, Topic
from bench.method import Figure, rate_per_cpu_second, repeatedly
from harness import Client, binary
from harness.apache import java_command
from harness.daemons import Crocket
from interop.launch import build_bench_client

WORD_STEP = 0x9E3779B97F4A7C15
SEND_STEP_MESSAGES = 25_000  # The clock is read between steps.
ROUND_SECONDS_MAX = 1.5
ROUNDS_MAX = 20
JVM_FLAGS = ("-Xms1g", "-Xmx1g", "-XX:+UseSerialGC")
STOCK_CLIENT = "apache-5.5.0"
STOCK_STEP_MESSAGES = 5000  # The client is slower with a consumer beside its producer.

_runs = integers()


def digest_of_first(count: int) -> int:
    """That of the messages numbered from 0 to `count` - 1."""
    rest = WORD_STEP * sum(range(BODY_BYTES // 8))
    numbers, squares = count * (count - 1) // 2, count * (count - 1) * (2 * count - 1) // 6
    return (squares + 2 * rest * numbers + count * rest * rest) % DIGEST_MODULUS


def _command(lab: Lab, maker: str) -> list[str]:
    if maker == Crocket.name:
        return [str(binary("../tests/bench_client"))]
    classes = build_bench_client(maker.removeprefix("apache-"))
    # Binary headers cost the Java client less than its default, JSON.
    headers = "ROCKETMQ" if lab.layout.compares_clients else "JSON"
    flags = [*JVM_FLAGS, f"-Drocketmq.serialize.type={headers}"]
    return [*java_command(lab.home, flags), "-cp", classes, "BenchClient"]


class Program:
    """Runs on the load's core, on the client library of `maker`, which is a server's name."""

    def __init__(self, lab: Lab, maker: str, topic: Topic) -> None:
        self.pace = replace(
            lab.pace,
            round_seconds=min(lab.pace.round_seconds, ROUND_SECONDS_MAX),
            rounds_max=min(lab.pace.rounds_max, ROUNDS_MAX),
        )
        self.notes, self._lab, self._topic = lab.notes, lab, topic
        self._process = subprocess.Popen(
            [*_command(lab, maker), topic.namesrv, topic.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._process:
            self._process.kill()

    def say(self, text: str) -> None:
        self._lab.say(text)

    def cpu_seconds(self) -> float:
        return process.cpu_seconds(self._process.pid)

    def compiler_seconds(self) -> float:
        return process.compiler_seconds(self._process.pid)

    def idle_share(self) -> float:
        return 0

    def settle(self) -> None:
        """A command leaves no work behind."""

    def send(
        self, count: int, seconds: float = TIMEOUT_S, step_max: int = SEND_STEP_MESSAGES
    ) -> list[Outcome]:
        deadline, goal = time.monotonic() + seconds, self._topic.messages + count
        steps: list[Outcome] = []
        while self._topic.messages < goal and (not steps or time.monotonic() < deadline):
            step = min(step_max, goal - self._topic.messages)
            steps.append(self._call("send", self._topic.messages, step))
            self._topic.messages += steps[-1].messages
        return steps

    def drain(self, command: str = "drain") -> Outcome:
        """The topic must give exactly what was sent."""
        sent = self._topic.messages
        read = self._call(command, next(_runs), sent)
        if (read.messages, read.digest) != (sent, digest_of_first(sent)):
            raise BenchError(
                f"{self._topic.name} was acknowledged {sent} messages with digest "
                f"{digest_of_first(sent):016x}, but gave back {read.messages} with "
                f"digest {read.digest:016x}"
            )
        return read

    def _call(self, *words: object) -> Outcome:
        assert self._process.stdin
        assert self._process.stdout
        began = time.monotonic()
        print(*words, file=self._process.stdin, flush=True)
        answered = select.select([self._process.stdout], [], [], TIMEOUT_S)[0]
        answer = self._process.stdout.readline().split() if answered else []
        if not answer:
            raise BenchError(f"the client's program did not finish its {words[0]}")
        process.move_compilers(self._process.pid, {self._lab.core})
        return Outcome(int(answer[0]), time.monotonic() - began, int(answer[1]), Counter(), {})


def _check_count(lab: Lab, topic: Topic) -> None:
    """A drain stops at the count that it expects, so it could miss a message stored twice."""
    with Client(lab.broker.address) as client:
        stored = sum(client.max_offset(topic.name, queue) for queue in range(QUEUES))
    if stored != topic.messages:
        raise BenchError(f"{topic.name} was acknowledged {topic.messages} but holds {stored}")


def send_rate(lab: Lab) -> Figure:
    topic = lab.new_topic("client-send")
    with Program(lab, lab.name, topic) as program:
        figure = rate_per_cpu_second(program, program.send)
    lab.settle()
    _check_count(lab, topic)
    with Program(lab, Crocket.name, topic) as reader:
        reader.drain()
    return figure


def consume_rate(lab: Lab) -> Figure:
    topic = lab.new_topic("client-consume")
    with Program(lab, Crocket.name, topic) as writer:
        writer.send(lab.pace.backlog_messages)
    lab.settle()
    _check_count(lab, topic)
    with Program(lab, lab.name, topic) as program:
        return rate_per_cpu_second(program, repeatedly(program.drain))


def stock_client_rate(lab: Lab) -> Figure:
    """The broker's CPU, for messages that Apache's client both sends and consumes."""
    topic = lab.new_topic("stock")
    with Program(lab, STOCK_CLIENT, topic) as program:

        def relay(count: int, seconds: float) -> list[Outcome]:
            steps = program.send(count, seconds, STOCK_STEP_MESSAGES)
            program.drain("follow")
            return steps

        program.drain("follow")
        figure = rate_per_cpu_second(lab, relay, lab.touch_memory)
    _check_count(lab, topic)
    return figure
