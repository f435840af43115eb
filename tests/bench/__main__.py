"""Measures Apache RocketMQ and Crocket in turn under the same load, and prints a Markdown table.

Progress goes to standard error. Exits with 1 if a measurement failed or a target was missed.
"""

import argparse
import os
import re
import shutil
import signal
import sys
import tempfile
from itertools import product
from pathlib import Path

from bench import failover, report, restart, timers
from bench.lab import QUICK, Lab, Pace
from bench.layouts import ALONE, FAILOVER_TRIO, Layout
from bench.load import BenchError
from bench.rows import ROWS, Row
from harness import SERVERS
from harness.daemons import Crocket
from harness.paths import cache_dir

GIB = 1 << 30
STORE_BYTES_MAX = 20 * GIB
STORE_RESERVED_BYTES = 3 * GIB  # Segments and index files that are allocated ahead of their use.
STORED_MESSAGE_BYTES = 1400  # A record, its queue entry and its index entries, rounded up.
STORE_MESSAGES_MAX = (STORE_BYTES_MAX - STORE_RESERVED_BYTES) // STORED_MESSAGE_BYTES
# The harness reports a daemon's failure by assertion, and a wait's or a socket's as an OSError.
FAILURES = (BenchError, AssertionError, OSError)

Results = dict[Row, dict[str, float]]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tools/bench", description=__doc__)
    rows = [*(row.name for row in ROWS), restart.NAME, failover.NAME, timers.NAME]
    for flag, names in (("--rows", rows), ("--servers", list(SERVERS))):
        choices = f"any of {', '.join(names)} (default: all)"
        parser.add_argument(
            flag, nargs="+", choices=names, default=names, metavar="NAME", help=choices
        )
    parser.add_argument(
        "--dir", type=Path, help="where the stores go while it runs (default: ~/.cache/crocket)"
    )
    parser.add_argument(
        "--quick", action="store_true", help="only check that it works; the figures mean nothing"
    )
    return parser.parse_args()


def claim_cores(quick: bool) -> int:
    """Moves this process, and so the load, to one core. Returns another for the broker."""
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2 and not quick:
        sys.exit("tools/bench: two cores are needed, one for the broker and one for the load")
    os.sched_setaffinity(0, {cores[0]})
    return cores[-1]


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / GIB
    processor = model[1] if model else os.uname().machine
    kernel = ".".join(os.uname().release.split(".")[:2])
    return f"{processor}, {os.cpu_count()} cores, {memory:.0f} GiB of memory, Linux {kernel}."


def measure_rows(lab: Lab, results: Results) -> list[str]:
    """Adds this lab's figures to `results`, and returns what a reader of them must be told."""
    notes = []
    for row, values in results.items():
        growth = lab.pace.row_messages_max if row.fills_store else lab.pace.backlog_messages
        if lab.topics and (lab.stored_messages + growth) * len(lab.members) > STORE_MESSAGES_MAX:
            lab.empty_store()
        try:
            figure = row.measure(lab)
        except FAILURES as failure:
            lab.notes.append(f"failed: {failure}")
            lab.say(f"{row.title}: failed: {failure}")
        else:
            values[lab.name] = figure.value
            if figure.runs:
                lab.notes.append(f"the runs gave {report.spread(figure.runs)}")
            lab.say(f"{row.title}: {report.number(figure.value)}")
        notes += [f"{lab.name}, {row.name}: {note}" for note in lab.notes]
        lab.notes.clear()
    return notes


def main() -> int:
    arguments = parse_arguments()
    directory = arguments.dir or cache_dir()
    if not directory.is_dir():
        sys.exit(f"tools/bench: {directory} is not a directory")
    if not arguments.quick and shutil.disk_usage(directory).free < STORE_BYTES_MAX:
        sys.exit(f"tools/bench: {directory} has less than 20 GiB free; choose another with --dir")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that stores are removed.
    core = claim_cores(arguments.quick)
    servers = list(dict.fromkeys(arguments.servers))
    results: Results = {row: {} for row in ROWS if row.name in arguments.rows}
    notes = ["With --quick, these figures mean nothing."] if arguments.quick else []
    failed = False

    def new_lab(server: str, layout: Layout = ALONE) -> Lab:
        home = Path(tempfile.mkdtemp(prefix="bench-", dir=directory)).resolve()
        return Lab(server, home, core, QUICK if arguments.quick else Pace(), layout)

    for layout, server in product(dict.fromkeys(row.layout for row in results), servers):
        own = {row: values for row, values in results.items() if row.layout == layout}
        try:
            with new_lab(server, layout) as lab:
                notes += measure_rows(lab, own)
        except FAILURES as failure:
            notes.append(f"{server} failed: {failure}")
            failed = True
    tables = [report.table(results, servers)] if results else []
    missed = any(report.misses_target(row, values, servers) for row, values in results.items())

    for study, layout in ((restart, ALONE), (failover, FAILOVER_TRIO)):
        if study.NAME not in arguments.rows or Crocket.name not in servers:
            continue
        try:
            with new_lab(Crocket.name, layout) as lab:
                figures = study.measure(lab)
            tables.append(study.table(figures))
            missed |= study.misses_target(figures)
        except FAILURES as failure:
            notes.append(f"{study.NAME} failed: {failure}")
            failed = True

    timed: timers.Results = {}
    for server in servers if timers.NAME in arguments.rows else ():
        if server not in timers.SERVERS:
            continue
        try:
            with new_lab(server) as lab:
                timed[server] = timers.measure(lab)
            notes += [f"{server}, {timers.NAME}: {note}" for note in lab.notes]
        except FAILURES as failure:
            notes.append(f"{server}, {timers.NAME} failed: {failure}")
            failed = True
    if timed:
        tables.append(timers.table(timed))
        missed |= timers.misses_target(timed, Pace.pending_timers)

    print(*tables, describe_machine(), sep="\n\n")
    print("".join(f"\n- {note}" for note in notes))
    failed |= any(len(values) < len(servers) for values in results.values())
    return int(failed or (missed and not arguments.quick))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
