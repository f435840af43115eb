"""tools/bench keeps working, and judges its figures correctly. No speed is asserted here."""

import os
import subprocess
import sys

import pytest

from bench import failover, report, restart, timers
from bench.load import BenchError, Shape, Topic
from bench.method import has_stopped_rising
from bench.rows import ROWS
from harness import wait_until
from harness.paths import ROOT

SERVERS = ["crocket", "apache-5.5.0", "apache-4.9.5"]
ROW = {row.name: row for row in ROWS}


def test_the_advantage_is_over_the_better_apache():
    rates = dict(zip(SERVERS, (400, 50, 100), strict=True))
    sizes = dict(zip(SERVERS, (2, 50, 100), strict=True))

    text = report.table({ROW["pipelined"]: rates, ROW["idle-memory"]: sizes}, SERVERS)

    verdicts = [[cell.strip() for cell in line.split("|")[-3:-1]] for line in text.splitlines()]
    assert verdicts[2:] == [["4.0x", "5x, missed"], ["25.0x", "20x"]]


def test_no_advantage_is_claimed_when_an_apache_failed():
    assert report.advantage(ROW["backlog"], {"crocket": 9, "apache-5.5.0": 1}, SERVERS) is None


def test_a_restart_is_judged_by_the_growth_of_its_median():
    small = [restart.Cost(ms, 4) for ms in (10, 100, 900)]
    level = {1024: small, 10240: [restart.Cost(ms, 4) for ms in (10, 150, 9000)]}
    slower = {1024: small, 10240: [restart.Cost(200, 4)]}

    assert not restart.misses_target(level)
    assert "150 (10.0 to 9,000)" in restart.table(level)
    assert restart.misses_target(slower)
    assert "under 2x, missed" in restart.table(slower)
    assert restart.misses_target({1024: small, 10240: [restart.Cost(100, 8)]})


def test_timers_are_judged_by_crockets_figures_at_the_full_count():
    good, apache = timers.Figures(100, 3.0, 2.0, 0), timers.Figures(10, 900.0, 999.0, 0)
    early = {"crocket": timers.Figures(100, 3.0, 2.0, 1)}

    assert not timers.misses_target({"crocket": good, "apache-5.5.0": apache}, 100)
    assert timers.misses_target({"crocket": good}, 101)
    assert timers.misses_target(early, 100)
    assert "none, missed" in timers.table(early)


def test_a_failover_is_judged_by_its_median():
    assert not failover.misses_target([900, 1500, 9000])
    assert "3,000 (900 to 3,100) | under 3,000, missed" in failover.table([900, 3000, 3100])


def test_a_warm_up_outlasts_a_pause_in_the_rise():
    assert not has_stopped_rising([10, 20, 20, 19])
    assert not has_stopped_rising([10, 20, 20, 19, 25])
    assert has_stopped_rising([10, 20, 20, 19, 20.5])


def test_reading_back_notices_a_message_that_was_never_acknowledged(namesrv, broker, client):
    topic = Topic(broker.create_topic("bench", 1), namesrv.address)
    topic.produce(Shape(1, 1), 5)
    wait_until(lambda: client.max_offset(topic.name) == 5)
    assert topic.read_back().messages == 5

    Topic(topic.name, namesrv.address).produce(Shape(1, 1), 1)
    wait_until(lambda: client.max_offset(topic.name) == 6)

    with pytest.raises(BenchError, match="gave back 6"):
        topic.read_back()


def test_a_quick_run_measures_every_row_and_removes_its_store(tmp_path, server):
    done = subprocess.run(
        [sys.executable, "-m", "bench", "--quick", "--servers", server.name, "--dir", tmp_path],
        env={**os.environ, "PYTHONPATH": str(ROOT / "tests")},
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stdout + done.stderr
    assert all(row.title in done.stdout for row in ROWS)
    assert ("after `kill -9`" in done.stdout) == (server.name == "crocket")
    assert ("of the master" in done.stdout) == (server.name == "crocket")
    assert ("Timers pending" in done.stdout) == (server.name in timers.SERVERS)
    assert not list(tmp_path.iterdir())
