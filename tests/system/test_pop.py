"""POP with raw requests: handing out, acks, invisible time, revival and priority."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from harness import Request, Result, pops
from harness.client import GROUP
from harness.clock import now_ms
from harness.pops import ack, batch_ack, begin_pop, change_invisible_time, pop, pop_reply
from harness.waiting import wait_until

pytestmark = pytest.mark.crocket_only

TOPIC = "orders"
REVIVE_GROUP = "CID_RMQ_SYS_REVIVE_GROUP"
BRIEF_MS, LONG_MS = 300, 10_000
ACK_WITHIN_MS = 1000
both_flush_modes = pytest.mark.parametrize(
    "_mode",
    [
        pytest.param(mode, marks=pytest.mark.broker_settings(flushDiskType=mode))
        for mode in ("ASYNC_FLUSH", "SYNC_FLUSH")
    ],
)


@pytest.fixture(autouse=True)
def topic(client):
    client.create_topic(TOPIC)


def bodies(messages):
    return sorted(message.body for message in messages)


def await_pop(client, topic=TOPIC, **options):
    return pop(client, topic, poll_ms=LONG_MS, **options)


def revive_topic(broker):
    return "rmq_sys_REVIVE_LOG_" + broker.settings.get("brokerClusterName", "DefaultCluster")


def test_a_message_popped_from_the_retry_topic_of_a_longer_named_group_comes_again(client):
    retries = f"%RETRY%{GROUP}_audit"
    client.send(retries, b"failed", properties={"RETRY_TOPIC": TOPIC}).ok()
    for _ in range(2):
        reply = pop_reply(client, retries, invisible_ms=BRIEF_MS, poll_ms=LONG_MS)
        assert bodies(reply.ok().records()) == [b"failed"]


def test_a_pop_takes_from_all_queues_or_one_and_hides_what_it_took(client):
    for queue in range(3):
        client.fill(TOPIC, [b"%d-a" % queue, b"%d-b" % queue], queue)
    reply = pop_reply(client, TOPIC, queue=1, count=1)
    assert [record.body for record in reply.ok().records()] == [b"1-a"]
    info = [reply.fields[key] for key in ("startOffsetInfo", "msgOffsetInfo", "restNum")]
    assert info == ["0 1 0", "0 1 0", "1"]
    assert bodies(pop(client, TOPIC)) == [b"0-a", b"0-b", b"1-b", b"2-a", b"2-b"]
    empty = pop_reply(client, TOPIC)
    assert (empty.code, empty.fields["restNum"]) == (pops.POLLING_TIMEOUT, "0")
    assert len(pop(client, TOPIC, group="other")) == 6


def test_a_waiting_pop_passes_over_other_tags_and_wakes_for_its_own(broker, client):
    waiting = begin_pop(client, TOPIC, poll_ms=LONG_MS, bornTime=0, expType="TAG", exp="a")
    producer = broker.connect()
    producer.fill(TOPIC, [b"no"], 2, properties={"TAGS": "b"})
    producer.fill(TOPIC, [b"yes"], 2, properties={"TAGS": "a"})
    assert bodies(pops.messages_of(client.reply(waiting), TOPIC)) == [b"yes"]
    assert client.query_offset(GROUP, TOPIC, 2) == 2


@pytest.mark.broker_settings(accessMessageInMemoryMaxRatio=0)
def test_init_mode_starts_a_new_group_at_the_first_or_the_last_message(client):
    client.fill(TOPIC, [b"a", b"b", b"c"])
    assert bodies(pop(client, TOPIC, group="first", initMode=0)) == [b"a", b"b", b"c"]
    assert bodies(pop(client, TOPIC, group="last", initMode=1)) == [b"c"]


@both_flush_modes
def test_only_unacknowledged_messages_come_again_and_never_early(client, _mode):
    client.fill(TOPIC, [b"a", b"b", b"c", b"d"], 3, properties={"KEYS": "k"})
    a, b, c, d = pop(client, TOPIC, invisible_ms=1000)
    ack(client, a).ok()
    batch_ack(client, [b, d]).ok()
    (again,) = await_pop(client, invisible_ms=BRIEF_MS)
    assert now_ms() >= c.pop_time + 1000
    record = again.record
    assert (record.body, record.topic, record.reconsume_times, again.kind) == (b"c", TOPIC, 1, 1)
    assert record.properties["KEYS"] == "k"
    (third,) = await_pop(client, invisible_ms=ACK_WITHIN_MS)
    assert third.record.reconsume_times == 2
    assert third.record.properties["1ST_POP_TIME"] == str(c.pop_time)
    batch_ack(client, [third]).ok()
    assert pop(client, TOPIC, poll_ms=ACK_WITHIN_MS + BRIEF_MS) == []


def test_a_change_of_invisible_time_moves_the_retry_either_way(client):
    client.fill(TOPIC, [b"longer", b"shorter"])
    (longer,) = pop(client, TOPIC, count=1, invisible_ms=ACK_WITHIN_MS)
    longer = change_invisible_time(client, longer, 1500)
    (shorter,) = pop(client, TOPIC)
    change_invisible_time(client, shorter, 0, suspend=True)
    (first,) = await_pop(client, count=1)
    assert (first.body, first.record.reconsume_times) == (b"shorter", 0)
    assert bodies(await_pop(client)) == [b"longer"]
    assert now_ms() >= longer.pop_time + 1500


@pytest.mark.threaded
@pytest.mark.parametrize("cold", [False, True])
def test_concurrent_pops_never_share_a_message(broker, client, cold):
    sent = [b"%04d" % i * 256 for i in range(2000)]
    for queue in range(4):
        client.send_batch(TOPIC, sent[queue::4], queue=queue).ok()
    if cold:
        broker.stop()
        for path in filter(os.path.isfile, broker.store.rglob("0*")):
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        broker.start()

    def drain(connection):
        taken = []
        while True:
            reply = pop_reply(connection, TOPIC, count=5)
            taken += pops.messages_of(reply, TOPIC)
            if reply.fields["restNum"] == "0":
                return taken

    with ThreadPoolExecutor(4) as pool:
        shares = list(pool.map(drain, [broker.connect() for _ in range(4)]))
    assert bodies(message for share in shares for message in share) == sent


@both_flush_modes
def test_checkpoints_acks_and_receipts_survive_a_crash(broker, client, _mode):
    client.fill(TOPIC, [b"acked", b"acked later", b"dropped"])
    acked, later, dropped = pop(client, TOPIC)
    ack(client, acked).ok()
    dropped = change_invisible_time(client, dropped, 1000)
    broker.kill()
    client = broker.start().connect()
    client.commit_offset(GROUP, TOPIC, 0, 3)  # The offset may lag, which only repeats messages.
    ack(client, later).ok()
    assert bodies(await_pop(client)) == [b"dropped"]
    assert now_ms() >= dropped.pop_time + 1000
    cursor = (REVIVE_GROUP, revive_topic(broker), acked.revive_queue)
    wait_until(lambda: (client.query_offset(*cursor, setZeroIfNotFound=False) or 0) >= 4)


def test_a_restart_repeats_no_revival_behind_a_long_checkpoint(broker, client):
    client.fill(TOPIC, [b"held", b"revived"])
    _, revived = pop(client, TOPIC)
    change_invisible_time(client, revived, 0)
    ack(client, *await_pop(client)).ok()
    client = broker.restart().connect()
    assert pop(client, TOPIC, poll_ms=BRIEF_MS) == []


def test_records_and_cursors_have_apaches_form(broker, client):
    client.fill(TOPIC, [b"a", b"b"])
    a, b = pop(client, TOPIC)
    ack(client, b).ok()
    ack(client, a).ok()
    revive = revive_topic(broker)
    checkpoint, first_ack, _ = client.pull_all(revive, a.revive_queue)
    shared = {"bn": broker.name, "c": GROUP, "t": TOPIC, "q": 0, "so": 0, "pt": a.pop_time}
    own = {"it": 60_000, "bm": 0, "n": 2, "d": [0, 1], "ro": 0, "sp": False}
    assert json.loads(checkpoint.body) == shared | own
    assert json.loads(first_ack.body) == shared | {"ao": 1}
    assert [record.properties["TAGS"] for record in (checkpoint, first_ack)] == ["ck", "ack"]
    assert a.pop_time <= int(checkpoint.properties["TIMER_DELIVER_MS"]) <= now_ms()
    broker.stop()
    exported = (broker.store / "config/consumerOffset.json").read_text().replace('"', "")
    assert f"{revive}@{REVIVE_GROUP}:{{{a.revive_queue}:2}}" in exported


@pytest.mark.broker_settings(enableRetryTopicV2=True)
def test_the_plus_form_of_the_retry_topic_is_popped_and_acked(client):
    client.fill(TOPIC, [b"a"])
    pop(client, TOPIC, invisible_ms=0)
    (again,) = await_pop(client, invisible_ms=ACK_WITHIN_MS)
    assert again.fields()["topic"] == f"%RETRY%{GROUP}+{TOPIC}"
    ack(client, again).ok()
    assert pop(client, TOPIC, poll_ms=ACK_WITHIN_MS + BRIEF_MS) == []


def test_groups_whose_joined_names_coincide_get_only_their_own_retries(client):
    pairs = {"g_a": "b", "g": "a_b"}
    for group, topic in pairs.items():
        client.create_topic(topic)
        client.fill(topic, [group.encode()])
        assert len(pop(client, topic, group=group, invisible_ms=0)) == 1
    wait_until(lambda: client.max_offset("%RETRY%g_a_b") == 2)
    for group, topic in pairs.items():
        assert bodies(pop(client, topic, group=group)) == [group.encode()]


def test_a_pulling_group_of_the_joined_name_gets_no_pop_retries(client):
    body = {"groupName": f"g_{TOPIC}"}
    client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body=body).ok()
    client.fill(TOPIC, [b"a"])
    pop(client, TOPIC, group="g", invisible_ms=0)
    assert bodies(await_pop(client, group="g")) == [b"a"]
    assert client.max_offset(f"%RETRY%g_{TOPIC}") == 0


def test_a_priority_topic_drains_from_its_highest_queue(client):
    client.create_topic("urgent", attributes="+message.type=PRIORITY")
    for queue in (1, 3, 0, 2) * 3:
        client.fill("urgent", [b"x"], queue)
    taken = [message.queue for _ in range(6) for message in pop(client, "urgent", count=2)]
    assert taken == [3, 3, 3, 2, 2, 2, 1, 1, 1, 0, 0, 0]
    body = {"groupName": "fair", "attributes": {"+priority.factor": "0"}}
    client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body=body).ok()
    client.send_batch("urgent", [b"x"] * 40, queue=3).ok()
    assert {pop(client, "urgent", group="fair", count=1)[0].queue for _ in range(40)} != {3}


def test_a_reset_moves_a_popping_group(client):
    client.fill(TOPIC, [b"a", b"b"])
    batch_ack(client, pop(client, TOPIC)).ok()
    fields = {"topic": TOPIC, "group": GROUP, "timestamp": 0, "isForce": True}
    client.call(Request.INVOKE_BROKER_TO_RESET_OFFSET, fields).ok()
    assert [bodies(pop(client, TOPIC, count=1)) for _ in range(3)] == [[b"a"], [b"b"], []]


@pytest.mark.broker_settings(popCkMaxBufferSize=2)
def test_pops_are_refused_at_the_limit_until_an_ack(client):
    client.fill(TOPIC, [b"a", b"b"])
    first, _ = (pop(client, TOPIC, count=1)[0] for _ in range(2))
    wait_until(lambda: pop_reply(client, TOPIC).code == pops.POLLING_FULL)
    assert "popCkMaxBufferSize" in pop_reply(client, TOPIC).remark
    ack(client, first).ok()
    wait_until(lambda: pop_reply(client, TOPIC).code == pops.POLLING_TIMEOUT)


def test_a_checkpoint_revives_nothing_of_a_topic_that_was_made_again(client):
    client.fill(TOPIC, [b"old"])
    pop(client, TOPIC, invisible_ms=BRIEF_MS)
    client.call(Request.DELETE_TOPIC_IN_BROKER, {"topic": TOPIC}).ok()
    client.create_topic(TOPIC)
    client.fill(TOPIC, [b"new"])
    assert bodies(pop(client, TOPIC, queue=0)).count(b"new") == 1
    assert b"new" not in bodies(pop(client, TOPIC, poll_ms=2 * BRIEF_MS))


@pytest.mark.broker_settings(
    mappedFileSizeCommitLog=256 << 10,
    cleanResourceInterval=50,
    fileReservedTime=0,
    deleteWhen=";".join(f"{hour:02}" for hour in range(24)),
)
def test_an_unacknowledged_message_outlives_retention_until_its_ack(client):
    def roll_segments():
        client.fill(TOPIC, [b"x" * 16384] * 40, 1)

    roll_segments()
    client.fill(TOPIC, [b"kept"])
    (kept,) = pop(client, TOPIC, queue=0)
    roll_segments()
    wait_until(lambda: client.min_offset(TOPIC, 1) > 0, what="earlier segments to expire")
    change_invisible_time(client, kept, 0)
    (again,) = await_pop(client, queue=0)
    assert again.body == b"kept"
    ack(client, again).ok()
    roll_segments()
    wait_until(lambda: client.min_offset(again.fields()["topic"]) == 1, what="the retry to expire")


def test_bad_requests_are_refused_with_their_cause(client):
    client.fill(TOPIC, [b"a"])
    assert pop_reply(client, TOPIC, bornTime=1).code == pops.POLLING_TIMEOUT
    (message,) = pop(client, TOPIC)
    entry = {"c": GROUP, "t": TOPIC, "r": "0", "so": 0, "q": 0, "rq": 0, "pt": 1, "it": 1, "b": "?"}
    for reply, code, cause in [
        (pop_reply(client, TOPIC, count=33), Result.INVALID_PARAMETER, "maxMsgNums"),
        (pop_reply(client, TOPIC, queue=4), Result.INVALID_PARAMETER, "queueId"),
        (pop_reply(client, TOPIC, invisible_ms=-1), Result.INVALID_PARAMETER, "invisibleTime"),
        (pop_reply(client, "absent"), Result.TOPIC_NOT_EXIST, "absent"),
        (ack(client, replace(message, offset=9)), pops.NO_MESSAGE, "offset 9"),
        (ack(client, message, extraInfo="0 x"), Result.INVALID_PARAMETER, "receipt"),
        (client.call(pops.BATCH_ACK, body={"acks": [entry]}), Result.INVALID_PARAMETER, "Base64"),
    ]:
        assert (reply.code, cause in reply.remark) == (code, True), reply.remark


def test_a_message_comes_again_although_its_queue_entry_is_damaged(broker, client):
    client.fill(TOPIC, [b"a", b"b"])
    _, b = pop(client, TOPIC, invisible_ms=2 * ACK_WITHIN_MS)
    ack(client, b).ok()
    client = broker.restart().connect()  # Now the entries are read from their file.
    with (broker.store / "consumequeue" / TOPIC / "0" / f"{0:020}").open("r+b") as file:
        file.write(b"damage")
    assert b"a" in bodies(await_pop(client))
