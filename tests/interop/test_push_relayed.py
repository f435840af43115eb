"""Apache's broker relays an administrator's requests to libcrocket's push consumer."""

from contextlib import closing

import pytest

from harness import Request
from harness.apache import Apache
from interop.actors import Library, unique
from interop.clients import using

pytestmark = [pytest.mark.full, pytest.mark.crocket_only]


@using("c")
def test_running_info_and_direct_consumption_pass_through_apache(stock, cluster):
    namesrv = cluster.namesrv()
    broker = cluster.broker(namesrv, server=Apache("5.5.0", heap="256m"))
    topic, client = broker.create_topic(unique("topic"), 1), broker.connect()
    place = client.send(topic, b"hello").ok().fields["msgId"]
    with closing(Library(stock.name, stock.driver, namesrv.address)) as library:
        consumer = library.push(topic)
        consumer.wait_for(["hello"])
        [member] = client.consumer_ids(consumer.group)
        fields = {"consumerGroup": consumer.group, "clientId": member}
        info = client.call(Request.GET_CONSUMER_RUNNING_INFO, fields | {"jstackEnable": False})
        assert topic in info.ok().json()["statusTable"]
        fields |= {"msgId": place, "topic": topic}
        result = client.call(Request.CONSUME_MESSAGE_DIRECTLY, fields).ok().json()
        assert result["consumeResult"] == "CR_SUCCESS"
    assert consumer.bodies() == ["hello", "hello"]
