"""Where a send goes when its properties or its topic ask for more than a queue."""

import base64

import pytest

from harness import Request, Result, wait_until
from harness.clock import now_ms

TOPIC = "Orders"
SCHEDULE, TIMERS, HALVES = "SCHEDULE_TOPIC_XXXX", "rmq_sys_wheel_timer", "RMQ_SYS_TRANS_HALF_TOPIC"
RETRY, DEAD = "%RETRY%billing", "%DLQ%billing"
PRIORITY = "_SYS_MSG_PRIORITY_"
HALF = {"TRAN_MSG": "true", "PGROUP": "test-producer"}
HOUR_MS = 3600 * 1000
YEAR_S = 365 * 24 * 3600
PROPERTIES_MAX = 30 * 1024

pytestmark = pytest.mark.crocket_only


@pytest.fixture(autouse=True)
def _topic(client):
    client.create_topic(TOPIC)


def stored(client, reply):
    """The record that a send's reply names, wherever it went."""
    offset = int(reply.ok().fields["msgId"][-16:], 16)
    return client.call(Request.VIEW_MESSAGE_BY_ID, {"offset": offset}).ok().records()[0]


def send(client, properties, queue=2, topic=TOPIC, **fields):
    return stored(client, client.send(topic, b"body", queue, properties, **fields))


def test_held_message_waits_in_its_own_topic_and_remembers_its_queue(client):
    for properties, topic, queue in [
        ({"DELAY": "17"}, SCHEDULE, 16),
        ({"DELAY": "99", "TIMER_DELAY_SEC": "5"}, SCHEDULE, 17),
        ({"TIMER_DELAY_SEC": "3600"}, TIMERS, 0),
        (HALF, HALVES, 0),
    ]:
        for offset in range(2):
            reply = client.send(TOPIC, b"body", 2, properties)
            record = stored(client, reply)
            assert (record.topic, record.queue_id, record.sys_flag) == (topic, queue, 0)
            assert record.properties.items() >= {"REAL_TOPIC": TOPIC, "REAL_QID": "2"}.items()
            assert (reply.fields["queueId"], reply.fields["queueOffset"]) == ("2", str(offset))
            assert ("recallHandle" in reply.fields) == (topic == TIMERS)
    assert client.max_offset(TOPIC, 2) == 0
    assert send(client, {"DELAY": "99"}).properties["DELAY"] == "18"
    half = send(client, HALF, sysFlag=4)
    assert (half.sys_flag, half.properties["__transactionId__"]) == (0, half.properties["UNIQ_KEY"])


@pytest.mark.broker_settings(timerMaxDelaySec=YEAR_S, brokerName="b")
def test_timer_keeps_its_exact_time_beside_apaches_slot(client):
    second = (now_ms() + HOUR_MS) // 1000 * 1000
    for due, slot in [(second, second - 1000), (second + 1, second)]:
        reply = client.send(TOPIC, properties={"TIMER_DELIVER_MS": due, "UNIQ_KEY": "K"})
        properties = stored(client, reply).properties
        assert (int(properties["TIMER_DUE_MS"]), int(properties["TIMER_OUT_MS"])) == (due, slot)
        handle = base64.urlsafe_b64decode(reply.fields["recallHandle"] + "==")
        assert handle.decode() == f"v1 {TOPIC} b {slot + 1} K"
    for properties, ahead_ms in [
        ({"TIMER_DELAY_SEC": YEAR_S, "TIMER_DELAY_MS": 1}, YEAR_S * 1000),
        ({"TIMER_DELAY_MS": HOUR_MS, "TIMER_DELIVER_MS": 1}, HOUR_MS),
    ]:
        before = now_ms()
        assert (
            before
            <= int(send(client, properties).properties["TIMER_DUE_MS"]) - ahead_ms
            <= now_ms()
        )


def test_time_that_has_passed_or_was_waited_for_holds_nothing(client):
    for properties in [
        {"DELAY": "0"},
        {"TIMER_DELIVER_MS": now_ms() - 1},
        {"TIMER_DELIVER_MS": -(2**63)},
        {"TIMER_DELAY_SEC": -(2**63)},
        {"TIMER_DELAY_MS": "0"},
    ]:
        assert send(client, properties).topic == TOPIC
    delivered = {"TIMER_DELAY_SEC": "3600", "TIMER_OUT_MS": "1000"}
    sent_on = send(client, delivered)
    assert sent_on.topic == send(client, sent_on.properties).topic == TOPIC
    assert send(client, delivered | {"TIMER_DELIVER_MS": now_ms() + HOUR_MS}).topic == TIMERS


def test_sender_cannot_set_the_brokers_own_properties(client):
    keys = ["REAL_TOPIC", "REAL_QID", "TIMER_DUE_MS", "TIMER_ROLL_TIMES", "__transactionId__"]
    keys += ["TRANSACTION_CHECK_TIMES", "TRAN_PREPARED_QUEUE_OFFSET", "TIMER_OUT_MS"]
    keys += ["TIMER_CARRIED"]
    forged = dict.fromkeys(keys, "forged")
    for kind in [{}, {"DELAY": "18"}, {"TIMER_DELIVER_MS": now_ms() + HOUR_MS}, HALF]:
        assert "forged" not in send(client, forged | kind).properties.values()
    assert (
        "forged"
        not in stored(client, client.send_batch(TOPIC, [(b"a", forged)])).properties.values()
    )


