"""The Java clients find messages by key and by both kinds of id."""

import pytest

from interop.actors import bodies_of, numbered
from interop.clients import JAVA, using
from interop.driver import ClientError

# Apache indexes a message only some time after it has acknowledged it.
pytestmark = pytest.mark.crocket_only


@using(*JAVA)
def test_messages_are_found_by_each_of_their_keys(stock, topic):
    producer = stock.producer()
    bodies = numbered("order", 3)
    producer.send(topic, bodies, keys="Aa 订单")
    producer.send(topic, ["other"], keys="other")
    for key in ("Aa", "订单"):
        assert bodies_of(producer.call("query", topic=topic, key=key)) == bodies
    with pytest.raises(ClientError, match="no message"):
        producer.call("query", topic=topic, key="BB")


@using(*JAVA)
@pytest.mark.parametrize("kind", ["id", "offsetId"])
def test_a_message_is_found_by_either_id(stock, topic, kind):
    producer = stock.producer()
    bodies = numbered("order", 3)
    results = producer.send(topic, bodies)
    assert bodies_of(producer.call("view", topic=topic, id=r[kind]) for r in results) == bodies
