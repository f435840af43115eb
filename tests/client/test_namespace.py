"""A namespace is on the wire, and never in what the library shows."""

from harness import wait_until
from interop.actors import unique


def test_namespaces_keep_equal_topics_and_groups_apart(lib, broker):
    topic, group, client = unique("topic"), unique("group"), broker.connect()
    consumers = {}
    for space in ("east", "west"):
        broker.create_topic(f"{space}%{topic}", queues=1)
        options = {"namespace": space}
        [receipt] = lib.producer(options=options).send(topic, [space])
        assert receipt["topic"] == topic
        consumers[space] = lib.push(topic, group=group, options=options)
    for space, consumer in consumers.items():
        assert [(m["topic"], m["body"]) for m in consumer.wait_for([space])] == [(topic, space)]
        consumer.stop()
        wire_group, wire_topic = f"{space}%{group}", f"{space}%{topic}"
        wait_until(lambda g=wire_group, t=wire_topic: client.query_offset(g, t, 0) == 1)


def test_every_kind_of_send_goes_to_the_namespace(lib, broker):
    topic, client = unique("topic"), broker.connect()
    wire_topic = broker.create_topic(f"shop%{topic}", queues=1)
    producer, modes = lib.producer(options={"namespace": "shop"}), ["sync", "async", "batch"]
    for mode in modes:
        producer.send(topic, [mode], mode)
    producer.send(wire_topic, ["named in full"])
    producer.send(topic, ["oneway"], "oneway")
    wait_until(lambda: client.max_offset(wire_topic) == 5)
    bodies = [record.body.decode() for record in client.pull_all(wire_topic)]
    assert bodies == [*modes, "named in full", "oneway"]


def test_a_retry_and_a_dead_letter_stay_in_the_namespace(lib, broker):
    topic, group, client = unique("topic"), unique("group"), broker.connect()
    broker.create_topic(f"shop%{topic}")
    broker.create_topic(f"%RETRY%shop%{group}", queues=1)
    options = {"namespace": "shop", "delayLevelWhenNextConsume": 1}
    lib.producer(options=options).send(topic, ["poison"])
    consumer = lib.start("failing", topic=topic, group=group, retries=1, options=options)
    wait_until(lambda: client.max_offset(f"%DLQ%shop%{group}"), what="the dead letter")
    assert [(m["topic"], m["retries"]) for m in consumer.events] == [(topic, 0), (topic, 1)]
    broker.wait_routable(f"%DLQ%shop%{group}")
    [dead] = lib.push(f"%DLQ%{group}", options=options).wait_for(["poison"])
    assert dead["topic"] == f"%DLQ%{group}"


def test_polls_and_transactions_use_the_namespace(lib, broker):
    topic, options = unique("topic"), {"namespace": "shop"}
    broker.create_topic(f"shop%{topic}", queues=1)
    message = {"topic": topic, "body": "x", "properties": {"local": "commit", "check": "commit"}}
    lib.start("transaction", options=options).call("send", messages=[message])
    consumer = lib.start("pull", topic=topic, tags="*", options=options)
    assert [m["topic"] for m in wait_until(lambda: consumer.call("poll"))] == [topic]
    consumer.call("commit")
    client = broker.connect()
    wait_until(lambda: client.query_offset(f"shop%{consumer.group}", f"shop%{topic}", 0) == 1)