@pytest.mark.broker_settings(timerWheelEnable=False, rejectTransactionMessage=True)
def test_settings_can_forbid_timers_and_transactions(client):
    timer = client.send(TOPIC, properties={"TIMER_DELAY_SEC": "1"})
    assert (timer.code, "timerWheelEnable" in timer.remark) == (Result.SYSTEM_ERROR, True)
    assert client.send(TOPIC, properties=HALF).code == Result.NO_PERMISSION
    retried = send(client, HALF | {"DELAY": "18"}, 0, RETRY, reconsumeTimes=1, sysFlag=4)
    assert (retried.topic, retried.sys_flag) == (SCHEDULE, 0)


def test_retry_past_its_limit_is_a_dead_letter_at_once(client):
    def retry(**fields):
        return send(client, {"DELAY": "18", "TIMER_DELAY_SEC": "60"}, 0, RETRY, **fields).topic

    assert retry(reconsumeTimes=16) == SCHEDULE
    assert retry(reconsumeTimes=17) == DEAD
    group = {"groupName": "billing", "retryMaxTimes": 1}
    client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body=group).ok()
    assert retry(reconsumeTimes=2) == DEAD
    assert retry(reconsumeTimes=2, maxReconsumeTimes=2) == SCHEDULE
    letters = client.pull_all(DEAD)
    assert [letter.reconsume_times for letter in letters] == [17, 2]
    assert not letters[0].properties.keys() & {"DELAY", "TIMER_DELAY_SEC", "REAL_TOPIC"}


def test_retry_is_a_dead_letter_while_its_group_holds_a_queue_lock(client):
    queue = {"topic": TOPIC, "brokerName": "b", "queueId": 0}
    lock = {"consumerGroup": "billing", "clientId": "c", "mqSet": [queue]}
    client.call(Request.LOCK_BATCH_MQ, body=lock).ok()
    assert send(client, {"DELAY": "18"}, 0, RETRY).topic == DEAD
    assert send(client, {"DELAY": "18"}, 0, "%RETRY%bill").topic == SCHEDULE
    client.call(Request.UNLOCK_BATCH_MQ, body=lock).ok()
    assert send(client, {"DELAY": "18"}, 0, RETRY).topic == SCHEDULE


def test_message_at_the_property_limit_can_still_be_sent_for_a_retry(client):
    consumed = send(client, {"k": "v" * (PROPERTIES_MAX - 3)}).properties
    consumed |= {"RETRY_TOPIC": "T" * 127, "ORIGIN_MESSAGE_ID": "F" * 56, "DELAY": "18"}
    consumed |= dict.fromkeys(["MIN_OFFSET", "MAX_OFFSET", "CONSUME_START_TIME"], str(2**62))
    assert send(client, consumed, 0, RETRY).topic == SCHEDULE
    client.send(RETRY, properties=consumed, reconsumeTimes=17).ok()
    [letter] = wait_until(lambda: client.pull_all(DEAD))
    assert letter.properties["k"] == consumed["k"]


def test_priority_chooses_the_queue_of_an_otherwise_plain_message(client):
    for priority, queue in [("0", 0), ("1", 1), ("99", 3), ("-1", 2), ("high", 2)]:
        reply = client.send(TOPIC, b"body", 2, {PRIORITY: priority})
        assert stored(client, reply).queue_id == int(reply.fields["queueId"]) == queue
    for kind in [{"__SHARDINGKEY": "k"}, {"DELAY": "18"}, HALF]:
        reply = client.send(TOPIC, b"body", 2, kind | {PRIORITY: "0"})
        assert reply.fields["queueId"] == "2"
        assert PRIORITY not in stored(client, reply).properties
    assert client.send_batch(TOPIC, [(b"a", {PRIORITY: "3"})]).ok().fields["queueId"] == "0"


@pytest.mark.broker_settings(enableTopicMessageTypeCheck=True, enableMixedMessageType=True)
def test_type_check_admits_only_the_topics_own_type(client):
    kinds = {
        "NORMAL": {},
        "FIFO": {"__SHARDINGKEY": "k"},
        "DELAY": {"DELAY": "18"},
        "TRANSACTION": HALF,
        "PRIORITY": {PRIORITY: "1"},
    }
    for topic in [*kinds, "MIXED"]:
        client.create_topic(topic, attributes=f"+message.type={topic}")
        for kind, properties in kinds.items():
            result = Result.SUCCESS if topic in (kind, "MIXED") else Result.MESSAGE_ILLEGAL
            assert client.send(topic, properties=properties).code == result, (topic, kind)
    ordered = (b"a", kinds["FIFO"])
    client.send_batch("FIFO", [ordered, ordered]).ok()
    assert "of type NORMAL" in client.send_batch("FIFO", [ordered, b"b"]).remark
    client.send(RETRY, properties=kinds["DELAY"]).ok()
