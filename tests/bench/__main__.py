"""Measures Apache RocketMQ and Crocket in turn under the same load, and prints a Markdown table.

The row `headline` stands for all rows of the main table in docs/performance.md. Progress goes to
standard error. Exits with 1 if a measurement failed or a target was missed.
"""

import argparse
import os
import re
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from bench import report
from bench.comparison import STORE_BYTES_MAX, Comparison
from bench.lab import Lab
from bench.layouts import Layout
from bench.load import BenchError
from bench.pace import QUICK, Pace
from bench.results import Results, misses_target
from bench.rows import HEADLINE, ROWS
from bench.studies import STUDY_NAMES, Studies
from harness import SERVERS
from harness.paths import cache_dir

GIB = 1 << 30
HEADLINE_WORD = "headline"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tools/bench", description=__doc__)
    rows = [HEADLINE_WORD, *(row.name for row in ROWS), *STUDY_NAMES]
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
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FILE",
        help="save each row as JSON once it is measured; figures not measured again stay in FILE",
    )
    arguments = parser.parse_args()
    if HEADLINE_WORD in arguments.rows:
        arguments.rows = [*arguments.rows, *HEADLINE]
    return arguments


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


def open_output(arguments: argparse.Namespace) -> Results:
    """What --output holds already. Fails now, rather than after the first measurement."""
    earlier = Results(describe_machine(), arguments.quick)
    try:
        if arguments.output and arguments.output.exists():
            earlier = Results.load(arguments.output)
        if earlier.quick != arguments.quick:
            raise BenchError(f"{arguments.output} would mix figures with and without --quick")
        if arguments.output:
            earlier.save(arguments.output)
    except (BenchError, OSError) as failure:
        sys.exit(f"tools/bench: {failure}")
    return earlier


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
    earlier, results = open_output(arguments), Results(describe_machine(), arguments.quick)
    notes = ["With --quick, these figures mean nothing."] if arguments.quick else []

    def save() -> None:
        if arguments.output:
            results.laid_over(earlier).save(arguments.output)

    def new_lab(server: str, layout: Layout) -> Lab:
        home = Path(tempfile.mkdtemp(prefix="bench-", dir=directory)).resolve()
        return Lab(server, home, core, QUICK if arguments.quick else Pace(), layout)

    rows = [row for row in ROWS if row.name in arguments.rows]
    comparison = Comparison(results, save)
    comparison.run(rows, servers, new_lab)
    shown = results.laid_over(earlier)
    tables = [report.table(shown)] if rows else []
    notes += [*comparison.failures, *report.notes(shown)] if rows else []
    studies = Studies(new_lab)
    studies.run(arguments.rows, servers)

    print(*tables, *studies.tables, describe_machine(), sep="\n\n")
    print("".join(f"\n- {note}" for note in (*notes, *studies.notes)))
    failed = any(None in figures.values() for _, figures in results.rows())
    missed = any(misses_target(row, figures) for row, figures in shown.rows() if row in rows)
    if failed or comparison.failures or studies.failed:
        return 1
    return int((missed or studies.missed) and not arguments.quick)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
