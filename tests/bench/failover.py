"""How long a failover group takes no sends after its master is killed. Crocket only."""

import time
from collections.abc import Sequence
from statistics import median

from bench import report
from bench.lab import Lab
from bench.load import BenchError
from harness import Client, Result
from harness.daemons import START_TIMEOUT_S

NAME = "failover-time"
TARGET_MS = 3000
RETRY_S = 0.01
SEND_TIMEOUT_S = 1
MESSAGES_BETWEEN_KILLS = 100


def _try_send(lab: Lab, topic: str, body: bytes) -> int | None:
    """As a producer that asks for the route after each failure. Gives the acknowledged offset."""
    master = lab.namesrv.members(lab.broker.name).get(0)
    if master is None:
        return None
    try:
        with Client(master, timeout=SEND_TIMEOUT_S) as client:
            reply = client.send(topic, body)
    except OSError:
        return None
    return int(reply.fields["queueOffset"]) if reply.code == Result.SUCCESS else None


def _send(lab: Lab, topic: str, acknowledged: dict[int, bytes]) -> None:
    body = b"message %d" % len(acknowledged)
    deadline = time.monotonic() + START_TIMEOUT_S
    while (offset := _try_send(lab, topic, body)) is None:
        if time.monotonic() > deadline:
            raise BenchError("the group took no send")
        time.sleep(RETRY_S)
    if acknowledged.setdefault(offset, body) != body:
        raise BenchError(f"offset {offset} was acknowledged twice")


def measure(lab: Lab) -> list[float]:
    """The milliseconds from each kill to the next SEND_OK."""
    topic = lab.broker.create_topic("failover", 1)
    acknowledged: dict[int, bytes] = {}
    gaps = []
    for _ in range(lab.pace.failovers):
        for _ in range(MESSAGES_BETWEEN_KILLS):
            _send(lab, topic, acknowledged)
        victim, began = lab.broker, time.monotonic()
        victim.kill()
        _send(lab, topic, acknowledged)
        gaps.append((time.monotonic() - began) * 1000)
        lab.say(f"failover {len(gaps)}: {gaps[-1]:,.0f} ms")
        victim.start()
        lab.find_roles()
        lab.settle()
    with Client(lab.broker.address) as client:
        stored = {record.queue_offset: record.body for record in client.pull_all(topic)}
    if not acknowledged.items() <= stored.items():
        raise BenchError("an acknowledged message is not at its offset")
    return gaps


def misses_target(gaps: Sequence[float]) -> bool:
    return median(gaps) >= TARGET_MS


def table(gaps: Sequence[float]) -> str:
    row = [
        "From `kill -9` of the master to the next `SEND_OK`, ms",
        f"{report.number(median(gaps))} ({report.spread(gaps)})",
        f"under {TARGET_MS:,}{', missed' if misses_target(gaps) else ''}",
    ]
    return report.markdown(["", "Crocket", "Target"], [row])
