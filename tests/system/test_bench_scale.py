"""The studies of scale in tools/bench keep working, and judge growth correctly."""

import os

import pytest

from bench.lab import Lab
from bench.pace import QUICK
from bench.scale import judge_growth
from bench.scale_studies import STUDIES

pytestmark = pytest.mark.crocket_only


@pytest.mark.parametrize(
    ("large", "growth", "target", "missed"),
    [
        ((80, 90, 200), "9.0x", "10x", False),
        ((105, 120, 130), "12.0x", "10x, within the spread", False),
        ((111, 120, 130), "12.0x", "10x", True),
    ],
)
def test_growth_is_a_miss_once_every_trial_shows_it(large, growth, target, missed):
    finding = judge_growth("row", (9, 10, 11), large)
    assert (finding.cells[-2:], finding.missed) == ([growth, target], missed)


@pytest.mark.full
@pytest.mark.parametrize("study", STUDIES, ids=lambda study: study.NAME)
def test_a_quick_study_verifies_its_work_and_gives_a_table(tmp_path, study):
    with Lab("crocket", tmp_path / "lab", max(os.sched_getaffinity(0)), QUICK) as lab:
        findings = study.measure(lab)
    assert findings
    assert all(finding.cells[0] in study.table(findings) for finding in findings)
