"""SQL92 subscriptions in pulls, pops and notifications."""

import time

import pytest

from harness import Request, Result, consumer_data, wait_until
from harness.client import GROUP
from harness.pops import begin_pop, messages_of, pop, pop_reply

TOPIC = "orders"
RETRY = f"%RETRY%{GROUP}"
NOTIFICATION = 200054
FOREVER_MS = 60_000  # Longer than a connection waits, so a lost wake-up fails its test.

pytestmark = pytest.mark.broker_settings(enablePropertyFilter="true")


@pytest.fixture(autouse=True)
def topic(client):
    client.create_topic(TOPIC)


def send(client, body, **properties):
    client.fill(TOPIC, [body], properties=properties)


def send_many(client, count, **properties):
    for _ in range(count // 1000):
        client.send_batch(TOPIC, [(b"other", properties)] * 1000).ok()


def bodies(messages):
    return [message.body for message in messages]


def for_pull(expression):
    return {"subscription": expression, "expressionType": "SQL92"}


def for_pop(expression):
    return {"exp": expression, "expType": "SQL92"}


def pulled(client, expression):
    return bodies(client.pull_all(TOPIC, **for_pull(expression)))


def subscription(expression, version=1):
    data = {"topic": TOPIC, "subString": expression, "expressionType": "SQL92"}
    return data | {"subVersion": version}


def subscribe(client, expression, version=1):
    data = [subscription(expression, version)]
    client.heartbeat("c", [consumer_data(GROUP, {}, subscriptionDataSet=data)]).ok()


def check(client, expression):
    body = {"clientId": "c", "group": GROUP, "subscriptionData": subscription(expression)}
    return client.call(Request.CHECK_CLIENT_CONFIG, body=body)


def begin_notification(client, expression, poll_ms=0):
    fields = {"consumerGroup": GROUP, "topic": TOPIC, "queueId": -1, "pollTime": poll_ms}
    fields["bornTime"] = int(time.time() * 1000)
    return client.begin(NOTIFICATION, fields | for_pop(expression))


def every_use_of(client, expression):
    subscribe(client, expression)
    return [
        check(client, expression),
        client.pull(TOPIC, **for_pull(expression)),
        client.pull(TOPIC, subscription=None, expressionType="SQL92"),
        pop_reply(client, TOPIC, **for_pop(expression)),
        client.reply(begin_notification(client, expression)),
    ]


def test_a_pull_takes_only_what_is_true(client):
    send(client, b"missing", TAGS="paid")
    send(client, b"text", a="seven")
    send(client, b"small", a="3")
    send(client, b"large", a="7", TAGS="paid")
    check(client, "a > 5").ok()
    assert pulled(client, "a > 5") == [b"large"]
    assert pulled(client, "NOT (a > 5)") == [b"small"]
    assert pulled(client, "a IS NULL") == [b"missing"]
    assert pulled(client, "TAGS = 'paid'") == [b"missing", b"large"]


@pytest.mark.crocket_only
@pytest.mark.parametrize("expression", ["a < 10xyz", "a > 5 AND"])
def test_a_bad_expression_fails_every_request_that_uses_it(client, expression):
    send(client, b"order", a="7")
    for reply in every_use_of(client, expression):
        assert reply.code == Result.SUBSCRIPTION_PARSE_FAILED
        assert "position" in reply.remark
        assert "expected" in reply.remark
    assert bodies(pop(client, TOPIC)) == [b"order"]


@pytest.mark.crocket_only
@pytest.mark.broker_settings(enablePropertyFilter="false")
def test_when_filtering_is_off_the_error_names_the_setting(client):
    for reply in every_use_of(client, "a > 5"):
        assert reply.code == Result.SYSTEM_ERROR
        assert "enablePropertyFilter" in reply.remark


def test_one_text_is_a_different_filter_for_each_type(client):
    send(client, b"tagged", TAGS="a = 1")
    send(client, b"one", a="1")
    for _ in range(2):
        assert pulled(client, "a = 1") == [b"one"]
        assert bodies(client.pull_all(TOPIC, subscription="a = 1")) == [b"tagged"]


@pytest.mark.threaded
@pytest.mark.crocket_only
def test_waiting_requests_are_answered_only_for_a_match(broker, client):
    waiter = broker.connect()
    pull = waiter.begin_pull(TOPIC, suspend_ms=FOREVER_MS, **for_pull("a > 5"))
    popped = begin_pop(waiter, TOPIC, group="poppers", poll_ms=FOREVER_MS, **for_pop("a > 5"))
    waiter.max_offset(TOPIC)  # A connection's requests are handled in order.
    send_many(client, 2000, a="1")
    wait_until(lambda: waiter.max_offset(TOPIC) == 2000, what="the other messages")
    assert not waiter.replies
    send(client, b"wanted", a="9")
    assert bodies(waiter.reply(pull).ok().records()) == [b"wanted"]
    assert bodies(messages_of(waiter.reply(popped), TOPIC, "poppers")) == [b"wanted"]


@pytest.mark.crocket_only
def test_a_notification_waits_for_a_match(client):
    send(client, b"other", a="1")
    assert client.reply(begin_notification(client, "a > 5")).ok().fields["hasMsg"] == "false"
    notification = begin_notification(client, "a > 5", FOREVER_MS)
    client.fill(TOPIC, [b"other"] * 5, properties={"a": "1"})  # After a long scan it may guess.
    assert notification not in client.replies
    send(client, b"wanted", a="9")
    assert client.reply(notification).ok().fields["hasMsg"] == "true"


@pytest.mark.crocket_only
def test_a_waiting_pull_follows_a_changed_subscription(client):
    subscribe(client, "a = 1")
    pull = client.begin_pull(TOPIC, subscription=None, suspend_ms=FOREVER_MS)
    subscribe(client, "a = 2", version=2)
    send(client, b"two", a="2")
    assert bodies(client.reply(pull).ok().records()) == [b"two"]


def test_a_pop_filters_its_retries_too(client):
    for number in "123":
        send(client, number.encode(), a=number)
    assert bodies(pop(client, TOPIC, invisible_ms=1, **for_pop("a > 1"))) == [b"2", b"3"]
    assert bodies(pop(client, TOPIC, poll_ms=FOREVER_MS, **for_pop("a = 3"))) == [b"3"]


@pytest.mark.crocket_only
@pytest.mark.parametrize(("setting", "expected"), [("false", [b"1", b"2"]), ("true", [b"2"])])
def test_pulled_retries_are_filtered_again_if_asked(cluster, namesrv, setting, expected):
    settings = {"enablePropertyFilter": "true", "messageDelayLevel": "0s"}
    broker = cluster.broker(namesrv, brokerName="other", filterSupportRetry=setting, **settings)
    client = broker.connect()
    client.create_topic(TOPIC)
    subscribe(client, "a = 2")
    for number in "12":
        send(client, number.encode(), a=number)
    for record in client.pull_all(TOPIC):
        fields = {"offset": record.commit_log_offset, "group": GROUP, "delayLevel": 1}
        client.call(Request.CONSUMER_SEND_MSG_BACK, fields | {"originTopic": TOPIC}).ok()
    wait_until(lambda: client.max_offset(RETRY) == 2, what="the retries")
    assert bodies(client.pull_all(RETRY)) == expected


@pytest.mark.threaded
@pytest.mark.crocket_only
@pytest.mark.parametrize("terms", [1, 200, 400], ids=["short", "slow", "too long for a loop"])
def test_a_long_scan_misses_nothing(client, terms):
    expression = " OR ".join(["a = 777"] * terms)
    for body in (b"first", b"second"):
        send_many(client, 2000, a="1")
        send(client, body, a="777")
    assert pulled(client, expression) == [b"first", b"second"]
    popped = []
    while len(popped) < 2:
        popped += bodies(pop(client, TOPIC, poll_ms=FOREVER_MS, **for_pop(expression)))
    assert popped == [b"first", b"second"]


@pytest.mark.crocket_only
def test_nothing_is_skipped_for_a_script_that_cannot_answer(client):
    send(client, b"decided", a="1")
    send(client, b"rejected", a="2", b="no")
    send(client, b"undecided", a="2", b="yes")
    expression = "a = 1 OR (b = 'yes' AND SCRIPT('absent'))"
    reply = client.pull(TOPIC, **for_pull(expression)).ok()
    assert (bodies(reply.records()), reply.fields["nextBeginOffset"]) == ([b"decided"], "2")
    assert client.pull(TOPIC, offset=2, **for_pull(expression)).code == Result.SYSTEM_ERROR
    assert bodies(pop(client, TOPIC, **for_pop(expression))) == [b"decided"]
    assert pop_reply(client, TOPIC, **for_pop(expression)).code == Result.SYSTEM_ERROR
    assert bodies(pop(client, TOPIC)) == [b"undecided"]
