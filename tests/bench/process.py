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


def compiler_seconds(pid: int) -> float:
    """The part of that which a JVM's compiler threads have used; 0 for any other program."""
    ticks = 0
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):  # It has just ended.
            name, _, fields = (thread / "stat").read_text().rpartition(")")
            if "CompilerThre" in name:
                ticks += sum(map(int, fields.split()[USER_AND_SYSTEM_TICKS]))
    return ticks / os.sysconf("SC_CLK_TCK")


def unmapped_resident_mib(pid: int) -> float:
    """Resident memory apart from mapped files, which are the kernel's page cache."""
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(map(int, re.findall(r"^Rss(?:Anon|Shmem):\s*(\d+) kB", status, re.M))) / 1024
