"""Push consumers whose callbacks fail or hang."""

import pytest

from client.test_push import QUICK_COMMITS, fill
from harness import wait_until
from interop.actors import bodies_of, numbered, unique

pytestmark = pytest.mark.broker_settings(messageDelayLevel="1s 1s 1s 1s 1s")
READ_ONLY = 4
SHORT_PAUSES = {"suspendCurrentQueueTimeMillis": 10, **QUICK_COMMITS}


def attempts(consumer, body):
    return [message["retries"] for message in list(consumer.events) if message["body"] == body]


def dead_letters(client, consumer, count=1):
    topic = f"%DLQ%{consumer.group}"
    wait_until(lambda: client.max_offset(topic) >= count, 60)
    return [record.body.decode() for record in client.pull_all(topic)]


@pytest.mark.threaded
def test_a_failure_comes_back_through_the_retry_topic(lib, client, topic):
    bodies = fill(client, topic, ["good", "bad", "fine"])
    consumer = lib.push(topic, failures={"bad": 1}, options=QUICK_COMMITS)
    wait_until(lambda: client.query_offset(consumer.group, topic) == 3)
    wait_until(lambda: attempts(consumer, "bad") == [0, 1], 60)
    assert sorted(consumer.bodies()) == sorted([*bodies, "bad"])
    assert consumer.events[-1]["topic"] == topic
    wait_until(lambda: client.query_offset(consumer.group, f"%RETRY%{consumer.group}") == 1)


def test_a_whole_batch_fails_together(lib, client, topic):
    bodies = fill(client, topic, numbered("m", 3))
    wait_until(lambda: client.max_offset(topic) == 3)
    options = {"consumeMessageBatchMaxSize": 3, "delayLevelWhenNextConsume": -1}
    consumer = lib.push(topic, failures={bodies[1]: 1}, options=options)
    assert sorted(dead_letters(client, consumer, 3)) == bodies


@pytest.mark.threaded
def test_a_callback_that_hangs_is_retried_and_the_commit_moves_on(lib, client, topic):
    fill(client, topic, ["stuck", "next"])
    consumer = lib.push(
        topic, hold=["stuck"], options={"consumeTimeoutMillis": 300} | QUICK_COMMITS
    )
    wait_until(lambda: client.query_offset(consumer.group, topic) == 2)
    wait_until(lambda: attempts(consumer, "stuck") == [0, 1], 60)
    assert "timed out" in lib.driver.log()


def test_a_failure_that_no_broker_takes_is_kept_and_tried_again(lib, client, topic):
    fill(client, topic, ["first", "bad", "last"])
    consumer = lib.push(topic, hold=["bad"], failures={"bad": 10**9}, options=SHORT_PAUSES)
    consumer.wait_for(["bad", "last"])
    client.create_topic(f"%RETRY%{consumer.group}", 1, perm=READ_ONLY)
    consumer.call("release")
    wait_until(lambda: attempts(consumer, "bad")[:3] == [0, 1, 2])
    wait_until(lambda: client.query_offset(consumer.group, topic) == 1)
    client.create_topic(f"%RETRY%{consumer.group}", 1)
    wait_until(lambda: client.query_offset(consumer.group, topic) == 3)
    wait_until(lambda: client.max_offset(f"%RETRY%{consumer.group}"))


def test_a_pause_holds_retries_and_new_messages_until_it_ends(lib, client, topic):
    fill(client, topic, ["bad", "last"])
    consumer = lib.push(
        topic, orderly=True, hold=["bad"], failures={"bad": 1}, options=SHORT_PAUSES
    )
    consumer.wait_for(["bad"])
    consumer.call("setPaused", paused=True)
    consumer.call("release")
    # Another group's retries take several times as long as this one's would.
    clock = lib.push(topic, orderly=True, failures={"bad": 5}, options=SHORT_PAUSES)
    clock.wait_for(["last"])
    assert consumer.bodies() == ["bad"]
    consumer.call("setPaused", paused=False)
    assert bodies_of(consumer.wait_for(["last"])) == ["bad", "bad", "last"]
    assert attempts(consumer, "bad") == [0, 1]


@pytest.mark.threaded
def test_an_orderly_failure_blocks_its_queue_until_it_succeeds(lib, client, topic):
    fill(client, topic, ["first", "bad", "last"])
    consumer = lib.push(topic, orderly=True, failures={"bad": 20}, options=SHORT_PAUSES)
    assert bodies_of(consumer.wait_for(["last"])) == ["first", *["bad"] * 21, "last"]
    assert attempts(consumer, "bad") == list(range(21))


def test_an_orderly_failure_blocks_no_other_queue_and_is_not_committed(lib, client, topic):
    fill(client, topic, ["first", "bad", "last"])
    options = {"consumeThreadMax": 1, "suspendCurrentQueueTimeMillis": 30000}
    consumer = lib.push(topic, orderly=True, failures={"bad": 1}, options=options)
    consumer.wait_for(["bad"])
    consumer.wait_for(fill(client, topic, ["other"], queue=1))
    consumer.stop()
    assert consumer.bodies() == ["first", "bad", "other"]
    wait_until(lambda: client.query_offset(consumer.group, topic) == 1)


def test_an_orderly_queue_moves_on_after_a_dead_letter(lib, client, topic):
    fill(client, topic, ["bad", "last"])
    options = SHORT_PAUSES | {"maxReconsumeTimes": 2}
    consumer = lib.push(topic, orderly=True, failures={"bad": 9}, options=options)
    assert bodies_of(consumer.wait_for(["last"])) == ["bad", "bad", "bad", "last"]
    assert dead_letters(client, consumer) == ["bad"]


@pytest.mark.parametrize("orderly", [False, True])
def test_a_broadcast_member_retries_by_itself_and_then_gives_up(lib, client, topic, orderly):
    fill(client, topic, ["bad", "last"])
    group, options = unique("group"), SHORT_PAUSES | {"maxReconsumeTimes": 2}
    consumer = lib.push(
        topic, group=group, broadcast=True, orderly=orderly, failures={"bad": 9}, options=options
    )
    wait_until(lambda: "giving up" in lib.driver.log())
    consumer.wait_for(["last"])
    assert attempts(consumer, "bad") == [0, 1, 2]
    assert client.max_offset(f"%DLQ%{group}") == client.max_offset(f"%RETRY%{group}") == 0
