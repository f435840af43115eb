"""The endurance run notices what it is there to notice. No speed is asserted here."""

import math
from types import SimpleNamespace

import pytest

from bench.endurance_load import ORDERS, REMINDERS, Ledger, body_of
from bench.endurance_verdict import COLUMNS, RULES, judge


def grown(column, values):
    return judge([dict.fromkeys(COLUMNS, 5) | {column: value} for value in values])[1]


@pytest.mark.parametrize("column", [rule.column for rule in RULES])
def test_steady_growth_is_not_flat_but_warming_up_is(column):
    assert grown(column, [minute**2 for minute in range(20)]) == [column]
    assert grown(column, [1, 2, 3, 4] + [5] * 16) == []


def test_one_slow_minute_is_no_trend():
    assert grown("send p99", [5] * 19 + [500]) == []


def test_a_run_in_which_nothing_arrives_is_not_flat():
    assert grown("timer p99", [math.inf] * 20) == ["timer p99"]


def test_the_ledger_finds_lost_repeated_damaged_and_early_messages():
    ledger = Ledger()
    twice, damaged, lost = (ledger.expect(ORDERS, due=10) for _ in range(3))
    early = ledger.expect(REMINDERS, due=12)

    for body in (body_of(twice), body_of(twice), body_of(damaged)[:-1]):
        ledger.arrived(SimpleNamespace(topic=ORDERS, body=body), now=11)
    ledger.arrived(SimpleNamespace(topic=REMINDERS, body=body_of(early)), now=11)

    assert ledger.faults == {"repeated": 1, "damaged": 1, "early": 1}
    assert set(ledger.awaited) == {damaged, lost}
    assert ledger.take_latencies() == {"delivery": [1000]}
