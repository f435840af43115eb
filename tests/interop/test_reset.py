"""Live consumers follow an offset reset. Most clients take 10 to 30 s to restart a queue."""

from contextlib import closing

import pytest

from harness import Request, wait_until
from interop.actors import DELIVERY_TIMEOUT_S, Library, bodies_of, numbered, unique
from interop.clients import ALL, JAVA, using

pytestmark = pytest.mark.crocket_only
COUNT, TARGET = 20, 5


def reset(client, group, topic, offset):
    fields = {"topic": topic, "group": group, "timestamp": 0, "queueId": 0, "offset": offset}
    client.call(Request.INVOKE_BROKER_TO_RESET_OFFSET, fields | {"isForce": True}).ok()


def wait_committed(client, consumer, topic, offset):
    wait_until(lambda: client.query_offset(consumer.group, topic) == offset, DELIVERY_TIMEOUT_S)


def assert_push_consumers_go_back(stock, broker):
    topic, client = broker.create_topic(unique("topic"), 1), broker.connect()
    consumers = [stock.push(topic, orderly=orderly) for orderly in (False, True)]
    bodies = numbered("m", COUNT)
    client.fill(topic, [body.encode() for body in bodies])
    for consumer in consumers:
        consumer.wait_for(bodies)
        reset(client, consumer.group, topic, TARGET)
    for consumer in consumers:
        wait_until(lambda c=consumer: len(c.events) >= 2 * COUNT - TARGET, DELIVERY_TIMEOUT_S)
    client.fill(topic, [b"next"])
    for consumer in consumers:
        assert sorted(bodies_of(consumer.wait_for(["next"]))[COUNT:]) == [*bodies[TARGET:], "next"]
        wait_committed(client, consumer, topic, COUNT + 1)


@using("java-5.5.0", "cpp", "c")
def test_push_consumers_go_back(stock, broker):
    assert_push_consumers_go_back(stock, broker)


@pytest.mark.full
@using("java-4.9.5", "go")
def test_push_consumers_of_slower_clients_go_back(stock, broker):
    assert_push_consumers_go_back(stock, broker)


@pytest.mark.full
@using(*ALL)
def test_push_consumers_go_back_when_told_by_a_request(stock, cluster):
    namesrv = cluster.namesrv()
    broker = cluster.broker(namesrv, useServerSideResetOffset=False)
    with closing(Library(stock.name, stock.driver, namesrv.address)) as library:
        assert_push_consumers_go_back(library, broker)


@using(*JAVA, "c")
def test_a_lite_pull_consumer_goes_back_though_it_commits_its_old_position(stock, broker, client):
    topic, bodies = broker.create_topic(unique("topic"), 1), numbered("m", COUNT)
    client.fill(topic, [body.encode() for body in bodies])
    consumer, polled = stock.start("pull", topic=topic, tags="*"), []

    def has_polled(count):
        polled.extend(bodies_of(consumer.call("poll")))
        return len(polled) >= count

    wait_until(lambda: has_polled(COUNT), DELIVERY_TIMEOUT_S)
    reset(client, consumer.group, topic, TARGET)
    consumer.call("commit")
    wait_until(lambda: has_polled(2 * COUNT - TARGET), DELIVERY_TIMEOUT_S)
    assert polled == bodies + bodies[TARGET:]
    consumer.call("commit")
    consumer.stop()
    wait_committed(client, consumer, topic, COUNT)
