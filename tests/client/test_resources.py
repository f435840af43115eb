"""What the library takes from the process that it lives in, and gives back."""

import re
import signal
from pathlib import Path

import pytest

from harness import wait_until


def entries(driver, folder):
    return list(Path(f"/proc/{driver.pid}/{folder}").iterdir())


def use_every_kind(lib, topic):
    producer = lib.producer()
    producer.send(topic, ["m"], mode="async")
    return [
        producer,
        lib.push(topic),
        lib.start("pull", topic=topic),
        lib.start("pop", topic=topic),
    ]


@pytest.mark.threaded
def test_closed_handles_leave_no_descriptor_and_no_thread(lib, driver, topic):
    def cycle():
        for actor in use_every_kind(lib, topic):
            actor.stop()

    def counts():
        return len(entries(driver, "fd")), len(entries(driver, "task"))

    cycle()  # libuv keeps a pipe, and a sanitizer a thread, from their first use on.
    before = counts()
    for _ in range(3):
        cycle()
    wait_until(lambda: all(now <= then for now, then in zip(counts(), before, strict=True)))


def test_the_librarys_threads_leave_signals_to_the_program(lib, driver, topic):
    use_every_kind(lib, topic)
    blocked = {}
    for task in entries(driver, "task"):
        mask = int(re.search(r"SigBlk:\s+(\w+)", (task / "status").read_text())[1], 16)
        blocked[int(task.name)] = bool(mask >> (signal.SIGTERM - 1) & 1)
    assert not blocked.pop(driver.pid)
    assert set(blocked.values()) == {True}
