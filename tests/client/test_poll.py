"""The poll consumer: what a poll gives, and what is committed when."""

import time

import pytest

from harness import wait_until
from interop.actors import bodies_of, numbered
from interop.driver import ClientError

FIRST, END = -2, -1
AUTO = {"autoCommit": True, "persistConsumerOffsetInterval": 20}


def fill(client, topic, bodies, queue=0):
    end = client.max_offset(topic, queue) + len(bodies)
    client.fill(topic, [body.encode() for body in bodies], queue)
    wait_until(lambda: client.max_offset(topic, queue) == end)
    return bodies


def poll(consumer, count):
    """Exactly so many messages, with no poll after the last."""
    messages = []
    while len(messages) < count:
        polled = consumer.call("poll", count=count - len(messages), timeout_ms=30_000)
        assert polled
        messages += polled
    assert len(messages) == count
    return bodies_of(messages)


def test_polls_give_each_queue_in_order_and_then_nothing(lib, client, topic):
    sent = [fill(client, topic, numbered(f"q{queue}", 70), queue) for queue in range(4)]
    consumer = lib.start("pull", topic=topic, tags="*", options={"pullThresholdForQueue": 10})
    polled = poll(consumer, 280)
    assert [[body for body in polled if body in bodies] for bodies in sent] == sent
    assert consumer.call("poll", timeout_ms=0) == []
    assert consumer.call("poll", timeout_ms=20) == []


def test_only_a_commit_records_and_only_what_was_polled(lib, client, topic):
    sent = fill(client, topic, numbered("m", 20))
    consumer = lib.start("pull", topic=topic, tags="*")
    assert poll(consumer, 5) == sent[:5]
    consumer.call("commit")
    assert client.query_offset(consumer.group, topic) == 5
    assert poll(consumer, 3) + poll(consumer, 3) == sent[5:11]
    consumer.stop()
    assert poll(lib.start("pull", group=consumer.group, topic=topic, tags="*"), 15) == sent[5:]


def test_auto_commit_stays_one_poll_behind(lib, other_lib, client, topic):
    sent = fill(client, topic, numbered("m", 20))
    doomed = other_lib().start("pull", topic=topic, queues=[0], options=AUTO)
    poll(doomed, 5)
    poll(doomed, 1)
    wait_until(lambda: client.query_offset(doomed.group, topic) == 5)
    doomed.driver.kill()
    heir = lib.start("pull", group=doomed.group, topic=topic, queues=[0], options=AUTO)
    assert poll(heir, 4) == sent[5:9]
    heir.stop()
    wait_until(lambda: client.query_offset(heir.group, topic) == 9)


def test_a_queue_that_is_taken_away_keeps_what_may_be_unfinished(lib, client, topic):
    sent = fill(client, topic, numbered("m", 5))
    consumer = lib.start("pull", topic=topic, queues=[0], options=AUTO)
    poll(consumer, 2)
    poll(consumer, 1)
    consumer.call("assign", topic=topic, queues=[])
    consumer.call("assign", topic=topic, queues=[0])
    assert poll(consumer, 3) == sent[2:]


def test_an_assigned_consumer_reads_those_queues_alone(lib, client, topic):
    sent = [fill(client, topic, numbered(f"q{queue}", 3), queue) for queue in range(4)]
    consumer = lib.start("pull", topic=topic, queues=[1, 2])
    assert sorted(poll(consumer, 6)) == sent[1] + sent[2]
    consumer.call("assign", topic=topic, queues=[2, 3])
    fill(client, topic, ["unwanted"], 1)
    assert poll(consumer, 3) == sent[3]
    assert consumer.call("poll") == []


