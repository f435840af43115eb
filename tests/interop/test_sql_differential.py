"""Crocket's SQL92 beside Apache's rocketmq-filter, on generated expressions and messages."""

import subprocess
from collections import Counter

import pytest

from harness.apache import QUICK_START_FLAGS, java_command
from harness.paths import binary
from interop.launch import build_sql_oracle
from interop.sql_pairs import Pairs


def answers(command, pairs):
    lines = "".join(f"{text.encode().hex()} {message.encode().hex()}\n" for text, message in pairs)
    run = subprocess.run(command, input=lines, stdout=subprocess.PIPE, text=True, check=True)
    return run.stdout.split()


@pytest.mark.crocket_only
@pytest.mark.parametrize(
    ("seed", "count"), [(1, 10_000), pytest.param(2, 100_000, marks=pytest.mark.full)]
)
def test_sql_results_are_those_of_apache(tmp_path, seed, count):
    generator = Pairs(seed)
    pairs = [generator.next() for _ in range(count)]
    java = [*java_command(tmp_path, QUICK_START_FLAGS), "-cp", build_sql_oracle()]
    theirs = answers([*java, "driver.SqlOracle"], pairs)
    ours = answers([binary("../tests/sql_tool")], pairs)

    differences = [
        (pair, apache, crocket)
        for pair, apache, crocket in zip(pairs, theirs, ours, strict=True)
        if crocket != ("refused" if apache == "junk" else apache)
    ]
    assert not differences[:10], f"{len(differences)} pairs differ"
    outcomes = Counter(theirs)
    for outcome in ("true", "false", "unknown", "error", "refused"):
        assert outcomes[outcome] > count // 20, outcomes
    assert outcomes["junk"] > count // 100, outcomes
