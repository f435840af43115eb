"""Talks to a driver: a small program, under drivers/, that wraps one stock client.

Each line to a driver is a JSON object with a `command` ("area.verb") and its arguments, and is
answered by `{"result": ...}` or `{"error": text}`. At any time a driver may also write
`{"name": actor, "event": {...}}`, as a consumer does for each message that it is given.
"""

import json
import os
import queue
import subprocess
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from harness.daemons import SANITIZER_REPORT

COMMAND_TIMEOUT_S = 120
LOG_TAIL_CHARACTERS = 4000


class ClientError(Exception):
    """The stock client reported a failure."""


class Driver:
    def __init__(self, command: Sequence[str], home: Path) -> None:
        self.events: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
        self._answers: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self.home = home
        self._log_path = home / "stderr"
        with self._log_path.open("wb") as log:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=home,
                env={**os.environ, "HOME": str(home), "ROCKETMQ_GO_LOG_LEVEL": "warn"},
            )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    @property
    def pid(self) -> int:
        return self._process.pid

    def log(self) -> str:
        """What it has written to standard error."""
        return self._log_path.read_text(errors="replace")

    def kill(self) -> None:
        """Ends the process with no farewell to any broker."""
        self._process.kill()
        self._reader.join()
        with self._process:  # Closes the pipes and reaps the process.
            pass

    def call(self, command: str, **arguments: object) -> Any:
        assert self._process.stdin
        self._process.stdin.write(json.dumps({"command": command, **arguments}).encode() + b"\n")
        self._process.stdin.flush()
        try:
            answer = self._answers.get(timeout=COMMAND_TIMEOUT_S)
        except queue.Empty:
            answer = None
        if answer is None:
            self.kill()  # A late answer would be taken for the next command's.
            log = self.log()[-LOG_TAIL_CHARACTERS:]
            raise RuntimeError(f"the driver did not answer {command}:\n{log}")
        if "error" in answer:
            raise ClientError(answer["error"])
        return answer.get("result")

    def _read(self) -> None:
        assert self._process.stdout
        for line in self._process.stdout:
            if not line.endswith(b"\n"):
                break
            item = json.loads(line)
            if "event" in item:
                self.events[item["name"]].append(item["event"])
            else:
                self._answers.put(item)
        self._answers.put(None)


class CheckedDriver(Driver):
    """Unless a test kills it, it must close all it has and exit 0. No sanitizer may object."""

    _killed = False

    def kill(self) -> None:
        self._killed = True
        super().kill()

    def __exit__(self, *_: object) -> None:
        status = 0 if self._killed else self._finish()
        assert not SANITIZER_REPORT.search(self.log()), self.log()
        assert status == 0, f"the driver's exit status is {status}:\n{self.log()}"

    def _finish(self) -> int:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(COMMAND_TIMEOUT_S)
        self.kill()
        return self._process.returncode
