"""Operators' reports, and the questions that the broker passes on to consumers."""

import time
import uuid

import pytest

from harness.client import consumer_data
from harness.cluster import Cluster
from harness.codes import Request, Result
from harness.fastjson import object_key
from harness.transactions import PRODUCERS, Half
from harness.wire import Frame

RESPONSE_FLAG = 1
LONG_MAX = 2**63 - 1


@pytest.fixture(scope="module")
def broker(tmp_path_factory, server):
    with Cluster(tmp_path_factory.mktemp("inspection"), server) as cluster:
        yield cluster.broker(recallMessageEnable=True, enablePropertyFilter=True)


@pytest.fixture
def topic(client):
    name = f"T{uuid.uuid4().hex}"
    client.create_topic(name, 2)
    return name


@pytest.fixture
def group(client):
    name = f"G{uuid.uuid4().hex}"
    client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body={"groupName": name}).ok()
    return name


def join(broker, client_id, group, topic, tags="*"):
    consumer = broker.connect()
    consumer.heartbeat(client_id, [consumer_data(group, {topic: tags})]).ok()
    return consumer


def answer(consumer, code, body=b"", result=Result.SUCCESS, remark=""):
    question = consumer.next_request(code)
    reply = Frame(result, {}, body, remark, question.opaque, RESPONSE_FLAG)
    consumer.write(reply.encode())
    return question


def test_running_info_comes_from_the_named_consumer(broker, client, topic, group):
    other, asked = join(broker, "a", group, topic), join(broker, "b", group, topic)
    fields = {"consumerGroup": group, "clientId": "b", "jstackEnable": True}
    waiting = client.begin(Request.GET_CONSUMER_RUNNING_INFO, fields)
    question = answer(asked, Request.GET_CONSUMER_RUNNING_INFO, b'{"jstack":"here"}')
    assert (question.fields["consumerGroup"], question.fields["jstackEnable"]) == (group, "true")
    assert client.reply(waiting).ok().json() == {"jstack": "here"}

    waiting = client.begin(Request.GET_CONSUMER_RUNNING_INFO, fields | {"clientId": "a"})
    answer(other, Request.GET_CONSUMER_RUNNING_INFO, result=Result.SYSTEM_ERROR, remark="sorry")
    reply = client.reply(waiting)
    assert (reply.code, reply.remark) == (Result.SYSTEM_ERROR, "sorry")

    reply = client.call(Request.GET_CONSUMER_RUNNING_INFO, fields | {"clientId": "nobody"})
    assert reply.code == Result.SYSTEM_ERROR
    assert "not online" in reply.remark


@pytest.mark.threaded
def test_a_consumer_that_leaves_without_answering_fails_the_question(broker, client, topic, group):
    consumer = join(broker, "a", group, topic)
    fields = {"consumerGroup": group, "clientId": "a"}
    waiting = client.begin(Request.GET_CONSUMER_RUNNING_INFO, fields)
    consumer.next_request(Request.GET_CONSUMER_RUNNING_INFO)
    client.send(topic).ok()
    consumer.close()
    assert client.reply(waiting).code == Result.CONSUME_MSG_TIMEOUT


@pytest.mark.full
def test_a_silent_consumer_times_out(broker, client, topic, group):
    with join(broker, "a", group, topic):
        fields = {"consumerGroup": group, "clientId": "a"}
        waiting = client.begin(Request.GET_CONSUMER_RUNNING_INFO, fields)
        assert client.reply(waiting, timeout=60).code == Result.CONSUME_MSG_TIMEOUT


@pytest.mark.crocket_only
def test_unanswered_questions_take_bounded_memory(broker, client, topic, group):
    message_id = client.send(topic, bytes(1 << 20)).ok().fields["msgId"]
    fields = {"consumerGroup": group, "clientId": "a", "msgId": message_id}
    with join(broker, "a", group, topic) as consumer:
        waiting = []
        for _ in range(63):
            waiting.append(client.begin(Request.CONSUME_MESSAGE_DIRECTLY, fields))
            consumer.next_request(Request.CONSUME_MESSAGE_DIRECTLY)
        assert client.call(Request.CONSUME_MESSAGE_DIRECTLY, fields).code == Result.SYSTEM_BUSY
    assert {client.reply(each).code for each in waiting} == {Result.CONSUME_MSG_TIMEOUT}


