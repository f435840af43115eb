"""Clients with tracing on leave traces that can be found by message id."""

import pytest

from harness import Cluster, Request, wait_until
from interop.actors import DELIVERY_TIMEOUT_S
from interop.clients import JAVA, using

TRACE_TOPIC = "RMQ_SYS_TRACE_TOPIC"


@pytest.fixture(scope="module")
def traced_cluster(tmp_path_factory, server):
    with Cluster(tmp_path_factory.mktemp("trace"), server) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def namesrv(traced_cluster):
    return traced_cluster.namesrv()


@pytest.fixture(scope="module")
def broker(traced_cluster, namesrv):
    broker = traced_cluster.broker(namesrv, traceTopicEnable=True, autoCreateTopicEnable=False)
    broker.wait_routable(TRACE_TOPIC)
    return broker


@pytest.mark.full  # Clients gather traces for seconds before they send them.
@using(*JAVA, "go")
def test_trace_of_a_send_is_found_by_the_messages_id(stock, broker, topic):
    message_id = stock.start("trace").call("send", messages=[{"topic": topic, "body": "traced"}])
    query = {"topic": TRACE_TOPIC, "key": message_id, "maxNum": 8}
    query |= {"beginTimestamp": 0, "endTimestamp": 2**62}
    client = broker.connect()
    [trace] = wait_until(
        lambda: client.call(Request.QUERY_MESSAGE, query).records(), DELIVERY_TIMEOUT_S
    )
    fields = trace.body.decode().split("\x01")
    assert fields[0] == "Pub"
    assert {"DefaultRegion", topic, message_id} <= set(fields)
