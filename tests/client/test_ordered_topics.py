"""A NameServer's layout of an ordered topic keeps each key in its queue."""

from contextlib import suppress

import pytest

from harness import Request, wait_until
from interop.driver import ClientError


@pytest.fixture
def namesrv(cluster):
    return cluster.namesrv(orderMessageEnable=True)


def set_layout(namesrv, topic, layout):
    fields = {"namespace": "ORDER_TOPIC_CONFIG", "key": topic, "value": layout}
    namesrv.connect().call(Request.PUT_KV_CONFIG, fields).ok()


def test_keys_of_an_absent_broker_fail_and_the_others_stay(lib, cluster, namesrv, broker, topic):
    set_layout(namesrv, topic, f"late:2;{broker.name}:3")
    producer = lib.producer()

    def place(**choice):
        [sent] = producer.send(topic, ["m"], **choice)
        return sent["broker"], sent["queue"]

    # The hash of "d" is 100.
    assert [place(order_key=key) for key in "fgh"] == [(broker.name, queue) for queue in range(3)]
    for choice in ({"order_key": "e"}, {"queue": 1}):
        with pytest.raises(ClientError, match="NO_ROUTE"):
            place(**choice)

    cluster.broker(namesrv, brokerName="late").create_topic(topic)

    def place_once_known():
        with suppress(ClientError):  # Each failure has the route fetched again.
            return place(order_key="e")

    assert wait_until(place_once_known) == place(queue=1) == ("late", 1)


@pytest.mark.parametrize("layout", ["a", "a:-1", "a:x", "a:1000000;b:1000000"])
def test_a_bad_layout_fails_a_send_with_the_cause(lib, namesrv, topic, layout):
    set_layout(namesrv, topic, layout)
    with pytest.raises(ClientError, match="orderTopicConf"):
        lib.producer().send(topic, ["m"], order_key="k")
