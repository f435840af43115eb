"""tools/bench keeps working, and judges its figures correctly. No speed is asserted here."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from bench import chart, failover, floor, page_cache, report, restart, timers
from bench.load import BenchError, Shape, Topic
from bench.method import Figure, has_stopped_rising
from bench.results import Results
from bench.rows import BY_NAME, HEADLINE, ROWS
from harness import wait_until
from harness.paths import ROOT

SERVERS = ["crocket", "apache-5.5.0", "apache-4.9.5"]


def results_of(rows):
    """From each row's values by server, in the order of SERVERS."""
    results = Results("A machine.", quick=False)
    for name, values in rows.items():
        for server, value in zip([*SERVERS, floor.NAME], values, strict=False):
            figure = Figure(value) if isinstance(value, int) else value
            results.add(BY_NAME[name], server, figure, [])
    return results


def verdicts(results):
    lines = report.table(results).splitlines()[2:]
    return [[cell.strip() for cell in line.split("|")[-3:-1]] for line in lines]


def test_the_advantage_is_over_the_better_apache():
    results = results_of({"pipelined": (400, 50, 100, 9000), "idle-memory": (2, 70, 100)})

    assert verdicts(results) == [["4.0x", "10x, missed"], ["35.0x", "30x"]]


def test_no_advantage_is_claimed_when_an_apache_failed():
    assert verdicts(results_of({"backlog": (9, 1, None)})) == [["-", "4x"]]


def test_a_round_trip_is_held_against_the_floor_and_a_replay_against_rest():
    results = results_of(
        {"round-trip": (70, 140, 210, 50), "replay": (Figure(300, at_rest=200), 900, 600)}
    )

    assert verdicts(results) == [
        ["2.0x", "at most 1.3x acknowledge-only: 1.40x, missed"],
        ["2.0x", "at most 2x at rest: 1.50x"],
    ]


def test_the_better_placement_counts_unless_the_other_failed():
    results = results_of({"delivery": (10, 900, 500)})
    for server, figure in zip(SERVERS, (Figure(20), Figure(80), None), strict=True):
        results.add(BY_NAME["delivery"], server, figure, [])

    assert list(results.figures["delivery"].values()) == [Figure(10), Figure(80), None]


def test_saved_figures_stay_unless_they_are_measured_again(tmp_path):
    path = tmp_path / "results.json"
    results_of({"pipelined": (900, 50, 100), "start": (10, 900, 800)}).save(path)

    merged = results_of({"pipelined": (400,)}).laid_over(Results.load(path))

    assert verdicts(merged) == [["4.0x", "10x, missed"], ["80.0x", "50x"]]


@pytest.mark.parametrize("content", ["", "[]", "{}", '{"machine":"","quick":false,"figures":1}'])
def test_another_file_is_not_taken_for_results(tmp_path, content):
    (tmp_path / "other").write_text(content)

    with pytest.raises(BenchError, match="holds no results"):
        Results.load(tmp_path / "other")


def test_the_chart_marks_exactly_the_missed_targets():
    results = results_of({"pipelined": (400, 50, 100), "start": (10, 900, 800), "small": (1, None)})

    texts = [element.text or "" for element in ElementTree.fromstring(chart.draw(results)).iter()]

    assert [text for text in texts if "missed" in text] == ["4.0\N{MULTIPLICATION SIGN}, missed"]
    assert "not measured" in texts


def test_only_the_chosen_part_of_a_log_is_evicted(tmp_path):
    size = 8 << 20
    (tmp_path / "commitlog").mkdir()
    for start in (0, size):
        (tmp_path / "commitlog" / f"{start:020}").write_bytes(b"x" * size)
    chosen = page_cache.log_extents(tmp_path, size // 2, size + size // 2)
    before = page_cache.log_extents(tmp_path, 0, size // 2)
    assert page_cache.cached_bytes(chosen) == size

    page_cache.evict(chosen, None)

    assert (page_cache.cached_bytes(chosen), page_cache.cached_bytes(before)) == (0, size // 2)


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


def quick_run(server, directory, rows):
    flags = ["--quick", "--servers", server.name, "--dir", directory, "--rows", *rows]
    done = subprocess.run(
        [sys.executable, "-m", "bench", *flags, "--output", directory / "results.json"],
        env={**os.environ, "PYTHONPATH": str(ROOT / "tests")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert [path.name for path in directory.iterdir()] == ["results.json"]
    return done.stdout, Results.load(directory / "results.json").figures


def test_a_quick_run_measures_its_rows_and_removes_its_stores(tmp_path, server):
    rows = [row for row in ROWS if row.name not in ("java", "replay")]
    studies = [restart.NAME, failover.NAME, timers.NAME]

    text, saved = quick_run(server, tmp_path, [*(row.name for row in rows), *studies])

    assert all(row.title in text and saved[row.name][server.name].value > 0 for row in rows)
    with_floor = [row for row in rows if floor.NAME in saved[row.name]]
    assert with_floor == [row for row in rows if row.floor and server.name == "crocket"]
    assert ("after `kill -9`" in text) == (server.name == "crocket")
    assert ("of the master" in text) == (server.name == "crocket")
    assert ("Timers pending" in text) == (server.name in timers.SERVERS)


@pytest.mark.full
def test_one_word_selects_the_headline_rows(tmp_path, server):
    _, saved = quick_run(server, tmp_path, ["headline"])

    assert set(saved) == set(HEADLINE)
