"""What each stock producer sends is stored intact."""

import zlib

import pytest

from harness import wait_until
from interop.actors import numbered, unique
from interop.clients import ALL, JAVA, using
from interop.driver import ClientError

COMPRESSED = 0x1


def stored(client, topic, count):
    """The records of all four queues, once there are `count`."""
    wait_until(lambda: sum(client.max_offset(topic, queue) for queue in range(4)) >= count)
    return [record for queue in range(4) for record in client.pull_all(topic, queue)]


def texts(records):
    return [record.body.decode() for record in records]


@using(*ALL)
@pytest.mark.parametrize("mode", ["sync", "async", "oneway"])
def test_each_send_is_stored_once(stock, client, topic, mode):
    bodies = numbered(mode, 20)
    stock.producer().send(topic, bodies, mode)
    assert sorted(texts(stored(client, topic, 20))) == bodies


@using(*ALL)
def test_acknowledgements_carry_the_id_and_queue_offset(stock, client, topic):
    results = stock.producer().send(topic, numbered("m", 5), queue=2)
    records = stored(client, topic, 5)
    assert [result["offset"] for result in results] == [0, 1, 2, 3, 4]
    assert [result["id"] for result in results] == [r.properties["UNIQ_KEY"] for r in records]
    assert {record.queue_id for record in records} == {2}


@using(*ALL, crocket_only=("cpp",))
def test_a_batch_becomes_consecutive_messages_of_one_queue(stock, client, topic):
    bodies = numbered("batch", 10)
    stock.producer().send(topic, bodies, "batch", tag="bulk")
    records = stored(client, topic, 10)
    assert texts(records) == bodies
    assert [record.queue_offset for record in records] == list(range(10))
    assert {record.properties["TAGS"] for record in records} == {"bulk"}


@using(*ALL, "c")
def test_a_large_body_is_stored_compressed_and_delivered_whole(stock, client, topic):
    body = "".join(numbered("large", 10_000))  # The C++ client stops at 128 KiB.
    stock.producer().send(topic, [body])
    [record] = stored(client, topic, 1)
    assert record.sys_flag & COMPRESSED
    assert zlib.decompress(record.body).decode() == body
    assert len(stock.push(topic).wait_for([body])) == 1


@using(*ALL, "c")
def test_the_first_send_creates_the_topic(stock, namesrv, broker):
    topic = unique("new")
    stock.producer().send(topic, ["first"])
    broker.wait_routable(topic)
    assert namesrv.route(topic)["queueDatas"][0]["writeQueueNums"] == 4
    stock.push(topic).wait_for(["first"])


@using(*JAVA)
def test_a_producer_can_use_the_vip_port(stock, client, topic):
    stock.producer(vip=True).send(topic, ["vip"])
    assert texts(stored(client, topic, 1)) == ["vip"]


@using(*JAVA)
def test_a_refused_send_tells_the_application_why(stock, topic):
    with pytest.raises(ClientError, match=r"(?i)CODE: 13 .*DESC: .*properties"):
        stock.producer().send(topic, ["body"], properties={"too long": "x" * 40_000})
