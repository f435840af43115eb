"""Push consumers: delivery, tags, order, broadcast and stored offsets."""

from harness import wait_until
from interop.actors import bodies_of, numbered, unique
from interop.clients import ALL, using


@using(*ALL)
def test_a_backlog_and_later_messages_arrive_once(stock, topic):
    producer = stock.producer()
    backlog, live = numbered("backlog", 150), numbered("live", 8)
    producer.send(topic, backlog)
    consumer = stock.push(topic)
    consumer.wait_for(backlog)
    producer.send(topic, live)
    assert sorted(bodies_of(consumer.wait_for(live))) == backlog + live


@using(*ALL)
def test_a_message_arrives_with_all_that_was_sent(stock, topic):
    properties = {"region": "华东", "note": 'a "quoted" \\ value'}
    fields = {"tag": "paid", "keys": "order-1 order-2", "queue": 3}
    [sent] = stock.producer().send(topic, ["订单 😀"], properties=properties, **fields)
    [message] = stock.push(topic, property_names=list(properties)).wait_for(["订单 😀"])
    assert message.items() >= {"id": sent["id"], "topic": topic, "offset": 0, **fields}.items()
    assert message["properties"].items() >= properties.items()


def assert_only_subscribed_tags_arrive(stock, topic, tags):
    producer = stock.producer()
    # The last message is a wanted one, so the consumer has been offered all the others.
    for tag in ["other", tags[0], "another", *tags[1:]]:
        producer.send(topic, [tag], tag=tag, queue=0)
    consumer = stock.push(topic, tags=" || ".join(tags))
    assert sorted(bodies_of(consumer.wait_for(tags))) == sorted(tags)


@using(*ALL)
def test_only_subscribed_tags_arrive(stock, topic):
    assert_only_subscribed_tags_arrive(stock, topic, ["created", "payment-completed"])


@using(*ALL, crocket_only=("go",))
def test_tags_outside_ascii_match(stock, topic):
    assert_only_subscribed_tags_arrive(stock, topic, ["订单", "😀"])


@using(*ALL)
def test_an_orderly_consumer_sees_each_queue_in_order(stock, topic):
    producer = stock.producer()
    sent = {queue: numbered(f"queue{queue}", 40) for queue in range(4)}
    for queue, bodies in sent.items():
        producer.send(topic, bodies, queue=queue)
    consumer = stock.push(topic, orderly=True)
    messages = consumer.wait_for(body for bodies in sent.values() for body in bodies)
    for queue, bodies in sent.items():
        assert bodies_of(message for message in messages if message["queue"] == queue) == bodies


@using(*ALL)
def test_each_broadcast_member_gets_every_message(stock, topic):
    group, producer = unique("broadcast"), stock.producer()
    members = [stock.push(topic, group=group, broadcast=True) for _ in range(2)]

    def every_member_reads_every_queue():
        # The C++ client starts at the end of each queue, whenever it gets there.
        for queue in range(4):
            producer.send(topic, ["probe"], queue=queue)
        return all(len({event["queue"] for event in list(m.events)}) == 4 for m in members)

    wait_until(every_member_reads_every_queue, timeout=60)
    bodies = numbered("news", 12)
    producer.send(topic, bodies)
    for member in members:
        received = bodies_of(member.wait_for(bodies))
        assert sorted(body for body in received if body != "probe") == bodies


@using(*ALL)
def test_a_group_resumes_where_it_stopped(stock, client, broker):
    topic = broker.create_topic(unique("resume"), queues=1)
    producer = stock.producer()
    before, after = numbered("before", 10), numbered("after", 10)
    producer.send(topic, before)
    first = stock.push(topic)
    first.wait_for(before)
    wait_until(lambda: client.query_offset(first.group, topic) == 10, timeout=60)
    first.stop()
    producer.send(topic, after)
    second = stock.push(topic, group=first.group)
    assert sorted(bodies_of(second.wait_for(after))) == after
