"""The rows on what a broker costs apart from its messages: starting, memory and new topics."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import count

from bench.lab import Lab
from bench.load import BLOCKING, PIPELINED, QUEUES, TIMEOUT_S
from bench.method import Figure, median_of, warm_up, while_cheap
from bench.rates import ensure_warm, verify
from harness import Client, Request, wait_until

QUICK_BOOT_S = 1
MEMORY_POLL_S = 0.02
WARM_UP_TOPICS_MAX = 100


def start_time(lab: Lab) -> Figure:
    return while_cheap(lab.pace, lambda: lab.boot_seconds * 1000, lab.empty_store)


def idle_memory(lab: Lab) -> Figure:
    assert not lab.topics, "this row must come before any load"
    readings = []
    for run in range(lab.pace.runs if lab.boot_seconds < QUICK_BOOT_S else 1):
        if run:
            lab.empty_store()
        lab.settle()
        readings.append(lab.memory_mib())
    return median_of(readings)


def _peak_memory_mib(lab: Lab, load: Callable[[], object]) -> float:
    readings = [lab.memory_mib()]
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(load)
        while not wait([running], MEMORY_POLL_S).done:
            readings.append(lab.memory_mib())
        running.result()
    return max(readings)


def loaded_memory(lab: Lab) -> Figure:
    """Brings its own load, as the store may have been emptied since the last row."""
    ensure_warm(lab)
    topic, pace = lab.new_topic("loaded"), lab.pace

    def load() -> None:
        for shape in (PIPELINED, BLOCKING):
            topic.produce(shape, pace.run_messages, pace.run_seconds)
        verify(lab, topic)

    return median_of([_peak_memory_mib(lab, load) for _ in range(pace.runs)])


def _create_topics(lab: Lab, names: Sequence[str], queues: int = QUEUES) -> float:
    """The milliseconds until the NameServer has them all, as a broker may answer sooner."""
    began = time.monotonic()
    with Client(lab.broker.address, timeout=TIMEOUT_S) as client:
        for name in names:
            client.create_topic(name, queues)
    with Client(lab.namesrv.address, timeout=TIMEOUT_S) as client:

        def missing() -> set[str]:
            listing = client.call(Request.GET_ALL_TOPIC_LIST_FROM_NAMESERVER).ok().json()
            return set(names).difference(listing["topicList"])

        wait_until(lambda: not missing(), TIMEOUT_S, "the NameServer to list the new topics")
    return (time.monotonic() - began) * 1000


def _delete_topics(lab: Lab, names: Sequence[str]) -> None:
    for address, code in (
        (lab.broker.address, Request.DELETE_TOPIC_IN_BROKER),
        (lab.namesrv.address, Request.DELETE_TOPIC_IN_NAMESRV),
    ):
        with Client(address, timeout=TIMEOUT_S) as client:
            for name in names:
                client.call(code, {"topic": name}).ok()


def topic_creation(lab: Lab) -> Figure:
    """A topic costs Apache more the more there are, so each run starts without the last one's."""
    runs = count()
    names = [f"rehearsal-{i}" for i in range(min(lab.pace.created_topics, WARM_UP_TOPICS_MAX))]
    # A change runs the same code as a creation, and needs no deletion between the rounds.
    warm_up(lab, lambda: _create_topics(lab, names, 1 + next(runs) % 2), per_cpu_second=False)
    _delete_topics(lab, names)

    def create() -> float:
        run = next(runs)
        names[:] = (f"created-{run}-{i}" for i in range(lab.pace.created_topics))
        return _create_topics(lab, names)

    return while_cheap(lab.pace, create, lambda: _delete_topics(lab, names))
