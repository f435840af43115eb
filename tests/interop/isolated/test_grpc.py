"""The stock gRPC client, through Apache's proxy. test_proxy.py runs these tests."""

import time

import pytest

from harness import Request, wait_until
from harness.proxy import running_proxy
from interop.actors import DELIVERY_TIMEOUT_S, bodies_of, numbered
from interop.launch import GRPC_CLIENT, launch

TOPICS = {
    "normal": "NORMAL",
    "retried": "NORMAL",
    "fifo": "FIFO",
    "timed": "DELAY",
    "transactional": "TRANSACTION",
}


@pytest.fixture(scope="module")
def grpc(shared_cluster, namesrv, tmp_path_factory):
    broker = shared_cluster.broker(
        namesrv, transactionTimeOut=500, transactionCheckInterval=500, transactionCheckMax=1000
    )
    for topic, kind in TOPICS.items():
        broker.create_topic(topic, 1, attributes=f"+message.type={kind}")
        group = {"groupName": f"{topic}-readers", "consumeMessageOrderly": kind == "FIFO"}
        broker.connect().call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body=group).ok()
    with (
        launch(GRPC_CLIENT, tmp_path_factory.mktemp("client")) as driver,
        running_proxy(tmp_path_factory.mktemp("proxy"), broker) as endpoint,
    ):
        driver.call("grpc.start", endpoint=endpoint, transactional_topic="transactional")
        for topic in TOPICS:
            driver.call("grpc.subscribe", topic=topic, group=f"{topic}-readers")
        yield driver


def receive(grpc, topic, count, ack=True):
    messages = []

    def has_all():
        for message in grpc.call("grpc.receive", topic=topic):
            messages.append(message)
            if ack:
                grpc.call("grpc.ack", id=message["id"])
        return len(messages) >= count

    wait_until(has_all, DELIVERY_TIMEOUT_S, f"{count} messages of {topic}")
    return messages


def test_a_normal_message_reaches_a_simple_consumer(grpc):
    sent = grpc.call("grpc.send", topic="normal", body="订单", properties={"colour": "red"})
    [message] = receive(grpc, "normal", 1)
    assert (message["id"], message["body"], message["attempt"]) == (sent, "订单", 1)
    assert message["properties"]["colour"] == "red"


def test_an_unacknowledged_message_comes_back(grpc):
    sent = grpc.call("grpc.send", topic="retried", body="again")
    receive(grpc, "retried", 1, ack=False)
    grpc.call("grpc.postpone", id=sent, invisible_ms=100)
    [message] = receive(grpc, "retried", 1)
    assert (message["id"], message["attempt"]) == (sent, 2)


def test_fifo_messages_wait_for_the_acknowledgement_of_earlier_ones(grpc):
    first, *rest = numbered("step", 20)
    sent = grpc.call("grpc.send", topic="fifo", body=first, message_group="order-1")
    assert bodies_of(receive(grpc, "fifo", 1, ack=False)) == [first]
    for body in rest:
        grpc.call("grpc.send", topic="fifo", body=body, message_group="order-1")
    assert grpc.call("grpc.receive", topic="fifo") == []
    grpc.call("grpc.ack", id=sent)
    assert bodies_of(receive(grpc, "fifo", len(rest))) == rest


def test_a_timed_message_is_not_early(grpc):
    due_ms = int(time.time() * 1000) + 1500
    grpc.call("grpc.send", topic="timed", body="later", due_ms=due_ms)
    [message] = receive(grpc, "timed", 1)
    assert message["body"] == "later"
    assert message["received_ms"] >= due_ms


def test_only_transactions_committed_at_once_or_on_a_check_back_arrive(grpc):
    topic = "transactional"
    for verdict in ("ROLLBACK", "COMMIT"):
        grpc.call("grpc.transact", topic=topic, body=verdict, verdict=verdict)
    for verdict in ("ROLLBACK", "COMMIT"):
        answer = {"on_check": verdict}
        grpc.call("grpc.transact", topic=topic, body=f"late {verdict}", properties=answer)
    assert bodies_of(receive(grpc, topic, 2)) == ["COMMIT", "late COMMIT"]
    asked = {"late ROLLBACK", "late COMMIT"}
    wait_until(lambda: asked <= set(bodies_of(grpc.events["checks"])), what="both check-backs")
    assert grpc.call("grpc.receive", topic=topic) == []
