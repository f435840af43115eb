"""A group keeps its promises to the stock Java client while its masters fail."""

from contextlib import closing
from dataclasses import replace

import pytest

from interop import group_faults as faults
from interop.actors import Library
from interop.history import History, Read, Send
from interop.trial import SETTINGS, Trial

pytestmark = pytest.mark.crocket_only

SHORT = (faults.kill, faults.pause, faults.silence)


@pytest.mark.early
@pytest.mark.parametrize(
    ("client", "size", "flush", "plan"),
    [
        pytest.param("java-5.5.0", 3, "ASYNC_FLUSH", SHORT, id="short"),
        pytest.param("java-5.5.0", 3, "SYNC_FLUSH", faults.ALL, id="three", marks=pytest.mark.full),
        pytest.param("java-4.9.5", 5, "ASYNC_FLUSH", faults.ALL, id="five", marks=pytest.mark.full),
    ],
)
def test_failovers_lose_withdraw_and_reorder_nothing(
    cluster, shared_driver, client, size, flush, plan
):
    namesrv = cluster.namesrv()
    with closing(Library(client, shared_driver(client), namesrv.address)) as clients:
        options = {"size": size, "relayed": True, "flushDiskType": flush, **SETTINGS}
        trial = Trial(cluster.failover_group(namesrv, **options), clients)
        for fault in plan:
            trial.suffer(fault)
        history = trial.judge()

    assert trial.failovers == len(set(plan) - {faults.hand_over})
    assert history.stream
    assert len(history.acknowledged()) < len(history.sends), "no send met a fault"


A, B = Send("a", 0, 0, "SEND_OK", 1, 2), Send("b", 0, 1, "SEND_OK", 3, 4)
UNSURE = Send("c", 0, -1, "FAILED", 5, 6)
SOUND = History([A, B, UNSURE], [Read("a", 0, 0), Read("b", 0, 1)], [], [], {0: ["a", "b"]})


@pytest.mark.parametrize(
    ("verdicts", "change"),
    [
        ([], {}),
        ([], {"final": {0: ["a", "b", "c"]}}),
        (["lost"], {"final": {0: ["a"]}, "stream": []}),
        (["lost", "reordered"], {"final": {0: ["a", "c", "b"]}, "stream": []}),
        (["ambiguous"], {"sends": [A, B, UNSURE._replace(status="FLUSH_SLAVE_TIMEOUT")]}),
        (["withdrawn"], {"other_reads": [Read("c", 0, 2)]}),
        (["invented"], {"final": {0: ["a", "b", "b"]}}),
        (["reordered"], {"sends": [A._replace(begun=7, ended=8), B]}),
        (["misread"], {"stream": [Read("b", 0, 1)]}),
        (["moved"], {"moves": [{"offset": 2, "next": 0}]}),
    ],
)
def test_the_history_check_finds_each_kind_of_violation(verdicts, change):
    found = replace(SOUND, **change).violations()
    assert [violation.partition(":")[0] for violation in found] == verdicts
