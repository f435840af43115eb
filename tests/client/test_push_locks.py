"""Orderly consumers read a queue only while its broker has locked it for them."""

import pytest

from client.test_push import fill
from harness import Request, wait_until
from interop.actors import bodies_of, numbered, unique


class Rival:
    """Another member's hold on queue 0."""

    def __init__(self, broker, topic, group):
        self.client = broker.connect()
        queue = {"topic": topic, "brokerName": broker.name, "queueId": 0}
        self.body = {"consumerGroup": group, "clientId": "rival", "mqSet": [queue]}

    def lock(self):
        reply = self.client.call(Request.LOCK_BATCH_MQ, body=self.body)
        return bool(reply.ok().json()["lockOKMQSet"])

    def unlock(self):
        self.client.call(Request.UNLOCK_BATCH_MQ, body=self.body).ok()


def test_a_queue_is_read_from_where_the_locks_last_owner_left_it(lib, broker, client, topic):
    group = unique("group")
    rival = Rival(broker, topic, group)
    assert rival.lock()
    bodies = fill(client, topic, numbered("m", 6))
    consumer = lib.push(topic, group=group, orderly=True)
    consumer.wait_for(fill(client, topic, ["other"], queue=1))
    client.commit_offset(group, topic, 0, 4)
    rival.unlock()
    assert bodies_of(consumer.wait_for(bodies[4:])) == ["other", *bodies[4:]]
    assert not rival.lock()
    consumer.stop()
    wait_until(rival.lock)


@pytest.mark.threaded
def test_a_queue_changes_hands_only_after_its_callback_has_returned(lib, client, topic):
    sent = [fill(client, topic, numbered(f"q{queue}", 3), queue) for queue in range(4)]
    heads = [bodies[0] for bodies in sent]
    first = lib.push(topic, orderly=True, hold=heads)
    first.wait_for(heads)
    second = lib.push(topic, orderly=True, group=first.group)
    wait_until(lambda: len(first.call("held")) <= 3)
    assert second.bodies() == []
    first.call("release")
    wait_until(lambda: len(first.events) + len(second.events) >= 12)
    assert len(second.events) == 4
    for queue, bodies in enumerate(sent):
        assert bodies_of(m for m in first.events + second.events if m["queue"] == queue) == bodies


@pytest.mark.full
@pytest.mark.crocket_only
def test_a_member_that_has_lost_its_lock_stops_and_starts_afresh(lib, broker, client, topic):
    consumer = lib.push(topic, orderly=True)
    consumer.wait_for(fill(client, topic, ["before"]))
    client = broker.restart().connect()  # A broker forgets its locks.
    rival = Rival(broker, topic, consumer.group)
    assert rival.lock()
    wait_until(lambda: "lost the lock" in lib.driver.log(), 40)
    fill(client, topic, ["the rival's", "after"])
    consumer.wait_for(fill(client, topic, ["other"], queue=1))
    client.commit_offset(consumer.group, topic, 0, 2)
    rival.unlock()
    assert bodies_of(consumer.wait_for(["after"])) == ["before", "other", "after"]
