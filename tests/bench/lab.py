"""One implementation's NameServer and brokers, set up for measuring and shared by the rows."""

import os
import shutil
import sys
import time
from pathlib import Path
from typing import Self

from bench import page_cache, process
from bench.layouts import ALONE, Layout
from bench.load import BODY_BYTES, QUEUES, BenchError, Topic
from bench.pace import Pace
from harness import SERVERS, Broker, Client, Cluster, Request, wait_until
from harness.apache import Apache
from harness.daemons import START_TIMEOUT_S, Crocket

APACHE_HEAP = "4g"
APACHE_NAMESRV_HEAP = "512m"
BOOT_POLL_S = 0.001
QUIET_CORE_SHARE = 0.05
IDLING_CORE_SHARE = 0.2  # Apache 5.5.0 never gets quiet: its timers alone take over 5% of a core.
MANY_QUEUES_IDLING_CORE_SHARE = 0.5  # Apache's timers also visit every queue.
SETTLE_TIMEOUT_S = 120
RECORD_OVERHEAD_BYTES = 376  # Around a body, with its queue entry and index entries, rounded up.
# None removes what the tests override, which leaves each server its own default.
BROKER_SETTINGS = {"mappedFileSizeCommitLog": None, "eventLoops": None}


def tuned(name: str, heap: str = APACHE_HEAP) -> Crocket:
    """The daemon to measure. Apache's gets the JVM's full compilers, unlike in the tests."""
    server = SERVERS[name]
    if not isinstance(server, Apache):
        return server
    server.class_path()  # A download is no part of its start.
    return Apache(server.version, heap=heap, jvm_flags=[f"-Xms{heap}"])


def _await_boot(broker: Broker, deadline: float) -> None:
    assert broker.process
    while "boot success" not in broker.stdout() and broker.process.poll() is None:
        if time.monotonic() > deadline:
            raise BenchError(f"the broker did not start:\n{broker.log()}")
        time.sleep(BOOT_POLL_S)


class Lab:
    """The brokers have `core` to themselves. All else inherits this process's affinity.
    If the layout is not pinned, all of them share both. `broker` is the master among the
    `members`; what they use is always added up."""

    def __init__(
        self, name: str, home: Path, core: int, pace: Pace, layout: Layout = ALONE
    ) -> None:
        self.name, self.home, self.core, self.layout = name, home, core, layout
        self._server = Crocket.name if layout.compares_clients else name
        self.pace = pace.for_members(layout.members)
        self.notes: list[str] = []
        self.topics: list[Topic] = []
        self.is_warm = False  # Whether this start of the brokers has had a warm-up of sends.
        self._load_cores = os.sched_getaffinity(0)
        cores = {core} if layout.pinned else {core, *self._load_cores}
        self.placement = ("taskset", "--cpu-list", ",".join(map(str, cores)))
        self._born = time.monotonic()

    def __enter__(self) -> Self:
        self._cluster = Cluster(self.home, SERVERS[self._server])
        try:
            if not self.layout.pinned:
                os.sched_setaffinity(0, {self.core, *self._load_cores})
            self.namesrv = self._cluster.namesrv(server=tuned(self._server, APACHE_NAMESRV_HEAP))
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
            os.sched_setaffinity(0, self._load_cores)
            shutil.rmtree(self.home, ignore_errors=True)

    def _new_member(self) -> Broker:
        return self._cluster.broker(
            self.namesrv,
            start=False,
            server=tuned(self._server),
            prefix=self.placement,
            **BROKER_SETTINGS,
        )

    def start_broker(self) -> None:
        """All members start before any is awaited, since one may need the others."""
        self.is_warm = False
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
    def stored_bytes(self) -> int:
        """In each member's store."""
        return sum(t.messages * (t.body_bytes + RECORD_OVERHEAD_BYTES) for t in self.topics)

    def say(self, text: str) -> None:
        print(
            f"{self.name}, {time.monotonic() - self._born:.0f} s: {text}",
            file=sys.stderr,
            flush=True,
        )

    def new_topic(self, name: str, queues: int = QUEUES, body_bytes: int = BODY_BYTES) -> Topic:
        self.broker.create_topic(name, queues)
        self.topics.append(Topic(name, self.namesrv.address, queues, body_bytes))
        return self.topics[-1]

    def touch_memory(self, messages: int) -> None:
        """As much as the newest topic needs for so many more, and a quarter to spare."""
        size = messages * (self.topics[-1].body_bytes + RECORD_OVERHEAD_BYTES) * len(self.members)
        page_cache.touch_free_memory(size + size // 4)

    def cpu_seconds(self) -> float:
        return sum(process.cpu_seconds(member.pid) for member in self.members)

    def compiler_seconds(self) -> float:
        return sum(process.compiler_seconds(member.pid) for member in self.members)

    def memory_mib(self) -> float:
        return sum(process.unmapped_resident_mib(member.pid) for member in self.members)

    def await_dispatch(self) -> None:
        wait_until(
            lambda: all(map(self._has_dispatched, self.members)),
            SETTLE_TIMEOUT_S,
            "the queues to hold every message",
        )

    def idle_share(self) -> float:
        """How much of a core the brokers use in the next spell without load."""
        before = self.cpu_seconds()
        time.sleep(self.pace.quiet_seconds)
        return (self.cpu_seconds() - before) / self.pace.quiet_seconds

    def settle(self) -> None:
        """Waits until the brokers have done all that the load left behind."""
        self.await_dispatch()
        deadline = time.monotonic() + SETTLE_TIMEOUT_S
        visits_queues = self._server != Crocket.name and self._has_many_queues()
        idling = MANY_QUEUES_IDLING_CORE_SHARE if visits_queues else IDLING_CORE_SHARE
        previous_share = 1.0
        while time.monotonic() < deadline:
            share = self.idle_share() / len(self.members)
            if share < QUIET_CORE_SHARE or max(share, previous_share) < idling:
                return
            previous_share = share
        raise BenchError(f"the broker was still busy {SETTLE_TIMEOUT_S} s after the load")

    def _has_many_queues(self) -> bool:
        return any(topic.queues > QUEUES for topic in self.topics)

    def _has_dispatched(self, member: Broker) -> bool:
        with Client(member.address, timeout=SETTLE_TIMEOUT_S) as client:
            if self._has_many_queues():
                # Asking after each of thousands of queues would be charged to the run.
                status = client.call(Request.GET_BROKER_RUNTIME_INFO).ok().json()["table"]
                return int(status["dispatchBehindBytes"]) <= 0
            return all(
                sum(client.max_offset(topic.name, queue) for queue in range(QUEUES))
                >= topic.messages
                for topic in self.topics[-1:]
            )
