"""Push consumers: the threads, batches, commits and closing."""

from contextlib import suppress

import pytest

from harness import wait_until
from interop.actors import bodies_of, numbered, unique
from interop.driver import ClientError

QUICK_COMMITS = {"persistConsumerOffsetInterval": 20}
both_ways = pytest.mark.parametrize("orderly", [False, True], ids=["concurrent", "orderly"])


def fill(client, topic, bodies, queue=0):
    client.send_batch(topic, [body.encode() for body in bodies], queue=queue).ok()
    return bodies


@pytest.mark.threaded
def test_blocked_callbacks_use_every_thread_and_no_more(lib, client, topic):
    bodies = fill(client, topic, numbered("m", 12))
    consumer = lib.push(topic, hold=bodies, options={"consumeThreadMax": 5})
    consumer.wait_for(bodies[:5])
    consumer.call("release")
    messages = consumer.wait_for(bodies)
    assert sorted(bodies_of(messages)) == bodies
    assert max(message["running"] for message in messages) == 5


@both_ways
def test_batches_fill_up_to_their_limit(lib, client, topic, orderly):
    bodies = fill(client, topic, numbered("m", 20))
    wait_until(lambda: client.max_offset(topic) == 20)
    consumer = lib.push(topic, orderly=orderly, options={"consumeMessageBatchMaxSize": 8})
    messages = consumer.wait_for(bodies)
    assert sorted(bodies_of(messages)) == bodies
    assert max(message["batch"] for message in messages) == 8


def test_a_running_callback_holds_back_the_commit(lib, client, topic):
    bodies = fill(client, topic, numbered("m", 10))
    consumer = lib.push(topic, hold=[bodies[3]], options=QUICK_COMMITS)
    consumer.wait_for(bodies)
    wait_until(lambda: client.query_offset(consumer.group, topic) == 3)
    consumer.call("release")
    wait_until(lambda: client.query_offset(consumer.group, topic) == 10)


def test_what_a_killed_member_had_not_finished_comes_again(lib, other_lib, client, topic):
    bodies = fill(client, topic, numbered("m", 10))
    first = other_lib().push(topic, hold=[bodies[3]], options=QUICK_COMMITS)
    wait_until(lambda: client.query_offset(first.group, topic) == 3)
    first.driver.kill()
    second = lib.push(topic, group=first.group)
    assert sorted(bodies_of(second.wait_for(bodies[3:]))) == bodies[3:]


@pytest.mark.threaded
@both_ways
@pytest.mark.parametrize("linger_ms", [50, pytest.param(3500, marks=pytest.mark.full)])
def test_closing_waits_for_a_callback_and_commits_it(lib, client, topic, orderly, linger_ms):
    consumer = lib.push(topic, orderly=orderly, hold=["slow"], linger_ms=linger_ms)
    consumer.wait_for(fill(client, topic, ["slow"]))
    consumer.stop()
    wait_until(lambda: client.query_offset(consumer.group, topic) == 1)


@pytest.mark.threaded
@both_ways
def test_closing_under_load_loses_and_repeats_nothing(lib, client, topic, orderly):
    bodies = [
        b for queue in range(4) for b in fill(client, topic, numbered(f"q{queue}", 500), queue)
    ]
    group, seen = unique("group"), []
    while len(seen) < len(bodies):
        consumer = lib.push(topic, group=group, orderly=orderly, options={"pullBatchSize": 8})
        wait_until(lambda c=consumer: c.events)
        consumer.stop()
        seen += consumer.bodies()
    assert sorted(seen) == bodies


@both_ways
def test_closing_with_the_broker_gone_loses_no_failure(lib, broker, client, topic, orderly):
    fill(client, topic, ["bad"])
    first = lib.push(topic, orderly=orderly, hold=["bad"], failures={"bad": 10**9})
    first.wait_for(["bad"])
    broker.stop()
    first.call("release")
    with suppress(ClientError):  # It says so if it had an offset to commit.
        first.call("stop", timeout_ms=200)
    broker.start()
    [again] = lib.push(topic, group=first.group, orderly=orderly).wait_for(["bad"])
    assert again["retries"] == 0


@both_ways
def test_consuming_goes_on_after_a_broker_restart(lib, broker, client, topic, orderly):
    consumer = lib.push(topic, orderly=orderly)
    before = fill(client, topic, numbered("before", 5))
    consumer.wait_for(before)
    after = fill(broker.restart().connect(), topic, numbered("after", 5))
    assert sorted(bodies_of(consumer.wait_for(after))) == after + before


@pytest.mark.crocket_only
@pytest.mark.parametrize("orderly", [False, pytest.param(True, marks=pytest.mark.full)])
def test_consuming_goes_on_after_a_failover(lib, cluster, namesrv, orderly):
    group = cluster.failover_group(namesrv)
    topic, old = group.create_topic(unique("topic"), 1), group.master()
    consumer = lib.push(topic, orderly=orderly)
    before = fill(old.connect(), topic, numbered("before", 5))
    consumer.wait_for(before)
    old.kill()
    client = group.master(other_than=old).connect()
    wait_until(lambda: client.send(topic, b"after").code == 0)
    assert set(bodies_of(consumer.wait_for(["after"]))) == {"after", *before}
    wait_until(lambda: client.query_offset(consumer.group, topic) == client.max_offset(topic), 30)
