"""A broker whose file calls can fail, on a disk that can lose power. See tests/crash/faults.h."""

import errno
import subprocess
from pathlib import Path

from harness.cluster import Cluster
from harness.daemons import START_TIMEOUT_S, Crocket
from harness.paths import binary
from harness.waiting import wait_until

FAILURE_NOTE = "failing file call"
SMALL_FILES = {
    "mappedFileSizeCommitLog": 32 << 10,
    "mappedFileSizeConsumeQueue": 20 * 50,
    "maxHashSlotNum": 100,
    "maxIndexNum": 400,
}


class FaultyBuild(Crocket):
    def command(self, program: str, home: Path) -> list[str]:
        return [str(binary("../tests/faulty_broker"))]


class FaultyBroker:
    """`daemon` is the broker itself. Its files are small, so that a short test rolls them."""

    def __init__(self, cluster: Cluster, **settings: object) -> None:
        self.daemon = cluster.broker(start=False, server=FaultyBuild())
        self.daemon.settings |= SMALL_FILES | settings
        self.daemon.settings["storePathRootDir"] = self.daemon.home / "disk" / "store"
        self._disk_tool("reset")

    def start(self, cause: int = errno.EIO, **plan: object) -> bool:
        """Takes the fields of `struct fault_plan`. False if the broker ended instead of starting;
        `daemon.wait_exit` then tells how."""
        plan |= {"home": self.daemon.home, "cause": cause}
        self.daemon.env = {f"FAULT_{key.upper()}": str(value) for key, value in plan.items()}
        self.daemon.spawn()
        wait_until(lambda: self._has_booted() or self.has_ended(), START_TIMEOUT_S, "a start")
        return self._has_booted()

    def _has_booted(self) -> bool:
        return "boot success" in self.daemon.stdout()

    def has_ended(self) -> bool:
        return self.daemon.process is None or self.daemon.process.poll() is not None

    def failed_calls(self) -> int:
        """Over every start so far."""
        return self.daemon.log().count(FAILURE_NOTE)

    def kill(self) -> None:
        """SIGKILL may come in the middle of a call, so the journal starts again afterwards."""
        self.daemon.kill()
        self._disk_tool("reset")

    def cut_power(self, seed: int) -> None:
        """After the broker has stopped, or has died at `die_at`."""
        assert not self.daemon.process
        self._disk_tool("cut", str(seed))

    def _disk_tool(self, command: str, *arguments: str) -> None:
        tool = binary("../tests/disk_tool")
        subprocess.run([tool, command, self.daemon.home, *arguments], check=True)
