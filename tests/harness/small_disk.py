"""A file system that is small enough for a test to fill."""

import errno
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest


class SmallDisk:
    """A tmpfs at `path` for commands run under `prefix`; the test sees it at `outside`."""

    def __init__(self, path: Path, holder: int) -> None:
        self.path = path
        self.outside = Path(f"/proc/{holder}/root{path}")
        self.prefix = ["nsenter", f"--target={holder}", "-U", "-m", "--preserve-credentials"]

    def fill(self) -> None:
        with (self.outside / "ballast").open("ab", buffering=0) as ballast:
            try:
                while True:
                    ballast.write(bytes(4096))
            except OSError as error:
                assert error.errno == errno.ENOSPC

    def free(self) -> None:
        (self.outside / "ballast").unlink()


@contextmanager
def small_disk(path: Path) -> Iterator[SmallDisk]:
    """Mounts 8 MiB at a new directory, or skips the test where that is not allowed."""
    path.mkdir()
    script = 'mount -t tmpfs -o size=8m tmpfs "$0" && echo mounted && exec cat'
    with subprocess.Popen(
        ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as holder:
        assert holder.stdout
        if (said := holder.stdout.readline().strip()) != "mounted":
            pytest.skip(f"cannot mount a file system: {said}")
        yield SmallDisk(path, holder.pid)
