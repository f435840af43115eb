"""Dead letters that mqadmin replays, as the stock Java consumer gets them."""

import pytest

from harness import Request, wait_until
from harness.commands import mqadmin_json
from interop.actors import DELIVERY_TIMEOUT_S, unique
from interop.clients import JAVA, using

JAVA_5 = "java-5.5.0"
FIELDS = {"tag": "paid", "keys": "order-17", "properties": {"colour": "red"}}


def wait_dead(broker, group, count):
    client = broker.connect()
    wait_until(lambda: client.max_offset(f"%DLQ%{group}") == count, DELIVERY_TIMEOUT_S, "a letter")
    broker.wait_routable(f"%DLQ%{group}")


def start_failing(stock, broker, topic, retries=0, **options):
    group = unique("group")
    broker.create_topic(f"%RETRY%{group}", 1)  # Or it is found only at the next rebalance.
    [sent] = stock.producer().send(topic, ["order"], **FIELDS)
    consumer = stock.start("failing", topic=topic, group=group, retries=retries, **options)
    wait_dead(broker, group, 1)
    return sent, consumer


def replay(stock, group):
    assert mqadmin_json("replayDlq", "-g", group, namesrv_addr=stock.namesrv)["replayed"] == 1


def assert_is_original(message, sent, topic):
    assert (message["id"], message["topic"], message["body"]) == (sent["id"], topic, "order")
    assert FIELDS["properties"].items() <= message["properties"].items()
    assert (message["properties"]["TAGS"], message["properties"]["KEYS"]) == ("paid", "order-17")


@using(*JAVA)
def test_a_mended_consumer_gets_its_letter_and_no_other_group_does(stock, broker, topic):
    bystander = stock.push(topic)
    sent, broken = start_failing(stock, broker, topic)
    broken.stop()
    replay(stock, broken.group)
    stock.producer().send(topic, ["later"])
    mended = stock.push(topic, group=broken.group, tags="paid")
    retries = f"%RETRY%{broken.group}"
    [message] = wait_until(
        lambda: [e for e in list(mended.events) if "RETRY_TOPIC" in e["properties"]],
        DELIVERY_TIMEOUT_S,
    )
    assert_is_original(message, sent, topic)
    assert broker.connect().max_offset(retries) == 1
    bystander.wait_for(["order", "later"])
    assert sorted(bystander.bodies()) == ["later", "order"]


@using(JAVA_5)
@pytest.mark.parametrize(
    "orderly",
    # Apache takes whatever is sent to an ordered group's retry topic for a new dead letter.
    [
        pytest.param(False, marks=pytest.mark.full),
        pytest.param(True, marks=pytest.mark.crocket_only),
    ],
)
def test_a_replayed_letter_has_all_its_retries_again(stock, broker, topic, orderly):
    sent, consumer = start_failing(stock, broker, topic, retries=1, orderly=orderly)
    replay(stock, consumer.group)
    wait_dead(broker, consumer.group, 2)
    wait_until(lambda: len(consumer.events) >= 4)
    assert len(consumer.events) == 4
    for message in consumer.events:
        assert_is_original(message, sent, topic)


@using(JAVA_5)
@pytest.mark.parametrize(
    "mode", [pytest.param([], marks=pytest.mark.full), ["--mode", "POP"]], ids=["worked-out", "pop"]
)
def test_a_popping_consumer_gets_its_letter(stock, broker, topic, mode):
    client, group = broker.connect(), unique("group")
    broker.create_topic(f"%RETRY%{group}", 1)
    request = {"topic": topic, "consumerGroup": group, "mode": "POP", "popShareQueueNum": 0}
    client.call(Request.SET_MESSAGE_REQUEST_MODE, body=request).ok()
    [sent] = stock.producer().send(topic, ["order"], **FIELDS)
    consumer = stock.start("pop", topic=topic, group=group, invisible_ms=60_000, retry_s=1)
    consumer.wait_for(["order"])
    back = {"group": group, "offset": int(sent["offsetId"][-16:], 16), "delayLevel": -1}
    back |= {"originTopic": topic, "unitMode": False}
    client.call(Request.CONSUMER_SEND_MSG_BACK, back).ok()  # As a proxy does.
    wait_dead(broker, group, 1)
    mqadmin_json("replayDlq", "-g", group, *mode, namesrv_addr=stock.namesrv)
    wait_until(lambda: len(consumer.events) == 2, DELIVERY_TIMEOUT_S)
    assert_is_original(consumer.events[1], sent, topic)
    assert consumer.events[1]["retries"] == 0


@using(JAVA_5)
def test_a_message_is_handed_to_one_consumer(stock, broker, topic):
    consumer = stock.push(topic)
    [sent] = stock.producer().send(topic, ["order"], **FIELDS)
    consumer.wait_for(["order"])
    [member] = broker.connect().consumer_ids(consumer.group)
    query = ("queryMsgById", "-t", topic, "-i", sent["id"], "-g", consumer.group, "-d", member)
    [message] = mqadmin_json(*query, namesrv_addr=stock.namesrv)["messages"]
    assert message["consumed"]["consumeResult"] == "CR_SUCCESS"
    wait_until(lambda: consumer.bodies() == ["order"] * 2)
