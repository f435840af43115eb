"""Scripts parse mqadmin's output, so ours prints what Apache's 5.5.0 prints, space for space."""

import difflib
import re

import pytest

from interop.admin.tools import NEW, OURS, OurMqadmin, covers

SAME_LINES = [
    "topicRoute -t {topic} -l",
    "topicStatus -t {topic}",
    "topicClusterList -t {topic}",
    "updateTopic -b {address} -t {topic} -r 2 -w 2",
    "updateOrderConf -t {topic} -m put -v {broker}:2",
    "updateKvConfig -s shop -k key -v value",
    "deleteKvConfig -s shop -k key",
    "getNamesrvConfig",
    "getBrokerConfig -b {address}",
    "getConsumerConfig -g {group}",
    "consumerProgress -g {group}",
    "consumerProgress -g {group} -s true",
    "statsAll -t {topic}",
    "cloneGroupOffset -s {group} -d {group} -t {topic}",
    "queryMsgByKey -t {topic} -k key-3",
    "queryMsgByOffset -t {topic} -b {broker} -i 0 -o 3",
    "queryMsgById -t {topic} -i {offset_id}",
    "queryMsgByUniqueKey -t {topic} -i {unique_id}",
    "queryCq -t {topic} -q 0 -i 0 -b {address}",
    "printMsgByQueue -t {topic} -a {broker} -i 0 -f true",
    "cleanExpiredCQ -b {address}",
    "resetOffsetByTime -g {group} -t {topic} -s 1",
    "skipAccumulatedMessage -g {group} -t {topic}",
]
SAME_LINES_WHEN_LIVE = [
    "consumerConnection -g {group}",
    "producerConnection -g {producers} -t {topic}",
]
# Their rows depend on the moment, or on what other tests have left.
SAME_HEADINGS = [
    "clusterList",
    "clusterList -m",
    "topicList -c",
    "consumerProgress",
    "brokerConsumeStats -b {address}",
    "sendMessage -t {topic} -p hello",
    "checkMsgSendRT -t {topic} -a 2",
]


def lines(printed):
    """Without order (a hash table's in Apache's), rates, reasons or the file with a body."""
    steady = re.sub(r"(Message Body Path: +)\S+", r"\1FILE", printed)
    steady = re.sub(r"(?<= )\d+\.\d+(?=\s)", "RATE", steady)
    steady = re.sub(r"(?<=DESC:).*(?=\]$)", "REASON", steady, flags=re.MULTILINE)
    steady = re.sub(r"(?<=Properties: {10}\{).*(?=\})", sorted_items, steady)
    return sorted(line.rstrip() for line in steady.splitlines() if line.strip())


def sorted_items(match):
    """Without the queue's bounds, which Java's client adds to a message that it pulls."""
    items = match[0].split(", ")
    return ", ".join(sorted(item for item in items if not re.match("M(IN|AX)_OFFSET=", item)))


def headings(printed):
    found = [line.rstrip() for line in printed.splitlines() if line.startswith("#")]
    assert found, printed
    return found


@pytest.fixture
def differences(mqadmin, broker, tmp_path):
    ours = OurMqadmin(OURS, mqadmin.namesrv, tmp_path)

    def compare(commands, view, **names):
        names |= {"address": broker.address, "broker": broker.name}
        report = []
        for command in commands:
            words = command.format(**names).split()
            expected, printed = view(mqadmin(*words)), view(ours.says(*words))
            assert expected, command
            report += difflib.unified_diff(expected, printed, command, "ours", n=0, lineterm="")
        return "\n".join(report)

    return compare


@covers(tools=(NEW,))
def test_lines_are_the_same(differences, backlog):
    message = backlog.messages[3]
    ids = {"offset_id": message.offset_id, "unique_id": message.unique_id}
    report = differences(SAME_LINES, lines, topic=backlog.topic, group=backlog.group, **ids)
    assert not report, report


@covers(tools=(NEW,))
def test_lines_about_live_clients_are_the_same(differences, live):
    names = {"topic": live.topic, "group": live.consumer.group, "producers": live.producer.group}
    report = differences(SAME_LINES_WHEN_LIVE, lines, **names)
    assert not report, report


@covers(tools=(NEW,))
def test_headings_are_the_same(differences, topic):
    report = differences(SAME_HEADINGS, headings, topic=topic)
    assert not report, report
