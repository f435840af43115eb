"""What an administrator can ask of a push consumer through its broker."""

from contextlib import closing

import pytest

from client.test_push import fill
from harness import Request, Result, wait_until
from harness.fastjson import object_key
from harness.tap import Tap
from interop.actors import Library, numbered

INFO, DIRECT = Request.GET_CONSUMER_RUNNING_INFO, Request.CONSUME_MESSAGE_DIRECTLY
DIRECT_WAITING_MAX = 64


@pytest.fixture
def tap(broker):
    with Tap(broker.port) as tap:
        yield tap


@pytest.fixture
def lib(driver, namesrv, broker, tap):
    """Its routes lead to the tap."""

    def reroute(body):
        return body.replace(broker.address.encode(), tap.address.encode())

    with Tap(namesrv.port, reroute) as routes, closing(Library("c", driver, routes.address)) as lib:
        yield lib


def stored(client, broker, body):
    """The record of a message in a topic that nobody subscribes to."""
    topic = broker.create_topic(body, 1)
    client.fill(topic, [body.encode()])
    return client.pull(topic).ok().body


def test_running_info_shows_subscriptions_queues_and_rates(lib, tap, broker, client, topic):
    bodies = fill(client, topic, numbered("m", 5))
    consumer = lib.push(topic, orderly=True, hold=[bodies[2]])
    consumer.wait_for(bodies[:3])
    info = tap.ask(INFO, {"consumerGroup": consumer.group}).ok().json()
    assert info["properties"]["PROP_CONSUMEORDERLY"] == "true"
    assert info["properties"]["PROP_THREADPOOL_CORE_SIZE"] == "4"
    assert {s["topic"] for s in info["subscriptionSet"]} == {topic, f"%RETRY%{consumer.group}"}
    queue = info["mqTable"][object_key(brokerName=broker.name, queueId=0, topic=topic)]
    assert (queue["commitOffset"], queue["cachedMsgMinOffset"], queue["locked"]) == (2, 2, True)
    assert info["statusTable"][topic]["consumeOKTPS"] > 0
    assert info["statusTable"][topic]["consumeFailedMsgs"] == 0


@pytest.mark.threaded
def test_a_message_is_consumed_directly_and_never_retried(lib, tap, broker, client, topic):
    consumer = lib.push(topic, failures={"direct": 1}, options={"delayLevelWhenNextConsume": -1})
    fields = {"consumerGroup": consumer.group, "brokerName": broker.name}
    record = stored(client, broker, "direct")
    results = [tap.ask(DIRECT, fields, record).ok().json()["consumeResult"] for _ in range(2)]
    assert results == ["CR_LATER", "CR_SUCCESS"]
    wait_until(lambda: consumer.bodies() == ["direct", "direct"])
    assert consumer.events[0]["broker"] == broker.name
    assert client.max_offset(f"%DLQ%{consumer.group}") == 0


def test_bad_requests_are_refused_and_consuming_goes_on(lib, tap, broker, client, topic):
    consumer = lib.push(topic)
    fields, record = {"consumerGroup": consumer.group}, stored(client, broker, "direct")
    assert "not in the group" in tap.ask(INFO, {"consumerGroup": "other"}).remark
    assert "checksum" in tap.ask(DIRECT, fields, record.replace(b"direct", b"damage")).remark
    for size in range(0, len(record), 7):
        assert tap.ask(DIRECT, fields, record[:size]).code == Result.SYSTEM_ERROR
    assert len(consumer.wait_for(fill(client, topic, ["plain"]))) == 1


def test_direct_requests_wait_in_a_bounded_queue(lib, tap, broker, client, topic):
    consumer = lib.push(topic, hold=["stuck"], options={"consumeThreadMax": 1})
    consumer.wait_for(fill(client, topic, ["stuck"]))
    record = stored(client, broker, "direct")
    for _ in range(DIRECT_WAITING_MAX + 1):
        tap.begin(DIRECT, {"consumerGroup": consumer.group}, record)
    assert tap.next_answer().code == Result.SYSTEM_BUSY