def test_a_seek_discards_what_was_pulled_ahead(lib, client, topic):
    sent = fill(client, topic, numbered("m", 50))
    consumer = lib.start("pull", topic=topic, tags="*")
    assert poll(consumer, 1) == sent[:1]
    for offset, expected in [(40, 40), (7, 7), (FIRST, 0)]:
        consumer.call("seek", topic=topic, queue=0, offset=offset)
        assert poll(consumer, 2) == sent[expected : expected + 2]
    consumer.call("seek", topic=topic, queue=0, offset=END)
    consumer.call("commit")
    assert client.query_offset(consumer.group, topic) == 50
    fill(client, topic, ["new"])
    assert poll(consumer, 1) == ["new"]
    consumer.call("seek", topic=topic, queue=0, offset=3)
    consumer.call("commit")
    assert client.query_offset(consumer.group, topic) == 3


def test_a_seek_to_a_time_finds_the_first_message_since(lib, client, topic):
    early = fill(client, topic, numbered("early", 3))
    early_ms = client.pull_all(topic)[-1].store_timestamp
    wait_until(lambda: time.time() * 1000 > early_ms + 10)
    late = fill(client, topic, numbered("late", 2))
    consumer = lib.start("pull", topic=topic, queues=[0])
    consumer.call("seek", topic=topic, queue=0, time_ms=early_ms + 1)
    assert poll(consumer, 2) == late
    consumer.call("seek", topic=topic, queue=0, time_ms=0)
    assert poll(consumer, 5) == early + late


def test_a_paused_queue_gives_nothing_until_it_is_resumed(lib, client, topic):
    held = fill(client, topic, numbered("held", 5))
    consumer = lib.start("pull", topic=topic, tags="*")
    assert poll(consumer, 1) == held[:1]
    consumer.call("setPaused", paused=True, topic=topic, queue=0)
    other = fill(client, topic, numbered("other", 2), 1)
    assert poll(consumer, 2) == other
    consumer.call("seek", topic=topic, queue=0, offset=2)
    assert consumer.call("poll") == []
    consumer.call("setPaused", paused=False)
    assert poll(consumer, 3) == held[2:]


def test_mistakes_are_named_and_change_nothing(lib, client, topic):
    sent = fill(client, topic, numbered("m", 3))
    consumer = lib.start("pull", topic=topic, queues=[0])
    subscriber = lib.start("pull", topic=topic, tags="*")
    for actor, verb, arguments, cause in [
        (consumer, "poll", {"count": 0}, "at least one"),
        (consumer, "poll", {"timeout_ms": -1}, "negative"),
        (consumer, "seek", {}, "needs a queue"),
        (consumer, "seek", {"queue": 1}, topic),
        (consumer, "seek", {"queue": 0, "offset": 4}, "offset"),
        (consumer, "seek", {"queue": 0, "offset": -3}, "offset"),
        (consumer, "seek", {"queue": 0, "time_ms": -1}, "1970"),
        (consumer, "assign", {"queues": [99]}, "NULL"),
        (subscriber, "assign", {"queues": [0]}, "subscri"),
    ]:
        with pytest.raises(ClientError, match=f"INVALID.*{cause}"):
            actor.call(verb, topic=topic, **arguments)
    assert poll(consumer, 3) == sent


def test_a_commit_that_cannot_be_stored_fails(lib, broker, client, topic):
    fill(client, topic, ["m"])
    consumer = lib.start("pull", topic=topic, queues=[0])
    poll(consumer, 1)
    broker.stop()
    with pytest.raises(ClientError, match=r"NETWORK|NO_ROUTE"):
        consumer.call("commit")
    broker.start()
    consumer.stop()


@pytest.mark.threaded
def test_threads_that_poll_together_get_each_message_once(lib, client, topic):
    consumer = lib.start("pull", topic=topic, tags="*", options=AUTO)
    consumer.call("keepPolling")
    sent = [body for q in range(4) for body in fill(client, topic, numbered(f"q{q}", 200), q)]
    consumer.wait_for(sent)
    consumer.stop()
    assert sorted(consumer.bodies()) == sent
    wait_until(lambda: {client.query_offset(consumer.group, topic, q) for q in range(4)} == {200})
