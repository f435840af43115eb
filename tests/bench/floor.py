"""The server that only acknowledges, which shows the limit that the network stack sets."""

import subprocess
from typing import Self

from bench import process
from bench.lab import Lab
from bench.load import BODY_BYTES, BenchError, Topic
from harness import binary

NAME = "acknowledge-only"


class Floor:
    """Runs where the lab's broker does, and stands in for the lab in the rows that only send."""

    def __init__(self, lab: Lab) -> None:
        self.pace, self._lab = lab.pace, lab
        self.notes: list[str] = []
        self.topics: list[Topic] = []
        self.is_warm = True

    def __enter__(self) -> Self:
        command = [*self._lab.placement, str(binary("../tests/bench_ack"))]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        assert self._process.stdout
        self._address = self._process.stdout.readline().strip()
        if not self._address:
            self.__exit__()
            raise BenchError("the acknowledge-only server did not start")
        return self

    def __exit__(self, *_: object) -> None:
        with self._process:
            self._process.kill()

    def new_topic(self, name: str, body_bytes: int = BODY_BYTES) -> Topic:
        return Topic(name, self._address, body_bytes=body_bytes)

    def say(self, text: str) -> None:
        self._lab.say(f"{NAME}: {text}")

    def cpu_seconds(self) -> float:
        return process.cpu_seconds(self._process.pid)

    def compiler_seconds(self) -> float:
        return 0

    def touch_memory(self, _messages: int) -> None:
        """It stores nothing."""

    def idle_share(self) -> float:
        return 0

    def settle(self) -> None:
        """It leaves no work behind."""
