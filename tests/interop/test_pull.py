"""Pull consumers, and finding an offset by time."""

import time

from harness import wait_until
from interop.actors import bodies_of, numbered
from interop.clients import JAVA, using


def poll(consumer, count):
    messages = []

    def enough():
        messages.extend(consumer.call("poll"))
        return len(messages) >= count

    wait_until(enough, timeout=60)
    return bodies_of(messages)


def send_around_a_moment(stock, client, topic):
    """Sends three messages to queue 1, then two more, and returns a time between the groups."""
    producer = stock.producer()
    producer.send(topic, numbered("early", 3), queue=1)
    wait_until(lambda: client.max_offset(topic, 1) == 3)
    early_ms = client.pull_all(topic, 1)[-1].store_timestamp
    wait_until(lambda: time.time() * 1000 > early_ms + 10)
    producer.send(topic, numbered("late", 2), queue=1)
    wait_until(lambda: client.max_offset(topic, 1) == 5)
    # Apache 4.9 answers with the nearest message on either side, so stay close to the later one.
    return client.pull_all(topic, 1)[3].store_timestamp - 1


@using(*JAVA, "c")
def test_a_lite_pull_consumer_polls_its_tags_and_commits(stock, client, topic):
    producer, wanted = stock.producer(), numbered("wanted", 12)
    producer.send(topic, numbered("other", 4), tag="other", queue=2)
    producer.send(topic, wanted, tag="wanted", queue=2)
    consumer = stock.start("pull", topic=topic, tags="wanted")
    assert poll(consumer, 12) == wanted
    consumer.call("commit")
    consumer.stop()
    wait_until(lambda: client.query_offset(consumer.group, topic, 2) == 16)


@using(*JAVA)
def test_a_lite_pull_consumer_seeks_to_a_time(stock, client, topic):
    moment_ms = send_around_a_moment(stock, client, topic)
    consumer = stock.start("pull")
    assert consumer.call("offsetForTime", topic=topic, queue=1, time_ms=0) == 0
    assert consumer.call("offsetForTime", topic=topic, queue=1, time_ms=moment_ms) == 3
    consumer.call("assign", topic=topic, queue=1)
    # Java's seek races with a pull that is bringing messages, so let it reach the end first.
    assert poll(consumer, 5) == numbered("early", 3) + numbered("late", 2)
    consumer.call("seek", topic=topic, queue=1, offset=3)
    assert poll(consumer, 2) == numbered("late", 2)


@using("go")
def test_a_go_pull_consumer_reads_from_a_time(stock, client, broker, topic):
    moment_ms = send_around_a_moment(stock, client, topic)
    consumer = stock.start("pull", topic=topic)
    queue = {"topic": topic, "broker": broker.name, "queue": 1}
    assert consumer.call("offsetForTime", time_ms=moment_ms, **queue) == 3
    assert bodies_of(consumer.call("read", offset=3, **queue)) == numbered("late", 2)


@using("cpp")
def test_a_cpp_pull_consumer_drains_its_tags(stock, client, topic):
    producer, wanted = stock.producer(), numbered("wanted", 12)
    producer.send(topic, wanted, tag="wanted")
    producer.send(topic, numbered("other", 4), tag="other")
    wait_until(lambda: sum(client.max_offset(topic, queue) for queue in range(4)) == 16)
    messages = stock.start("pull").call("drain", topic=topic, tags="wanted")
    assert sorted(bodies_of(messages)) == wanted
