"""Verdicts, check-backs and discards. See docs/transactions.md."""

import os
import time

import pytest

from harness import Request, Result, fastjson, wait_until
from harness.transactions import (
    COMMIT,
    HALF,
    OP,
    PRODUCERS,
    QUICK,
    ROLLBACK,
    Half,
    checked,
    open_count,
    producer_of,
)

pytestmark = pytest.mark.crocket_only

DISCARDED = "TRANS_CHECK_MAX_TIME_TOPIC"
PATIENT = QUICK | {"transactionCheckMax": 1000}
ALREADY_DECIDED = 604


def start(cluster, **settings):
    broker = cluster.broker(**settings)
    client = broker.connect()
    client.create_topic("T", 1)
    return broker, client


def bodies(client, topic="T"):
    return [record.body for record in client.pull_all(topic)]


def one_round(producer):
    """The bodies that a whole round of checks asks about."""
    seen = []
    while (body := checked(producer).body) not in seen:
        seen.append(body)
    return sorted(seen)


def resume(client, record):
    message_id = f"7F000001{record.store_host[1]:08X}{record.commit_log_offset:016X}"
    return client.call(Request.RESUME_CHECK_HALF_MESSAGE, {"msgId": message_id})


def test_a_commit_stores_a_copy_and_an_op_and_a_rollback_only_an_op(cluster):
    _, client = start(cluster)
    no, yes = Half(client, b"no"), Half(client, b"yes")
    yes.commit(client, commitOrRollback=0).ok()
    assert bodies(client) == []
    yes.commit(client).ok()
    no.rollback(client).ok()
    [copy] = client.pull_all("T")
    assert (copy.body, copy.sys_flag, copy.prepared_offset) == (b"yes", COMMIT, yes.log_offset)
    assert (copy.properties["TRAN_MSG"], copy.properties["UNIQ_KEY"]) == ("true", yes.key)
    ops = [(op.body, op.properties["TAGS"]) for op in client.pull_all(OP)]
    assert ops == [(b"1", "d"), (b"0", "d")]


def test_a_verdict_that_does_not_match_its_half_changes_nothing(cluster):
    _, client = start(cluster)
    half = Half(client, b"half")
    plain = int(client.send("T", b"plain").ok().fields["msgId"][-16:], 16)
    for fields, cause in [
        ({"producerGroup": "other"}, "producerGroup"),
        ({"tranStateTableOffset": 1}, "tranStateTableOffset"),
        ({"commitLogOffset": half.log_offset + 1}, "no message begins"),
        ({"commitLogOffset": plain}, f"not in {HALF}"),
        ({"commitOrRollback": 4}, "commitOrRollback"),
    ]:
        reply = half.commit(client, **fields)
        assert reply.code != Result.SUCCESS
        assert cause in reply.remark
    half.commit(client).ok()
    assert bodies(client) == [b"plain", b"half"]


@pytest.mark.parametrize("flush", ["ASYNC_FLUSH", "SYNC_FLUSH"])
@pytest.mark.parametrize("between", ["nothing", "stop", "kill"])
def test_the_first_verdict_is_final(cluster, flush, between):
    broker, client = start(cluster, flushDiskType=flush, **PATIENT)
    early, _, yes, no = (Half(client, body) for body in (b"early", b"open", b"yes", b"no"))
    early.commit(client).ok()
    yes.commit(client).ok()
    no.rollback(client).ok()
    if between != "nothing":
        getattr(broker, between)()
        client = broker.start().connect()
    for half in (early, yes, no):
        assert half.commit(client).code == ALREADY_DECIDED
    assert one_round(producer_of(broker)) == [b"open"]
    assert bodies(client) == [b"early", b"yes"]


def test_of_racing_verdicts_exactly_one_counts(cluster):
    broker, client = start(cluster)
    rivals = [(broker.connect(), verdict) for verdict in (COMMIT, ROLLBACK, COMMIT)]
    committed = []
    for number in range(90):
        half, order = Half(client, b"%d" % number), rivals[number % 3 :] + rivals[: number % 3]
        calls = [(c, v, c.begin(Request.END_TRANSACTION, half.fields(v))) for c, v in order]
        [winner] = [verdict for c, verdict, call in calls if c.reply(call).code == Result.SUCCESS]
        committed += [b"%d" % number] * (winner == COMMIT)
    assert bodies(client) == committed


def test_a_commit_whose_op_was_cut_off_is_not_delivered_again(cluster):
    broker, client = start(cluster)
    half = Half(client, b"once")
    half.commit(client).ok()
    [op] = client.pull_all(OP)
    broker.kill()
    with next((broker.store / "commitlog").glob("0" * 20)).open("r+b") as log:
        log.seek(op.commit_log_offset)
        log.write(bytes(1 << 16))
    client = broker.start().connect()
    assert "1 decided half messages had no op" in broker.log()
    assert half.commit(client).code == ALREADY_DECIDED
    assert (bodies(client), bodies(client, OP)) == ([b"once"], [b"0"])


def test_a_damaged_op_queue_neither_stops_the_start_nor_reopens_a_verdict(cluster):
    broker, client = start(cluster, **PATIENT)
    _, no, yes = (Half(client, body) for body in (b"open", b"no", b"yes"))
    no.rollback(client).ok()
    yes.commit(client).ok()
    broker.stop()
    with (broker.store / "consumequeue" / OP / "0" / ("0" * 20)).open("r+b") as entries:
        entries.write(bytes(20))
    client = broker.start().connect()
    assert "rebuilding entries" in broker.log()
    assert no.commit(client).code == ALREADY_DECIDED
    assert bodies(client) == [b"yes"]


