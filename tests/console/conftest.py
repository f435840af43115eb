"""Each module's tests share one console and one broker, and stay apart by their names."""

import pytest

from harness import SERVERS, Cluster
from harness.client import consumer_data
from harness.codes import Request
from harness.console import Console


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("console"), SERVERS["crocket"]) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def console(shared_cluster):
    return Console(shared_cluster, consoleAllowedHosts="mq.example, Other.Example")


@pytest.fixture(scope="module")
def broker(shared_cluster, console):
    return shared_cluster.broker(
        console.namesrv, brokerRole="ASYNC_MASTER", traceTopicEnable="true"
    )


@pytest.fixture
def bury(broker, client):
    """Has a new group give up on new messages, and returns them."""

    def bury(group, bodies):
        topic = broker.create_topic(f"{group}-input", queues=1)
        client.heartbeat(f"{group}@1", [consumer_data(group, {topic: "*"})]).ok()
        for i, body in enumerate(bodies):
            client.send(topic, body, properties={"UNIQ_KEY": f"{i:032X}", "KEYS": f"k{i}"}).ok()
        records = client.pull_all(topic)
        for record in records:
            fields = {"offset": record.commit_log_offset, "group": group, "delayLevel": -1}
            client.call(Request.CONSUMER_SEND_MSG_BACK, fields | {"originTopic": topic}).ok()
        broker.wait_routable(f"%DLQ%{group}")
        return records

    return bury