def test_a_message_is_handed_to_a_consumer_directly(broker, client, topic, group):
    consumer = join(broker, "a", group, topic)
    message_id = client.send(topic, b"again").ok().fields["msgId"]
    fields = {"consumerGroup": group, "clientId": "a", "msgId": message_id, "topic": topic}
    waiting = client.begin(Request.CONSUME_MESSAGE_DIRECTLY, fields)
    question = answer(consumer, Request.CONSUME_MESSAGE_DIRECTLY, b'{"consumeResult":"CR_SUCCESS"}')
    assert question.records()[0].body == b"again"
    assert question.fields["brokerName"] == broker.name
    assert client.reply(waiting).ok().json() == {"consumeResult": "CR_SUCCESS"}
    for bad in ("junk", message_id[:16] + "7" * 16, message_id[:16] + "F" * 16):
        assert client.call(Request.CONSUME_MESSAGE_DIRECTLY, fields | {"msgId": bad}).code != 0


@pytest.mark.threaded
@pytest.mark.crocket_only  # Apache asks one consumer after another.
def test_consumer_status_gathers_the_good_answers(broker, client, topic, group):
    consumers = {name: join(broker, name, group, topic) for name in "abc"}
    queue = {"brokerName": broker.name, "queueId": 1, "topic": topic}
    key = f'{{"brokerName":"{broker.name}","queueId":1,"topic":"{topic}"}}'
    table = f'{{"messageQueueTable":{{{key}:7}}}}'.encode()
    fields = {"group": group, "topic": topic}
    waiting = client.begin(Request.INVOKE_BROKER_TO_GET_CONSUMER_STATUS, fields)
    for name, body in {"c": table, "b": b"{broken", "a": b"{}"}.items():
        answer(consumers[name], Request.GET_CONSUMER_STATUS_FROM_CLIENT, body)
    gathered = client.reply(waiting).ok().json()["consumerTable"]
    assert gathered == {"a": {}, "c": {object_key(**queue): 7}}

    waiting = client.begin(
        Request.INVOKE_BROKER_TO_GET_CONSUMER_STATUS, fields | {"clientAddr": "b"}
    )
    answer(consumers["b"], Request.GET_CONSUMER_STATUS_FROM_CLIENT, table)
    assert list(client.reply(waiting).ok().json()["consumerTable"]) == ["b"]


def test_producers_and_subscriptions_are_listed(broker, client, topic, group):
    client.heartbeat("p", [consumer_data(group, {topic: "x||y"})], producers=[group]).ok()
    (producer,) = client.call(Request.GET_ALL_PRODUCER_INFO).ok().json()["data"][group]
    assert (producer["clientId"], producer["language"]) == ("p", "JAVA")
    assert "127.0.0.1:" in producer["remoteIP"]
    assert abs(producer["lastUpdateTimestamp"] / 1000 - time.time()) < 600

    def subscription(name):
        fields = {"group": group, "topic": name}
        reply = client.call(Request.QUERY_SUBSCRIPTION_BY_CONSUMER, fields)
        return reply.ok().json().get("subscriptionData")

    assert subscription(topic)["subString"] == "x||y"
    assert subscription("other") is None


@pytest.mark.crocket_only  # Apache samples its rates only every ten seconds.
def test_a_topics_statistics_have_its_rate_of_sends(client, topic):
    def rate():
        reply = client.call(Request.GET_TOPIC_STATS_INFO, {"topic": topic})
        return reply.ok().json()["topicPutTps"]

    assert rate() == 0
    client.fill(topic, [b"x"] * 20)
    assert 0 < rate() <= 2


