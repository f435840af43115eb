"""The JSON files under config/ in the store."""

import json
import shutil

import pytest

from harness import SERVERS, Request, wait_until

pytestmark = pytest.mark.crocket_only


def exported(broker, name, table):
    """Parsed as strict JSON. The file is briefly missing while it becomes the backup."""
    try:
        return json.loads((broker.store / "config" / name).read_text())[table]
    except FileNotFoundError:
        return {}


def make_changes(client, topic):
    client.send(topic).ok()
    client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body={"groupName": topic}).ok()
    client.commit_offset(topic, topic, 0, 1)


def shows_changes(broker, topic, suffix=""):
    offsets = exported(broker, f"consumerOffset.json{suffix}", "offsetTable")
    return (
        topic in exported(broker, f"topics.json{suffix}", "topicConfigTable")
        and topic in exported(broker, f"subscriptionGroup.json{suffix}", "subscriptionGroupTable")
        and offsets.get(f"{topic}@{topic}") == {"0": 1}
    )


@pytest.mark.threaded
def test_changes_are_exported_soon_and_at_a_stop_with_the_last_copy_kept(broker, client):
    make_changes(client, "first")
    wait_until(lambda: shows_changes(broker, "first"), timeout=45, what="the export")
    make_changes(client, "second")
    broker.stop()
    assert shows_changes(broker, "second")
    assert shows_changes(broker, "first", ".bak")


def test_a_damaged_export_loses_nothing_and_is_written_again(broker, client):
    make_changes(client, "orders")
    broker.stop()
    broker.start().kill()
    for path in (broker.store / "config").iterdir():
        path.write_bytes(b"\0" * 10)
    assert broker.start().connect().query_offset("orders", "orders") == 1
    broker.stop()
    assert shows_changes(broker, "orders")


def test_a_failed_export_is_logged_while_the_broker_serves(cluster, namesrv):
    broker = cluster.broker(namesrv, start=False)
    (broker.store / "config" / "topics.json.bak" / "in-the-way").mkdir(parents=True)
    broker.start().stop()
    client = broker.start().connect()
    wait_until(lambda: "cannot export topics.json" in broker.log(), what="the warning")
    client.send("orders").ok()

    broker.process.terminate()
    assert broker.wait_exit() == 1
    assert "not ready for Apache RocketMQ: cannot export topics.json" in broker.log()
    assert (broker.store / "commitlog" / "crocket.open").exists()


@pytest.mark.full
@pytest.mark.parametrize("apache", ["apache-5.5.0", "apache-4.9.5"])
def test_apache_loads_the_exports(cluster, broker, client, apache):
    client.create_topic("orders", queues=3, attributes="+message.type=FIFO")
    make_changes(client, "orders")
    broker.stop()
    theirs = cluster.broker(server=SERVERS[apache], start=False)
    shutil.copytree(broker.store / "config", theirs.store / "config")
    client = theirs.start().connect()
    topics = client.call(Request.GET_ALL_TOPIC_CONFIG).ok().json()["topicConfigTable"]
    assert topics["orders"]["readQueueNums"] == 3
    groups = client.call(Request.GET_ALL_SUBSCRIPTIONGROUP_CONFIG).ok().json()
    assert groups["subscriptionGroupTable"]["orders"]["retryMaxTimes"] == 16
    assert client.query_offset("orders", "orders") == 1
