"""Tests wait on a condition with a deadline, never for a fixed time."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
FIRST_PAUSE_S = 0.002
LONGEST_PAUSE_S = 0.1


def wait_until(
    condition: Callable[[], T | None], timeout: float = 15, what: str = "the condition"
) -> T:
    """Polls until `condition` returns something true, and returns that."""
    deadline = time.monotonic() + timeout
    pause = FIRST_PAUSE_S
    while not (result := condition()):
        if time.monotonic() >= deadline:
            raise TimeoutError(f"waited {timeout} s for {what}; the last result was {result!r}")
        time.sleep(pause)
        pause = min(pause * 2, LONGEST_PAUSE_S)
    return result
