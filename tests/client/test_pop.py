"""libcrocket's POP consumer."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Request, wait_until
from interop.actors import bodies_of, numbered
from interop.driver import ClientError

WAIT_MS = 60_000


def receive(consumer, count, **times):
    messages = []
    while len(messages) < count:
        batch = consumer.call("receive", count=count - len(messages), timeout_ms=WAIT_MS, **times)
        assert batch, f"only {bodies_of(messages)} came"
        messages += batch
    return messages


def ack(consumer, message):
    consumer.call("ack", delivery=message["delivery"])


def hide(consumer, message, invisible_ms):
    consumer.call("change", delivery=message["delivery"], invisible_ms=invisible_ms)


@pytest.mark.parametrize("plus", [False, pytest.param(True, marks=pytest.mark.full)])
def test_only_what_is_not_acknowledged_comes_again(lib, cluster, namesrv, plus):
    """Each round's last message shows that the time of those before it has passed."""
    broker = cluster.broker(namesrv, enableRetryTopicV2=plus)
    broker.connect().fill(broker.create_topic("space%T", 1), [b"a", b"b", b"c"])
    consumer = lib.start("pop", topic="T", options={"namespace": "space"})
    for retries, expected in enumerate(["abc", "bc", "c"]):
        time_ms = 500 if broker.server.name == "crocket" else 5000
        messages = receive(consumer, len(expected), invisible_ms=time_ms)
        assert sorted(bodies_of(messages)) == list(expected)
        assert {(m["topic"], m["retries"]) for m in messages} == {("T", retries)}
        ack(consumer, min(messages, key=lambda m: m["body"]))


def test_the_invisible_time_can_be_changed_and_the_message_still_acknowledged(lib, client, topic):
    client.fill(topic, [b"acknowledged", b"longer", b"shorter"])
    consumer = lib.start("pop", topic=topic)
    acknowledged, longer, shorter = receive(consumer, 3, invisible_ms=WAIT_MS)
    hide(consumer, acknowledged, 1000)
    ack(consumer, acknowledged)
    hide(consumer, longer, 1000)
    hide(consumer, longer, 10 * WAIT_MS)
    hide(consumer, shorter, 1100)
    assert bodies_of(consumer.call("receive", timeout_ms=WAIT_MS)) == ["shorter"]
    assert consumer.call("receive", timeout_ms=100) == []


def test_a_waiting_receive_is_woken_by_any_broker_and_hides_nothing_else(
    lib, cluster, namesrv, broker, topic
):
    other = cluster.broker(namesrv, brokerName="other")
    other.create_topic(topic)
    first, second = (lib.start("pop", topic=topic, group="G") for _ in range(2))
    assert first.call("receive", timeout_ms=200) == []
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(first.call, "receive", timeout_ms=10_000)
        other.connect().send(topic, b"one").ok()
        [message] = waiting.result()
    assert (message["body"], message["broker"]) == ("one", "other")
    broker.connect().send(topic, b"two").ok()
    [message] = receive(second, 1)
    assert (message["body"], message["retries"]) == ("two", 0)


@pytest.mark.broker_settings(enablePropertyFilter=True)
def test_subscriptions_filter_by_tag_and_by_sql(lib, broker, client, topic):
    for tag in ("BB", "other", "Aa"):  # The first and the last have the same hash.
        client.send(topic, tag.encode(), 0, {"TAGS": tag}).ok()
    consumer = lib.start("pop", topic=topic, tags="Aa")
    assert bodies_of(consumer.call("receive", timeout_ms=WAIT_MS)) == ["Aa"]
    consumer.call("subscribe", topic=broker.create_topic("numbers"), sql="n > 1")
    for number in "12":
        client.send("numbers", number.encode(), 0, {"n": number}).ok()
    assert bodies_of(consumer.call("receive", timeout_ms=WAIT_MS)) == ["2"]


def test_a_topic_is_found_once_it_exists(lib, broker, client):
    consumer = lib.start("pop", topic="later")
    assert consumer.call("receive", timeout_ms=50) == []
    client.send(broker.create_topic("later"), b"found").ok()
    assert bodies_of(consumer.call("receive", timeout_ms=10_000)) == ["found"]


def test_a_message_that_cannot_be_read_holds_up_no_other(lib, client, topic):
    client.send(topic, b"not zlib", sysFlag=1).ok()
    client.send(topic, b"good").ok()
    assert bodies_of(receive(lib.start("pop", topic=topic), 1)) == ["good"]


@pytest.mark.threaded
def test_threads_and_members_share_the_messages(lib, client, topic):
    members = [lib.start("pop", topic=topic, group="G", threads=3) for _ in range(2)]
    bodies = numbered("m", 200)
    for queue in range(4):
        client.fill(topic, [body.encode() for body in bodies[queue::4]], queue)
    wait_until(lambda: sum(len(member.events) for member in members) >= len(bodies), 60)
    assert sorted(members[0].bodies() + members[1].bodies()) == bodies


def test_receiving_and_acknowledging_go_on_after_a_restart(lib, broker, client, topic):
    client.send(topic, b"before").ok()
    consumer = lib.start("pop", topic=topic)
    [before] = receive(consumer, 1, invisible_ms=10 * WAIT_MS)
    broker.stop()
    with pytest.raises(ClientError, match=r"(NETWORK|NO_ROUTE): cannot acknowledge"):
        ack(consumer, before)
    assert consumer.call("receive", timeout_ms=50) == []
    broker.start().connect().send(topic, b"after").ok()
    ack(consumer, before)
    assert bodies_of(receive(consumer, 1)) == ["after"]


def test_a_refusal_and_a_mistake_are_reported(lib, client, topic):
    group = {"groupName": "barred", "consumeEnable": False}
    client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body=group).ok()
    consumer = lib.start("pop", topic=topic, group="barred")
    with pytest.raises(ClientError, match=f"DENIED: cannot pop {topic}"):
        consumer.call("receive", timeout_ms=WAIT_MS)
    for mistake in ({"count": 0}, {"invisible_ms": 0}, {"timeout_ms": -1}):
        with pytest.raises(ClientError, match="INVALID"):
            consumer.call("receive", **mistake)
    with pytest.raises(ClientError, match=r"INVALID: .*did not come from"):
        consumer.call("ack")
    with pytest.raises(ClientError, match=r"INVALID: .*cannot broadcast"):
        lib.start("pop", topic=topic, options={"messageModel": "BROADCASTING"})
