"""mqadmin's commands that send, find and list messages."""

import base64
import os
import random
import re
import socket
import struct
import uuid
import zlib
from functools import partial
from pathlib import Path

import pytest

from harness import wait_until
from harness.client import consumer_data
from harness.cluster import Cluster
from harness.commands import mqadmin_json, run_mqadmin

TRACE_TOPIC = "RMQ_SYS_TRACE_TOPIC"


@pytest.fixture(scope="module")
def daemons(tmp_path_factory, server):
    with Cluster(tmp_path_factory.mktemp("cluster"), server) as cluster:
        namesrv = cluster.namesrv()
        yield namesrv, cluster.broker(namesrv, traceTopicEnable=True)


@pytest.fixture
def broker(daemons):
    return daemons[1]


@pytest.fixture
def topic(broker):
    return broker.create_topic(f"topic-{uuid.uuid4().hex[:8]}", 2)


@pytest.fixture
def text(daemons, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    return partial(run_mqadmin, namesrv_addr=daemons[0].address)


@pytest.fixture
def ask(daemons):
    return partial(mqadmin_json, namesrv_addr=daemons[0].address)


def store(client, topic, body=b"body", queue=0, fields=None, **properties):
    """Returns the offset id, once the message is in its queue."""
    reply = client.send(topic, body, queue, properties, **(fields or {})).ok()
    wait_until(lambda: client.max_offset(topic, queue) > int(reply.fields["queueOffset"]))
    return reply.fields["msgId"]


def labelled(done):
    return {line[:20].strip(): line[21:] for line in done.stdout.splitlines()}


def bodies(done):
    return re.findall(r" BODY: (.*)", done.stdout)


def test_an_offset_id_shows_the_message_and_saves_its_body(client, topic, text, ask):
    packed = zlib.compress("größe".encode())
    offset_id = store(client, topic, packed, 1, {"sysFlag": 1}, TAGS="paid", KEYS="a b", size="9")
    shown = labelled(text("queryMsgById", "-i", offset_id, "-f", "UTF-8"))
    assert (shown["OffsetID:"], shown["Topic:"], shown["Queue ID:"]) == (offset_id, topic, "1")
    assert (shown["Tags:"], shown["Keys:"], shown["Message Body:"]) == ("[paid]", "[a b]", "größe")
    saved = Path(shown["Message Body Path:"])
    assert (saved.read_text(), saved.stat().st_mode & 0o777) == ("größe", 0o600)
    [message] = ask("queryMsgById", "-i", offset_id, "-t", topic)["messages"]
    assert (message["body"], message["keys"], message["tracks"]) == ("größe", ["a", "b"], [])
    assert message["properties"]["size"] == "9"


def test_one_missing_id_does_not_hide_the_others(client, topic, ask):
    ids = [store(client, topic, body) for body in (b"one", b"two")]
    result = ask("queryMsgById", "-t", topic, "-i", f"{ids[0]},absent,{ids[1]}", status=1)
    assert [m["body"] for m in result["messages"]] == ["one", "two"]
    assert [failure["subject"] for failure in result["failures"]] == ["absent"]


def test_the_host_in_an_id_is_dialled_only_if_it_is_a_broker(ask):
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        made_up = struct.pack(">4BIQ", 127, 0, 0, 1, stranger.getsockname()[1], 0).hex().upper()
        assert "registered broker" in ask("queryMsgById", "-i", made_up, status=1)["error"]
        stranger.setblocking(False)
        with pytest.raises(BlockingIOError):
            stranger.accept()


def test_a_body_is_saved_neither_where_its_id_says_nor_through_a_link(
    client, topic, text, tmp_path
):
    offset_id = store(client, topic, UNIQ_KEY="../../escaped")
    path = labelled(text("queryMsgById", "-i", offset_id))["Message Body Path:"]
    assert path == f"{tmp_path}/rocketmq/msgbodys/{offset_id}"
    (tmp_path / "rocketmq").rename(tmp_path / "elsewhere")
    (tmp_path / "rocketmq").symlink_to("elsewhere")
    path = labelled(text("queryMsgById", "-i", offset_id))["Message Body Path:"]
    assert os.path.realpath(path).startswith(f"{tmp_path}/msgbodys-")


def test_any_body_survives_json(client, topic, ask):
    draw = random.Random(1)
    sent = [draw.randbytes(size) for size in range(1, 40)] + ["\ufffd\0é".encode()]
    client.fill(topic, sent)
    got = ask("consumeMessage", "-t", topic)["messages"]
    assert sent == [
        m["body"].encode() if "body" in m else base64.b64decode(m["bodyBase64"], validate=True)
        for m in got
    ]
    assert "body" in got[-1]


def test_tracks_say_how_far_each_group_is(client, topic, ask, text):
    offset_id = store(client, topic, TAGS="paid")
    groups = {"done": ("*", 1), "other": ("sent", 1), "behind": ("*", 0)}
    client.heartbeat("c", [consumer_data(g, {topic: s}) for g, (s, _) in groups.items()]).ok()
    for group, (_, offset) in groups.items():
        client.commit_offset(group, topic, 0, offset)
    client.commit_offset("TOOLS_CONSUMER", topic, 0, 1)
    [message] = ask("queryMsgById", "-i", offset_id)["messages"]
    assert {t["consumerGroup"]: (t["trackType"], t["offsetPassed"]) for t in message["tracks"]} == {
        "done": ("CONSUMED", True),
        "other": ("CONSUMED_BUT_FILTERED", True),
        "behind": ("NOT_CONSUME_YET", False),
        "TOOLS_CONSUMER": ("NOT_ONLINE", True),
    }
    line = "MessageTrack [consumerGroup=done, trackType=CONSUMED, exceptionDesc=null]"
    assert line in text("queryMsgById", "-i", offset_id).stdout.splitlines()


def test_a_resent_message_keeps_its_unique_key(client, topic, ask, text):
    sent = ask("sendMessage", "-t", topic, "-p", "again", "-k", "k")["sent"]
    wait_until(lambda: client.max_offset(topic, sent["queueId"]))
    assert "SEND_OK" in text("queryMsgById", "-i", sent["offsetMsgId"], "-s", "true").stdout
    wait_until(lambda: client.max_offset(topic, 0) + client.max_offset(topic, 1) == 2)
    query = ("queryMsgByUniqueKey", "-t", topic, "-i", sent["msgId"])
    wait_until(lambda: len(ask(*query, "-a")["messages"]) == 2)
    assert [m["offsetMsgId"] for m in ask(*query)["messages"]] == [sent["offsetMsgId"]]
    assert labelled(text(*query))["Keys:"] == "[k]"
    assert "no message" in ask(*query, "-e", 1000, status=1)["error"]


def test_keys_and_tags_are_matched_exactly(client, topic, ask, text):
    for n, key in enumerate(["Aa", "BB", "x Aa", "last"]):  # Aa and BB have one hash.
        store(client, topic, b"%d" % n, KEYS=key, TAGS=f"t{n % 2}", UNIQ_KEY=f"ID{n}")
    query = ("queryMsgByKey", "-t", topic, "-k")
    rows = [line.split()[:3] for line in text(*query, "Aa").stdout.splitlines()[1:]]
    assert rows == [["ID0", "0", "0"], ["ID2", "0", "2"]]
    assert [m["body"] for m in ask(*query, "t0", "-p", "T")["messages"]] == ["0", "2"]
    newest = ask(*query, "Aa", "-m", 1)
    assert ([m["body"] for m in newest["messages"]], newest["truncated"]) == (["2"], True)
    assert "no message" in ask(*query, "absent", status=1)["error"]


def test_an_offset_gives_that_message_or_none(broker, client, topic, ask, text):
    client.fill(topic, [b"zero", "订单".encode("gbk")])
    query = ("queryMsgByOffset", "-t", topic, "-b", broker.name, "-i", 0, "-o")
    assert labelled(text(*query, 1, "-f", "GBK"))["Message Body:"] == "订单"
    assert ask(*query, 0)["messages"][0]["body"] == "zero"
    assert "no message at offset 2" in ask(*query, 2, status=1)["error"]
    assert "character set" in ask(*query, 0, "-f", "nonsense", status=1)["error"]


def test_a_trace_joins_the_send_and_the_deliveries(broker, client, topic, ask, text):
    broker.wait_routable(TRACE_TOPIC)
    key = ask("sendMessage", "-t", topic, "-p", "x", "-m", "true")["sent"]["msgId"]
    later = 4_000_000_000_000
    records = [
        f"SubBefore|{later}|region|billing|r1|{key}|3|keys",
        f"SubAfter|r1|{key}|12|false|keys|4|{later + 12}|billing",
        f"SubAfter|r2|another-message|1|true|keys|0|{later}|billing",
    ]
    draw = random.Random(2)
    words = ["Pub", "SubAfter", "Recall", "", "-1", "9" * 30, "|", "|", "\x02"]
    records += ["".join(draw.choices(words, k=draw.randrange(40))) for _ in range(200)]
    store(client, TRACE_TOPIC, "\x02".join(records).replace("|", "\x01").encode(), KEYS=key)
    trace = ask("queryMsgTraceById", "-i", key)["trace"]
    assert [(e["type"], e["group"], e["success"], e["retryTimes"]) for e in trace] == [
        ("Pub", "crocket-admin", True, 0),
        ("SubBefore", "billing", True, 3),
        ("SubAfter", "billing", False, 3),
    ]
    row = text("queryMsgTraceById", "-i", key).stdout.splitlines()[4].split()
    assert row[:3] + row[5:] == ["Sub", "billing", "127.0.0.1", "12ms", "failed"]
    assert "no trace topic" in ask("queryMsgTraceById", "-i", key, "-t", "none", status=1)["error"]


def test_printing_filters_by_tag_and_counts_tags(broker, client, topic, ask, text):
    for n, tag in enumerate(["Aa", "BB", "BB", "c"]):
        store(client, topic, b"%d" % n, TAGS=tag)
    done = text("printMsg", "-t", topic, "-s", "Aa || c")
    assert bodies(done) == ["0", "3"]
    queue = f"MessageQueue [topic={topic}, brokerName={broker.name}, queueId=0]"
    assert done.stdout.startswith(f"minOffset=0, maxOffset=4, {queue}\n")
    assert bodies(text("printMsg", "-t", topic, "-d", "false")) == ["NOT PRINT BODY"] * 4
    assert ask("printMsg", "-t", topic, "-e", 1000)["messages"] == []
    one = ("printMsgByQueue", "-t", topic, "-a", broker.name, "-i", 0)
    assert bodies(text(*one, "-p", "true", "-d", "true")) == list("0123")
    assert text(*one, "-f", "true").stdout.split()[:4] == ["Tag:", "BB", "Count:", "2"]
    assert [tuple(t.values()) for t in ask(*one, "-f", "true")["tags"]] == [
        ("BB", 2),
        ("Aa", 1),
        ("c", 1),
    ]


def test_queue_entries_point_into_the_log(client, topic, ask, text):
    client.fill(topic, [b"a", b"b", b"c"])
    places = [(r.commit_log_offset, r.size) for r in client.pull_all(topic)]
    query = ("queryCq", "-t", topic, "-q", 0, "-i", 1)
    entries = ask(*query)["queue"]["queueData"]
    assert [(e["physicOffset"], e["physicSize"]) for e in entries] == places[1:]
    shown = text(*query, "-c", 1).stdout
    assert "max: 3, min: 0" in shown
    assert f"idx: 1\nConsumeQueueData{{physicOffset={places[1][0]}, " in shown


def test_timed_sends_are_really_sent(broker, client, topic, ask, text):
    rows = text("checkMsgSendRT", "-t", topic, "-a", 4, "-s", 10).stdout.splitlines()
    assert [row.split()[1:3] for row in rows[1:5]] == [["0", "true"], ["1", "true"]] * 2
    assert rows[5].startswith("Avg RT: ")
    wait_until(lambda: [r.body for r in client.pull_all(topic, 1)] == [b"a" * 10] * 2)
    assert text("sendMsgStatus", "-b", broker.name, "-c", 3).stdout.count("SEND_OK") == 3
    assert "absent" in ask("sendMsgStatus", "-b", "absent", status=1)["error"]
    [timed] = ask("clusterRT", "-a", 5)["brokers"]
    assert (timed["brokerName"], timed["successCount"], timed["failCount"]) == (broker.name, 5, 0)
    rows = text("clusterRT", "-a", 2, "-i", 0, "--rounds", 2).stdout.splitlines()[1:]
    assert [row.split()[3:] for row in rows] == [["2", "0"]] * 2
    refused = ask("checkMsgSendRT", "-t", topic, "-a", 1, "-s", 5 << 20, status=1)
    assert (refused["failCount"], refused["sends"][0]["success"]) == (1, False)


@pytest.mark.crocket_only
def test_held_messages_are_listed(client, topic, ask, text):
    holds = {"timed": {"TIMER_DELAY_SEC": "3600"}, "delayed": {"DELAY": "18"}}
    for key, hold in holds.items():
        client.send(topic, properties={"UNIQ_KEY": key, "KEYS": "a b", **hold}).ok()
    half = {"UNIQ_KEY": "open", "TRAN_MSG": "true", "PGROUP": "shop"}
    client.send(topic, properties=half, sysFlag=4).ok()
    wait_until(lambda: len(ask("listTimers", "-t", topic)["messages"]) == 2)
    timers = ask("listTimers", "-t", topic, "-m", 2)
    assert {m["msgId"]: m["keys"] for m in timers["messages"]} == {k: ["a", "b"] for k in holds}
    assert not timers["truncated"]
    assert ask("listTimers", "-t", topic, "-m", 1)["truncated"]
    [transaction] = wait_until(lambda: ask("listTransactions", "-t", topic)["messages"])
    assert (transaction["msgId"], transaction["producerGroup"]) == ("open", "shop")
    assert text("listTransactions", "-t", topic).stdout.splitlines()[1].split()[1:3] == [
        topic,
        "open",
    ]