def test_a_groups_progress_is_reported_by_topic_time_and_broker(broker, client, topic, group):
    client.fill(topic, [b"a", b"b", b"c"])
    times = [record.store_timestamp for record in client.pull_all(topic)]
    client.commit_offset(group, topic, 0, 2)

    listed = client.call(Request.QUERY_TOPICS_BY_CONSUMER, {"group": group}).ok().json()
    assert (listed["topicList"], listed["brokerAddr"]) == ([topic], broker.advertised)

    reply = client.call(Request.QUERY_CONSUME_TIME_SPAN, {"group": group, "topic": topic})
    used, unused = reply.ok().json()["consumeTimeSpanSet"]
    assert [used[f"{key}TimeStamp"] for key in ("min", "consume", "max")] == times
    assert (unused["messageQueue"]["queueId"], unused["maxTimeStamp"]) == (1, -1)

    def everything(ordered):
        report = client.call(Request.GET_BROKER_CONSUME_STATS, {"isOrder": ordered}).ok().json()
        return report, next(each[group] for each in report["consumeStatsList"] if group in each)

    before, (stats,) = everything(False)
    queue = stats["offsetTable"][object_key(brokerName=broker.name, queueId=0, topic=topic)]
    assert (queue["brokerOffset"], queue["consumerOffset"]) == (3, 2)
    client.commit_offset(group, topic, 0, 3)
    assert everything(False)[0]["totalDiff"] == before["totalDiff"] - 1
    assert everything(True)[1] == []


@pytest.mark.crocket_only  # Apache deletes the offsets of the groups that are left out.
def test_the_correction_offset_is_the_lowest_of_the_other_groups(client, topic, group):
    client.fill(topic, [b"x"] * 5)
    for name, offset in {group: 3, "slow": 1, "quick": 5}.items():
        client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body={"groupName": name}).ok()
        client.commit_offset(name, topic, 0, offset)

    def correction(left_out):
        fields = {"topic": topic, "compareGroup": group, "filterGroups": left_out}
        reply = client.call(Request.QUERY_CORRECTION_OFFSET, fields)
        return list(reply.ok().json()["correctionOffsets"].values())

    assert [correction(each) for each in ("", "slow", f"slow,{group}")] == [[1], [3], [LONG_MAX]]
    assert client.query_offset("slow", topic) == 1


@pytest.mark.crocket_only  # Apache clones nothing unless a topic is named.
def test_cloned_offsets_survive_a_kill(cluster):
    broker = cluster.broker()
    client = broker.connect()
    client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body={"groupName": "old"}).ok()
    for name in ("A", "B"):
        client.create_topic(name, 2)
        client.fill(name, [b"x"] * 3, queue=1)
        client.commit_offset("old", name, 1, 2)
    client.call(Request.CLONE_GROUP_OFFSET, {"srcGroup": "old", "destGroup": "all"}).ok()
    fields = {"srcGroup": "old", "destGroup": "one", "topic": "B"}
    client.call(Request.CLONE_GROUP_OFFSET, fields).ok()
    assert client.call(Request.CLONE_GROUP_OFFSET, fields | {"destGroup": "a@b"}).code != 0
    broker.kill()
    client = broker.start().connect()
    found = {
        (group, name): client.query_offset(group, name, 1, setZeroIfNotFound=False)
        for group in ("all", "one")
        for name in "AB"
    }
    assert found == {("all", "A"): 2, ("all", "B"): 2, ("one", "A"): None, ("one", "B"): 2}


@pytest.mark.crocket_only  # Apache evaluates a filter only with enableConsumeQueueExt.
def test_queue_entries_are_shown_with_a_groups_verdict(broker, client, topic, group):
    ids = [client.send(topic, properties={"TAGS": tag}).ok().fields["msgId"] for tag in "abab"]
    fields = {"topic": topic, "queueId": 0, "index": 1, "count": 2, "consumerGroup": group}
    with join(broker, "a", group, topic, "a"):
        report = client.call(Request.QUERY_CONSUME_QUEUE, fields).ok().json()
    assert [(e["physicOffset"], e["tagsCode"], e["eval"]) for e in report["queueData"]] == [
        (int(ids[1][16:], 16), ord("b"), False),
        (int(ids[2][16:], 16), ord("a"), True),
    ]
    assert (report["minQueueIndex"], report["maxQueueIndex"]) == (0, 4)
    assert report["subscriptionData"]["subString"] == "a"
    beyond = client.call(Request.QUERY_CONSUME_QUEUE, fields | {"index": 9})
    assert beyond.ok().json()["queueData"] == []