def test_a_check_carries_the_message_as_it_was_sent_and_spares_an_immune_one(cluster):
    broker, client = start(cluster, **PATIENT)
    producer = producer_of(broker)
    Half(client, b"immune", more={"CHECK_IMMUNITY_TIME_IN_SECONDS": "600"})
    half = Half(client, b"asked")
    request = producer.next_request(Request.CHECK_TRANSACTION_STATE)
    [check] = request.records()
    assert (check.topic, check.body, check.properties["PGROUP"]) == ("T", b"asked", PRODUCERS)
    assert request.fields["transactionId"] == half.key
    assert int(request.fields["commitLogOffset"]) == half.log_offset
    assert one_round(producer) == [b"asked"]
    Half.answer(producer, check).ok()
    assert (bodies(client), client.max_offset(HALF)) == ([b"asked"], 2)


def test_only_checks_that_are_sent_count_and_a_discarded_half_is_resumed_once(cluster):
    broker, client = start(cluster, transactionCheckMax=3, **QUICK)
    half = Half(client, b"late")
    other = broker.connect()
    other.heartbeat("other", producers=["others"]).ok()
    Half(client, b"sooner", more={"PGROUP": "others"})
    wait_until(lambda: client.max_offset(DISCARDED))
    assert bodies(client, DISCARDED) == [b"sooner"]

    producer = producer_of(broker)
    counts = [checked(producer).properties["TRANSACTION_CHECK_TIMES"] for _ in range(3)]
    assert counts == ["1", "2", "3"]
    [discarded] = wait_until(lambda: client.pull_all(DISCARDED, offset=1))
    assert half.commit(client).code == ALREADY_DECIDED
    producer.close()
    resume(client, discarded).ok()

    client = broker.restart(transactionCheckMax=1000).connect()
    assert resume(client, discarded).code == ALREADY_DECIDED
    producer = producer_of(broker)
    Half.answer(producer, checked(producer)).ok()
    assert bodies(client) == [b"late"]


def test_checks_are_counted_across_a_restart(cluster):
    broker, client = start(cluster, **PATIENT)
    Half(client, b"open")
    producer = producer_of(broker)
    assert [checked(producer).body for _ in range(2)] == [b"open"] * 2
    broker.restart()
    assert int(checked(producer_of(broker)).properties["TRANSACTION_CHECK_TIMES"]) > 2


def test_a_half_with_no_producer_is_discarded_at_the_age_limit(cluster):
    _, client = start(cluster, fileReservedTime=0, **QUICK)
    Half(client, b"orphan")
    assert wait_until(lambda: bodies(client, DISCARDED)) == [b"orphan"]


def test_a_commit_for_a_deleted_topic_is_set_aside_and_blocks_nothing(cluster):
    _, client = start(cluster)
    client.create_topic("gone", 1)
    homeless, after = Half(client, b"homeless", "gone"), Half(client, b"after")
    client.call(Request.DELETE_TOPIC_IN_BROKER, {"topic": "gone"}).ok()
    homeless.commit(client).ok()
    after.commit(client).ok()
    assert (bodies(client, "CROCKET_SET_ASIDE"), bodies(client)) == ([b"homeless"], [b"after"])
    assert open_count(client) == 0


def test_an_undecided_half_holds_its_segment(cluster):
    broker, client = start(cluster, mappedFileSizeCommitLog=1 << 16, cleanResourceInterval=50)
    filler = [b"x" * 20000] * 4
    client.fill("T", filler)
    half = Half(client, b"held")
    client.fill("T", filler * 2)
    for segment in (broker.store / "commitlog").glob("0*"):
        os.utime(segment, (time.time() - 100 * 3600,) * 2)
    client.call(Request.DELETE_EXPIRED_COMMITLOG).ok()
    wait_until(lambda: client.min_offset("T") > 0)
    half.commit(client).ok()
    assert client.pull_all("T", offset=12)[0].body == b"held"


def test_the_cursors_are_exported_only_once_there_are_transactions(cluster):
    broker, client = start(cluster, **QUICK)
    path = broker.store / "config" / "consumerOffset.json"
    client = broker.restart().connect()
    assert "TRANS" not in path.read_text()
    first, _, third = (Half(client, b"half") for _ in range(3))
    first.commit(client).ok()
    third.rollback(client).ok()
    broker.stop()
    table = fastjson.loads(path.read_text())["offsetTable"]
    assert [list(table[f"{topic}@CID_RMQ_SYS_TRANS"].values()) for topic in (HALF, OP)] == [
        [1],
        [1],
    ]


def test_rounds_that_find_no_producer_append_nothing(cluster):
    broker, client = start(cluster, **QUICK)
    Half(client, b"waiting")
    Half(client, b"decided").rollback(client).ok()
    client = broker.restart().connect()
    client.send("T").ok()
    time.sleep(1.3)  # Longer than a save is put off.
    client.send("T").ok()
    before, after = client.pull_all("T")
    assert after.commit_log_offset == before.commit_log_offset + before.size
