"""Each mqadmin's commands that send, find and print messages."""

import re
from pathlib import Path

from harness import Request, wait_until
from interop.actors import DELIVERY_TIMEOUT_S, unique
from interop.admin.scenes import CLUSTER, TRACE_TOPIC, now_ms
from interop.admin.tools import OLD, covers, pairs, rows


def found(printed):
    """The fields of a message, with the body that the tool has left in a file."""
    fields = pairs(printed, ": ")
    path = Path(fields["Message Body Path"])
    fields["body"] = path.read_text()
    path.unlink()
    return fields


def bodies(printed):
    return re.findall(r"BODY: (.*)", printed)


def by_id(mqadmin, topic, offset_id, *flags):
    return mqadmin("queryMsgById", "-i", offset_id, *flags, *["-t", topic] * (mqadmin.name != OLD))


@covers("sendMessage")
def test_a_message_is_sent(mqadmin, broker, client, topic):
    flags = ("-p", "hello", "-k", "order-1", "-c", "paid", "-b", broker.name, "-i", 2)
    [[message_id]] = rows(mqadmin("sendMessage", "-t", topic, *flags), broker.name, 2, "SEND_OK")
    [record] = wait_until(lambda: client.pull_all(topic, 2))
    assert record.body == b"hello"
    expected = {"KEYS": "order-1", "TAGS": "paid", "UNIQ_KEY": message_id}
    assert expected.items() <= record.properties.items()


@covers("queryMsgById", "queryMsgByKey", "queryMsgByUniqueKey", "queryMsgByOffset")
def test_a_message_is_found_in_every_way(mqadmin, broker, backlog):
    topic, message = backlog.topic, backlog.messages[3]
    expected = {"Topic": topic, "Tags": "[odd]", "Keys": "[key-3]", "Queue Offset": "3"}
    expected |= {"Store Host": broker.address, "body": message.body}
    for fields in (
        found(by_id(mqadmin, topic, message.offset_id)),
        found(mqadmin("queryMsgByUniqueKey", "-t", topic, "-i", message.unique_id)),
        found(mqadmin("queryMsgByOffset", "-t", topic, "-b", broker.name, "-i", 0, "-o", 3)),
    ):
        assert {key: fields[key] for key in expected} == expected
    [place] = rows(mqadmin("queryMsgByKey", "-t", topic, "-k", message.key), message.unique_id)
    assert place[:2] == ["0", "3"]


@covers("queryMsgById")
def test_a_message_is_tracked_and_handed_to_a_member(mqadmin, client, live):
    group, offset_id = live.consumer.group, live.sent["offsetId"]
    client.commit_offset(group, live.topic, 0, 1)
    printed = by_id(mqadmin, live.topic, offset_id)
    assert found(printed)["body"] == "hello"
    assert f"consumerGroup={group}, trackType=CONSUMED," in printed
    printed = by_id(mqadmin, live.topic, offset_id, "-g", group, "-d", live.client_id)
    assert "consumeResult=CR_SUCCESS" in printed
    wait_until(lambda: live.consumer.bodies() == ["hello", "hello"])


@covers("printMsg", "printMsgByQueue", "consumeMessage", "queryCq")
def test_a_queue_is_printed(mqadmin, broker, backlog):
    topic = backlog.topic
    odd = bodies(mqadmin("printMsg", "-t", topic, "-s", "odd"))
    assert sorted(odd) == ["body-1", "body-3", "body-5"]
    queue = ("-t", topic, "-a", broker.name, "-i", 0)
    printed = mqadmin("printMsgByQueue", *queue, "-p", "true", "-d", "true", "-f", "true")
    assert bodies(printed) == [message.body for message in backlog.messages]
    assert rows(printed, "Tag:") == [["even", "Count:", "3"], ["odd", "Count:", "2"]]
    printed = mqadmin("consumeMessage", "-t", topic, "-b", broker.name, "-i", 0, "-o", 1, "-c", 2)
    assert bodies(printed) == ["body-1", "body-2"]

    printed = mqadmin("queryCq", "-t", topic, "-q", 0, "-i", 1, "-c", 2, "-b", broker.address)
    assert "max: 5, min: 0" in printed
    offsets = [int(message.offset_id[-16:], 16) for message in backlog.messages[1:3]]
    assert list(map(int, re.findall(r"physicOffset=(\d+)", printed))) == offsets


@covers("queryMsgTraceById")
def test_a_trace_is_shown(mqadmin, client, topic):
    # Written here as a client would, since clients gather traces for seconds.
    message_id, now = unique("id"), now_ms()
    fields = ["Pub", now, "DefaultRegion", "shop", topic, message_id, "paid", "order-1"]
    fields += ["127.0.0.1:10911", 5, 7, 0, "0" * 32, "true"]
    body = "\x01".join(map(str, fields)) + "\x02"
    client.send(TRACE_TOPIC, body.encode(), 0, {"KEYS": message_id}).ok()
    query = {"topic": TRACE_TOPIC, "key": message_id, "maxNum": 1}
    query |= {"beginTimestamp": 0, "endTimestamp": 2**62}
    wait_until(lambda: client.call(Request.QUERY_MESSAGE, query).body, DELIVERY_TIMEOUT_S)
    [event] = rows(mqadmin("queryMsgTraceById", "-i", message_id), "Pub", "shop")
    assert event[-2:] == ["7ms", "success"]


def stored_in(client, topic):
    return sum(client.max_offset(topic, queue) for queue in range(4))


@covers("checkMsgSendRT", "sendMsgStatus", "clusterRT")
def test_round_trips_are_timed(mqadmin, broker, client, topic):
    printed = mqadmin("checkMsgSendRT", "-t", topic, "-a", 3, "-s", 16)
    assert [send[1] for send in rows(printed, broker.name)] == ["true"] * 3
    assert float(pairs(printed, ":")["Avg RT"]) >= 0
    wait_until(lambda: stored_in(client, topic) == 3)

    before = client.max_offset(broker.name)
    assert mqadmin("sendMsgStatus", "-b", broker.name, "-c", 2).count("sendStatus=SEND_OK") == 2
    wait_until(lambda: client.max_offset(broker.name) >= before + 2)

    printed = mqadmin("clusterRT", "-c", CLUSTER, "-a", 3, "-s", 16, until=rf"{broker.name}.*\n")
    assert rows(printed, CLUSTER, broker.name)[0][1:] == ["3", "0"]
