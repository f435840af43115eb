"""Requests and their replies, between libcrocket's producers and consumers."""

import pytest

from harness import wait_until
from interop.actors import numbered
from interop.driver import ClientError


def questions(topic, bodies):
    return [{"topic": topic, "body": body} for body in bodies]


@pytest.mark.threaded
def test_threads_that_ask_at_once_each_get_their_own_reply(lib, topic):
    pair = lib.start("request", topic=topic)
    bodies = [*numbered("question", 16), "compressed " * 1000]
    assert pair.call("ask_all", messages=questions(topic, bodies)) == [f"re: {b}" for b in bodies]


def test_replies_need_no_topic_in_the_namespace(lib, broker, namesrv):
    broker.create_topic("space%T")
    pair = lib.start("request", topic="T", options={"namespace": "space"})
    assert pair.call("ask", messages=questions("T", ["who"])) == "re: who"
    assert not namesrv.brokers_of("space%DefaultCluster_REPLY_TOPIC")


def test_a_reply_may_come_through_a_broker_without_the_topic(lib, cluster, namesrv, topic):
    cluster.broker(namesrv, brokerName="other")
    lib.start("request", topic=topic, options={"retryTimesWhenSendFailed": 0})
    asker = lib.start("request")
    for body in numbered("question", 4):
        assert asker.call("ask", messages=questions(topic, [body])) == f"re: {body}"


def test_a_late_reply_is_not_taken_for_the_next(lib, topic):
    asker = lib.start("request")
    with pytest.raises(ClientError, match=r"TIMEOUT: .*no reply came in 500 ms"):
        asker.call("ask", messages=questions(topic, ["first"]), timeout_ms=500)
    lib.start("request", topic=topic)
    assert asker.call("ask", messages=questions(topic, ["second"])) == "re: second"


def test_only_a_request_can_be_answered(lib, client, topic):
    client.send(topic, b"plain").ok()
    pair = lib.start("request", topic=topic)
    wait_until(lambda: pair.events)
    assert "is no request" in pair.events[0]["error"]
    with pytest.raises(ClientError, match=r"INVALID: .*time-out"):
        pair.call("ask", messages=questions(topic, ["x"]), timeout_ms=0)
