"""What push and poll consumers share: subscriptions, shares, start positions and offsets."""

import time

import pytest

from harness import Request, wait_until
from harness.replicas import wait_copied, wait_knows_topic
from interop.actors import bodies_of, numbered, unique
from interop.driver import ClientError


def ask(consumer, verb, **arguments):
    return consumer.driver.call(f"consumer.{verb}", name=consumer.name, **arguments)


def put(client, topic, *bodies, **properties):
    end = client.max_offset(topic) + len(bodies)
    for body in bodies:
        client.send(topic, body.encode(), 0, properties).ok()
    wait_until(lambda: client.max_offset(topic) == end)


def in_order(lib, topic, group=None, tags="*", **options):
    group = group or unique("group")
    return lib.push(topic, group=group, tags=tags, options={"consumeThreadMax": 1, **options})


@pytest.mark.threaded
@pytest.mark.parametrize(
    ("strategy", "shares"), [("AVG", [[0, 1], [2, 3]]), ("AVG_BY_CIRCLE", [[0, 2], [1, 3]])]
)
def test_members_share_the_queues_and_take_them_back(lib, topic, strategy, shares):
    options = {"allocateMessageQueueStrategy": strategy}
    first = in_order(lib, topic, instanceName="a", **options)
    assert ask(first, "assignment") == [0, 1, 2, 3]
    second = in_order(lib, topic, first.group, instanceName="b", **options)
    wait_until(lambda: [ask(member, "assignment") for member in (first, second)] == shares)
    second.stop()
    wait_until(lambda: ask(first, "assignment") == [0, 1, 2, 3])


def test_tags_are_compared_as_text_and_the_commit_passes_the_rest(lib, client, topic):
    for tag in ("Aa", "BB", "c", "d"):  # The first two have one hash.
        put(client, topic, tag, TAGS=tag)
    consumer = in_order(lib, topic, tags="Aa || c", persistConsumerOffsetInterval=20)
    wait_until(lambda: client.query_offset(consumer.group, topic) == 4)
    assert bodies_of(consumer.wait_for(["c"])) == ["Aa", "c"]


@pytest.mark.threaded
def test_subscriptions_change_while_it_runs(lib, broker, client, topic):
    consumer = in_order(lib, topic, tags="old")
    ask(consumer, "subscribe", topic=topic, tags="new")
    put(client, topic, "unwanted", TAGS="old")
    put(client, topic, "wanted", TAGS="new")
    assert bodies_of(consumer.wait_for(["wanted"])) == ["wanted"]
    ask(consumer, "unsubscribe", topic=topic)
    assert ask(consumer, "assignment") == []
    wait_until(lambda: client.query_offset(consumer.group, topic) == 2)

    later = unique("later")
    ask(consumer, "subscribe", topic=later)
    put(client, broker.create_topic(later, 1), "at last")
    consumer.wait_for(["at last"])


@pytest.mark.broker_settings(enablePropertyFilter=True)
def test_sql_selects_and_mistakes_are_named(lib, client, topic):
    put(client, topic, "small", n="1")
    put(client, topic, "large", n="9")
    with pytest.raises(ClientError, match=r"INVALID.*refuses the expression"):
        lib.push(topic, sql="n >")
    consumer = lib.push(topic, sql="n > 5")
    assert bodies_of(consumer.wait_for(["large"])) == ["large"]
    for mistake in ({"sql": "n >"}, {"tags": "||"}, {"topic": "a b"}, {"topic": ""}):
        with pytest.raises(ClientError, match="INVALID"):
            ask(consumer, "subscribe", **{"topic": topic, **mistake})
    with pytest.raises(ClientError, match="started already"):
        ask(consumer, "startAgain")


def test_a_broadcaster_begins_where_it_is_told_and_resumes_from_its_file(
    lib, client, topic, tmp_path
):
    def start(name, where, **more):
        local = {"messageModel": "BROADCASTING", "localOffsetStoreDir": str(tmp_path)}
        where = f"CONSUME_FROM_{where}"
        return in_order(lib, topic, "g", instanceName=name, consumeFromWhere=where, **local, **more)

    put(client, topic, "old")
    since = int(time.time() * 1000) + 2
    wait_until(lambda: time.time() * 1000 > since)
    put(client, topic, "recent")
    first, last = start("first", "FIRST_OFFSET"), start("last", "LAST_OFFSET")
    timed = start("timed", "TIMESTAMP", consumeTimestampMillis=since)
    put(client, topic, "new")
    assert bodies_of(first.wait_for(["new"])) == ["old", "recent", "new"]
    assert bodies_of(timed.wait_for(["new"])) == ["recent", "new"]
    assert bodies_of(last.wait_for(["new"])) == ["new"]
    with pytest.raises(ClientError, match="its own instanceName"):
        start("last", "LAST_OFFSET")

    last.stop()
    put(client, topic, "meanwhile")
    assert bodies_of(start("last", "LAST_OFFSET").wait_for(["meanwhile"])) == ["meanwhile"]
    assert client.query_offset("g", topic, setZeroIfNotFound=False) is None

    first.stop()
    (tmp_path / "g" / "first.json").write_text('{"offs')
    with pytest.raises(ClientError, match=r"ERR_IO.*first.json is damaged"):
        start("first", "LAST_OFFSET")


@pytest.mark.parametrize("by_broker", [True, False])
def test_a_reset_takes_it_back(lib, cluster, namesrv, by_broker):
    broker = cluster.broker(namesrv, useServerSideResetOffset=by_broker)
    topic, client = broker.create_topic(unique("topic"), 1), broker.connect()
    bodies = numbered("m", 5)
    put(client, topic, *bodies)
    consumer = in_order(lib, topic, persistConsumerOffsetInterval=20)
    wait_until(lambda: client.query_offset(consumer.group, topic) == 5)
    names = {"topic": topic, "group": consumer.group}
    fields = names | {"timestamp": 0, "isForce": True, "queueId": -1, "offset": -1}
    client.call(Request.INVOKE_BROKER_TO_RESET_OFFSET, fields).ok()
    wait_until(lambda: len(consumer.events) >= 10, timeout=60)
    assert consumer.bodies() == bodies + bodies


def test_it_reads_from_the_slave_while_the_master_is_down(lib, cluster, namesrv):
    master, slave = cluster.group(namesrv, slaveReadEnable=True)
    topic = master.create_topic(unique("topic"), 1)
    bodies = numbered("m", 20)
    put(master.connect(), topic, *bodies)
    wait_copied(master, slave, topic)
    wait_knows_topic(slave, topic)
    options = {"pullBatchSize": 1, "pullThresholdForQueue": 1}
    consumer = lib.push(topic, hold=bodies[:1], options=options)
    consumer.wait_for(bodies[:1])
    master.kill()
    consumer.call("release")
    assert bodies_of(consumer.wait_for(bodies)) == bodies