@pytest.mark.crocket_only  # Apache's pages can leave out the last item.
@pytest.mark.parametrize(
    ("code", "noun", "table"),
    [
        (Request.GET_ALL_TOPIC_CONFIG, "Topic", "topicConfigTable"),
        (Request.GET_ALL_SUBSCRIPTIONGROUP_CONFIG, "Group", "subscriptionGroupTable"),
    ],
)
def test_pages_add_up_to_the_whole_list_for_apaches_client(client, code, noun, table):
    whole = client.call(code).ok().json()
    total = len(whole[table])
    for size in (1, 3, total - 1, total):
        found = {}
        while len(found) < total - 1:
            reply = client.call(code, {f"{noun.lower()}Seq": len(found), f"max{noun}Num": size})
            page = reply.ok().json()
            assert int(reply.fields[f"total{noun}Num"]) == total
            assert page["dataVersion"] == whole["dataVersion"]
            assert 0 < len(page[table]) <= size + 1
            found |= page[table]
        assert found == whole[table]


def list_pending(client, code, topic, size):
    messages, fields = [], {"topic": topic, "maxCount": size}
    while True:
        page = client.call(code, fields).ok().json()
        assert len(page["messages"]) <= size
        messages += page["messages"]
        if "nextCursor" not in page:
            return messages
        fields["cursor"] = page["nextCursor"]


@pytest.mark.crocket_only
@pytest.mark.threaded
def test_only_the_timers_and_delays_that_still_wait_are_listed(client, topic):
    now_ms = int(time.time() * 1000)
    due_ms = now_ms + 3_600_000

    def send(name, **properties):
        return client.send(topic, name.encode(), 0, {"UNIQ_KEY": name, **properties}).ok()

    send("fired", TIMER_DELAY_MS="1")
    for name in ("t1", "recalled", "t2"):
        reply = send(name, TIMER_DELIVER_MS=str(due_ms), TAGS="tag", KEYS="key")
        if name == "recalled":
            fields = {"topic": topic, "recallHandle": reply.fields["recallHandle"]}
            client.call(Request.RECALL_MESSAGE, fields).ok()
    for name, level in {"d1": "17", "d2": "17", "d3": "18"}.items():
        send(name, DELAY=level)
    client.pull(topic, suspend_ms=30_000).ok()

    for size in (1, 2, 100):
        listed = list_pending(client, Request.LIST_PENDING_TIMERS, topic, size)
        assert [each["msgId"] for each in listed] == ["t1", "t2", "d1", "d2", "d3"]
    first, last = listed[0], listed[-1]
    assert (first["deliverTimestamp"], first["tags"], first["keys"]) == (due_ms, "tag", "key")
    assert (last["delayLevel"], last["deliverTimestamp"] - last["storeTimestamp"]) == (18, 7200000)
    assert list_pending(client, Request.LIST_PENDING_TIMERS, "other", 1) == []
    for bad in ({"cursor": "x"}, {"cursor": "9999:0"}, {"cursor": "0:-1"}, {"maxCount": 1025}):
        assert client.call(Request.LIST_PENDING_TIMERS, bad).code == Result.INVALID_PARAMETER


@pytest.mark.crocket_only
@pytest.mark.threaded
def test_only_undecided_transactions_are_listed(client, topic):
    halves = [Half(client, b"half", topic) for _ in range(5)]
    halves.pop(3).rollback(client).ok()
    halves.pop(0).commit(client).ok()
    for size in (1, 100):
        listed = list_pending(client, Request.LIST_OPEN_TRANSACTIONS, topic, size)
        assert [each["msgId"] for each in listed] == [half.key for half in halves]
    assert {(each["producerGroup"], each["bodySize"]) for each in listed} == {(PRODUCERS, 4)}
    far = client.call(Request.LIST_OPEN_TRANSACTIONS, {"cursor": f"0:{LONG_MAX}"})
    assert far.ok().json() == {"messages": []}
