"""One failover group under the stock Java client's traffic: fail it, heal it, and judge it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from harness import Broker, Client, FailoverGroup, Request, Result, wait_until
from harness.failover import ELECTION_TIMEOUT_S, log_end
from harness.replicas import log_bytes
from interop.actors import Library
from interop.history import History, Read, Send

QUEUES = 3
REFRESH_MS = 200
PUSH_REFRESH_MS = 1000
SEND_PERIOD_MS = 100  # For one message to each queue.
PROGRESS_SENDS = 2 * QUEUES
VIOLATIONS_SHOWN = 20
# Segments are small, so that cuts and seeds cross them.
SETTINGS = {"slaveReadEnable": True, "mappedFileSizeCommitLog": 64 << 10, "eventLoops": 2}


class Trial:
    """Only the constructor and `judge` use the driver, which takes one thread at a time."""

    def __init__(self, group: FailoverGroup, clients: Library) -> None:
        self.group = group
        self.topic = group.create_topic(f"orders-{group.name}", QUEUES)
        self.failovers = 0
        self._push = clients.push(self.topic, refresh_ms=PUSH_REFRESH_MS)
        self._traffic = clients.start(
            "history", topic=self.topic, refresh_ms=REFRESH_MS, period_ms=SEND_PERIOD_MS
        )
        self._sampled: list[Read] = []
        self._sampled_to: dict[tuple[Broker, int], int] = {}

    def suffer(self, fault: Callable[["Trial", Broker], None]) -> None:
        """Applies a fault to a healthy group's master, and then undoes all that it did."""
        self.wait_for_sends()
        fault(self, self.group.wait_caught_up())
        self._sample_members()
        self.group.network.mend()
        for member in self.group.members:
            if member.paused:
                member.resume()
        self.group.start().wait_caught_up()

    def wait_for_successor(self, old: Broker) -> None:
        """Counts a failover, once another member is the master and acknowledges sends."""
        self.group.master(other_than=old)
        self.wait_for_sends()
        self.failovers += 1

    def wait_for_sends(self) -> None:
        """Waits for SEND_OK to sends that have not begun yet."""
        events = self._traffic.events
        first = len(events)
        now = max((event.get("ended", 0) for event in events[-100:]), default=0)

        def acknowledged() -> int:
            return sum(e.get("status") == "SEND_OK" and e["begun"] > now for e in events[first:])

        what = f"{self.group.name} to acknowledge sends"
        wait_until(lambda: acknowledged() >= PROGRESS_SENDS, ELECTION_TIMEOUT_S, what)

    def _sample_members(self) -> None:
        """Reads at followers and deposed masters, where the stock client seldom goes."""
        for member in self.group.running():
            with suppress(OSError), Client(member.address) as client:
                for queue in range(QUEUES):
                    self._sample(client, member, queue)

    def _sample(self, client: Client, member: Broker, queue: int) -> None:
        offset = self._sampled_to.get((member, queue), 0)
        while (reply := client.pull(self.topic, queue, offset)).code == Result.SUCCESS:
            self._sampled += (Read(r.body.decode(), queue, r.queue_offset) for r in reply.records())
            offset = self._sampled_to[member, queue] = int(reply.fields["nextBeginOffset"])

    def judge(self) -> History:
        """Ends the traffic, and fails unless the history is sound and the members are alike."""
        self.wait_for_sends()
        self._traffic.stop()
        master = self.group.wait_caught_up()
        history = self._history(master)
        violations = history.violations()
        assert not violations, "\n".join([self.group.name, *violations[:VIOLATIONS_SHOWN]])
        self._push.wait_for(send.body for send in history.acknowledged())
        self._push.stop()
        history = self._history(master)
        assert not history.violations(), history.violations()[:VIOLATIONS_SHOWN]
        self._assert_alike()
        return history

    def _history(self, master: Broker) -> History:
        def of(kind: str) -> list[dict[str, Any]]:
            return [event for event in self._traffic.events if event["kind"] == kind]

        def as_read(event: dict[str, Any]) -> Read:
            return Read(*(event[field] for field in Read._fields))

        pushed = [as_read(event) for event in list(self._push.events)]
        return History(
            sends=[Send(*(event[field] for field in Send._fields)) for event in of("send")],
            stream=[as_read(event) for event in of("read")],
            other_reads=pushed + self._sampled,
            moves=of("moved"),
            final=self._queues(master),
        )

    def _queues(self, member: Broker) -> dict[int, list[str]]:
        with Client(member.address) as client:
            queues = {queue: client.pull_all(self.topic, queue) for queue in range(QUEUES)}
        for records in queues.values():
            assert [record.queue_offset for record in records] == list(range(len(records)))
        return {queue: [r.body.decode() for r in records] for queue, records in queues.items()}

    def _assert_alike(self) -> None:
        end = log_end(self.group.master())
        master = self.group.wait_caught_up()
        log, queues = log_bytes(master, end), self._queues(master)
        for member in self.group.followers():
            same = log_bytes(member, end) == log
            assert same, f"the logs of {master.home} and {member.home} differ before {end}"
            assert _epochs(member) == _epochs(master), f"the epochs of {member.home} differ"
            self._wait_for_queues(member, queues)

    def _wait_for_queues(self, member: Broker, queues: dict[int, list[str]]) -> None:
        what = f"{member.home} to serve the master's queues"
        wait_until(lambda: self._queues(member) == queues, what=what)


def _epochs(member: Broker) -> Any:
    with Client(member.address) as client:
        return client.call(Request.GET_BROKER_EPOCH_CACHE).ok().json()["epochList"]
