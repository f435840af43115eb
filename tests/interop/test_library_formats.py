"""libcrocket and Java agree on codecs, namespaces and the trace."""

import pytest

from harness import wait_until
from interop.actors import DELIVERY_TIMEOUT_S, unique

CLIENTS = ["java-5.5.0", pytest.param("java-4.9.5", marks=pytest.mark.full)]
pytestmark = [pytest.mark.libcrocket, pytest.mark.parametrize("stock", CLIENTS, indirect=True)]

CODEC_FLAGS = {"ZLIB": 0x301, "LZ4": 0x101, "ZSTD": 0x201}


def test_each_codec_is_read_in_both_directions(stock, library, broker):
    lib, topic, sent = library("c"), broker.create_topic(unique("topic"), queues=1), {}
    for codec, flags in CODEC_FLAGS.items():
        for producer in (
            stock.producer(codec=codec),
            lib.producer(options={"compressType": codec}),
        ):
            # The longer body spans several of LZ4's blocks.
            bodies = [f"{producer.name} 说" * repeat for repeat in (200, 8000)]
            producer.send(topic, bodies)
            sent |= dict.fromkeys(bodies, flags)
    for consumer in (stock.push(topic), lib.push(topic)):
        assert len(consumer.wait_for(sent)) == len(sent)
    stored = broker.connect().pull_all(topic)
    assert [record.sys_flag & 0x701 for record in stored] == list(sent.values())


def test_a_namespace_is_shared(stock, library, broker):
    lib, topic, options = library("c"), unique("topic"), {"namespace": "shop"}
    broker.create_topic(f"shop%{topic}")
    stock.producer(**options).send(topic, ["from Java"])
    lib.producer(options=options).send(topic, ["from C"])
    for consumer in (stock.push(topic, **options), lib.push(topic, options=options)):
        assert {m["topic"] for m in consumer.wait_for(["from Java", "from C"])} == {topic}


def test_apache_reads_the_trace(stock, library, broker, topic):
    lib, trace_topic = library("c"), broker.create_topic(unique("trace"), queues=1)
    options = {"enableTrace": True, "traceTopic": trace_topic}
    producer, consumer = lib.start("transaction", options=options), lib.push(topic, options=options)
    verdicts = {"local": "commit", "check": "commit"}
    message = {"topic": topic, "body": "traced", "tag": "paid", "properties": verdicts}
    producer.call("send", messages=[message])
    [received] = consumer.wait_for(["traced"])
    client = broker.connect()

    def whole_trace():
        body = b"".join(record.body for record in client.pull_all(trace_topic)).decode()
        records = stock.driver.call("trace.decode", body=body)
        return len(records) == 4 and sorted(records, key=lambda record: record["kind"])

    end, pub, after, before = records = wait_until(whole_trace, DELIVERY_TIMEOUT_S)
    assert [r["kind"] for r in records] == ["EndTransaction", "Pub", "SubAfter", "SubBefore"]
    assert {record["id"] for record in records} == {received["id"]}
    assert {(r["group"], r["topic"], r["tag"]) for r in (pub, end)} == {
        (producer.group, topic, "paid")
    }
    assert end["verdict"] == "COMMIT_MESSAGE"
    assert before["group"] == consumer.group
    assert pub["success"]
    assert after["success"]
