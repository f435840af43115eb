"""What Linux says that a process has used."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

CPUCLOCK_SCHED = 2
USER_AND_SYSTEM_TICKS = slice(11, 13)  # Among the fields that follow the name in a stat file.


def cpu_seconds(pid: int) -> float:
    """User and system time of all its threads, living or ended."""
    # The id that clock_getcpuclockid(3) gives. /proc counts only hundredths of a second.
    return time.clock_gettime(~pid << 3 | CPUCLOCK_SCHED)


def _compiler_threads(pid: int) -> dict[int, list[str]]:
    """The fields of each of a JVM's compiler threads, by its id; none for any other program."""
    threads = {}
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):  # It has just ended.
            name, _, fields = (thread / "stat").read_text().rpartition(")")
            if "CompilerThre" in name:
                threads[int(thread.name)] = fields.split()
    return threads


def compiler_seconds(pid: int) -> float:
    """The part of its CPU time that a JVM's compilers have used."""
    threads = _compiler_threads(pid).values()
    ticks = sum(int(tick) for fields in threads for tick in fields[USER_AND_SYSTEM_TICKS])
    return ticks / os.sysconf("SC_CLK_TCK")


def move_compilers(pid: int, cores: set[int]) -> None:
    """A JVM's compilers finish sooner away from the core that its own work keeps busy."""
    for thread in _compiler_threads(pid):
        os.sched_setaffinity(thread, cores)


def unmapped_resident_mib(pid: int) -> float:
    """Resident memory apart from mapped files, which are the kernel's page cache."""
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(map(int, re.findall(r"^Rss(?:Anon|Shmem):\s*(\d+) kB", status, re.M))) / 1024
