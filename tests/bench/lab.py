"""One implementation's NameServer and brokers, set up for measuring and shared by the rows."""

import os
import shutil
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from bench import process
from bench.layouts import ALONE, Layout
from bench.load import BenchError, Topic
from harness import SERVERS, Broker, Client, Cluster, wait_until
from harness.apache import Apache
from harness.daemons import START_TIMEOUT_S, Crocket

QUEUES = 8
APACHE_HEAP = "4g"
BOOT_POLL_S = 0.001
QUIET_CORE_SHARE = 0.05
IDLING_CORE_SHARE = 0.2  # Apache 5.5.0 never gets quiet: its timers alone take over 5% of a core.
SETTLE_TIMEOUT_S = 120
GROUP_ROUNDS_MAX = 20
# None removes what the tests override, which leaves each server its own default.
BROKER_SETTINGS = {"mappedFileSizeCommitLog": None, "eventLoops": None}


@dataclass(frozen=True)
class Pace:
    """How long and how large. A round or a run ends at whichever of its bounds comes first."""

    round_seconds: float = 3
    round_messages: int = 150_000
    rounds_max: int = 40
    runs: int = 3
    run_seconds: float = 2.5
    run_messages: int = 600_000
    backlog_messages: int = 300_000
    quiet_seconds: float = 1.1  # Longer than the interval of any background flush.
    restart_sizes_mib: tuple[int, int] = (1024, 10 * 1024)
    kills: int = 5
    kill_messages_max: int = 200_000  # About the distance between two checkpoints.
    pending_timers: int = 5_000_000
    timer_step_messages: int = 100_000
    timer_fill_seconds: float = 75
    timer_rate: int = 10_000
    timer_round_seconds: float = 5
    failovers: int = 9

    @property
    def row_messages_max(self) -> int:
        return self.rounds_max * self.round_messages + self.runs * self.run_messages

    def for_members(self, members: int) -> Self:
        """A group stores each message several times on the one disk, and takes longer to start."""
        if members == 1:
            return self
        return replace(
            self,
            rounds_max=min(self.rounds_max, GROUP_ROUNDS_MAX),
            round_messages=self.round_messages // members,
            run_messages=self.run_messages // members,
        )


QUICK = Pace(0.3, 5000, 1, 2, 0.1, 4000, 2000, 0.1, (4, 16), 1, 1000, 2000, 1000, 30, 1000, 0.2, 1)


def tuned(name: str) -> Crocket:
    """The broker to measure. Apache's gets the JVM's full compilers, unlike in the tests."""
    server = SERVERS[name]
    if not isinstance(server, Apache):
        return server
    server.class_path()  # A download is no part of its start.
    return Apache(server.version, heap=APACHE_HEAP, jvm_flags=[f"-Xms{APACHE_HEAP}"])


def _await_boot(broker: Broker, deadline: float) -> None:
    assert broker.process
    while "boot success" not in broker.stdout() and broker.process.poll() is None:
        if time.monotonic() > deadline:
            raise BenchError(f"the broker did not start:\n{broker.log()}")
        time.sleep(BOOT_POLL_S)


class Lab:
    """The brokers have `core` to themselves. All else inherits this process's affinity.
    `broker` is the master among the `members`; what they use is always added up."""

    def __init__(
        self, name: str, home: Path, core: int, pace: Pace, layout: Layout = ALONE
    ) -> None:
        self.name, self.home, self.core, self.layout = name, home, core, layout
        self._server = Crocket.name if layout.compares_clients else name
        self.pace = pace.for_members(layout.members)
        self.notes: list[str] = []
        self.topics: list[Topic] = []

    def __enter__(self) -> Self:
        self._cluster = Cluster(self.home, SERVERS[self._server])
        try:
            self.namesrv = self._cluster.namesrv()
            self.members = [self._new_member() for _ in range(self.layout.members)]
            self.layout.configure(self.members)
            self.start_broker()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._cluster.__exit__()
        finally:
            shutil.rmtree(self.home, ignore_errors=True)

    def _new_member(self) -> Broker:
        return self._cluster.broker(
            self.namesrv,
            start=False,
            server=tuned(self._server),
            prefix=("taskset", "--cpu-list", str(self.core)),
            **BROKER_SETTINGS,
        )

    def start_broker(self) -> None:
        """All members start before any is awaited, since one may need the others."""
        began = time.monotonic()
        for member in self.members:
            member.spawn()
        for member in self.members:
            _await_boot(member, began + START_TIMEOUT_S)
        self.boot_seconds = time.monotonic() - began
        for member in self.members:
            member.wait_ready()
            process.move_compilers(member.pid, os.sched_getaffinity(0))
        self.find_roles()

    def find_roles(self) -> None:
        def complete_group() -> dict[int, str] | None:
            listed = self.namesrv.members(self.members[0].name)
            return listed if 0 in listed and len(listed) == len(self.members) else None

        listed = wait_until(complete_group, START_TIMEOUT_S, "every member to register")
        by_address = {member.address: member for member in self.members}
        self.broker = by_address[listed.pop(0)]
        self.slaves = {broker_id: by_address[address] for broker_id, address in listed.items()}

    def empty_store(self, **settings: object) -> None:
        """The settings stay for the rows that follow."""
        self.say("starting again with an empty store")
        for member in self.members:
            member.kill()
            shutil.rmtree(member.store)
            member.settings.update(settings)
        self.topics.clear()
        self.start_broker()

    @property
    def stored_messages(self) -> int:
        """In each member's store."""
        return sum(topic.messages for topic in self.topics)

    def say(self, text: str) -> None:
        print(f"{self.name}: {text}", file=sys.stderr, flush=True)

    def new_topic(self, name: str) -> Topic:
        self.topics.append(Topic(self.broker.create_topic(name, QUEUES), self.namesrv.address))
        return self.topics[-1]

    def cpu_seconds(self) -> float:
        return sum(process.cpu_seconds(member.pid) for member in self.members)

    def compiler_seconds(self) -> float:
        return sum(process.compiler_seconds(member.pid) for member in self.members)

    def memory_mib(self) -> float:
        return sum(process.unmapped_resident_mib(member.pid) for member in self.members)

    def settle(self) -> None:
        """Waits until the brokers have done all that the load left behind."""
        wait_until(
            lambda: all(map(self._has_dispatched, self.members)),
            SETTLE_TIMEOUT_S,
            "the queues to hold every message",
        )
        deadline = time.monotonic() + SETTLE_TIMEOUT_S
        previous_share = 1.0
        while time.monotonic() < deadline:
            before = self.cpu_seconds()
            time.sleep(self.pace.quiet_seconds)
            share = (self.cpu_seconds() - before) / self.pace.quiet_seconds / len(self.members)
            if share < QUIET_CORE_SHARE or max(share, previous_share) < IDLING_CORE_SHARE:
                return
            previous_share = share
        raise BenchError(f"the broker was still busy {SETTLE_TIMEOUT_S} s after the load")

    def _has_dispatched(self, member: Broker) -> bool:
        with Client(member.address) as client:
            return all(
                sum(client.max_offset(topic.name, queue) for queue in range(QUEUES))
                >= topic.messages
                for topic in self.topics[-1:]
            )
