"""Each mqadmin's commands for groups, their offsets and their members."""

import json

import pytest

from harness import Request, consumer_data, wait_until
from interop.actors import DELIVERY_TIMEOUT_S, unique
from interop.admin.scenes import CLUSTER, groups_of
from interop.admin.tools import SINCE_5, covers, pairs, rows


@covers("updateSubGroup", "getConsumerConfig", "deleteSubGroup")
def test_a_group_is_changed_shown_and_deleted(mqadmin, broker, client, backlog):
    group = backlog.group
    printed = mqadmin("updateSubGroup", "-b", broker.address, "-g", group, "-r", 3, "-s", "false")
    assert f"create subscription group to {broker.address} success." in printed
    config = groups_of(client)[group]
    assert (config["retryMaxTimes"], config["consumeEnable"]) == (3, False)
    shown = pairs(mqadmin("getConsumerConfig", "-g", group), "=")
    assert (shown["retryMaxTimes"], shown["consumeEnable"]) == ("3", "false")

    assert "success" in mqadmin("deleteSubGroup", "-c", CLUSTER, "-g", group, "-r", "true")
    assert group not in groups_of(client)
    assert client.query_offset(group, backlog.topic) in (None, 0)


@covers("updateSubGroupList", tools=SINCE_5)
def test_groups_are_created_from_a_file(mqadmin, broker, client, tmp_path):
    wanted = {unique("g"): 2, unique("g"): 5}
    configs = [{"groupName": group, "retryMaxTimes": times} for group, times in wanted.items()]
    (path := tmp_path / "groups.json").write_text(json.dumps(configs))
    assert "success" in mqadmin("updateSubGroupList", "-b", broker.address, "-f", path)
    assert {group: groups_of(client)[group]["retryMaxTimes"] for group in wanted} == wanted


@covers("setConsumeMode", tools=SINCE_5)
def test_a_group_is_switched_to_pop(mqadmin, broker, client, live):
    topic, group = live.topic, live.consumer.group
    printed = mqadmin("setConsumeMode", "-b", broker.address, "-t", topic, "-g", group, "-m", "POP")
    assert f"set consume mode to {broker.address} success." in printed
    query = {"topic": topic, "consumerGroup": group, "clientId": live.client_id}
    query |= {"strategyName": "AVG", "messageModel": "CLUSTERING"}
    reply = client.call(Request.QUERY_ASSIGNMENT, body=query).ok().json()
    assert {share["mode"] for share in reply["messageQueueAssignments"]} == {"POP"}


@covers("consumerProgress", "brokerConsumeStats", "statsAll")
def test_lag_is_shown(mqadmin, broker, backlog):
    topic, group = backlog.topic, backlog.group
    expected = [["0", "5", "2", "3"], ["1", "1", "1", "0"]]
    printed = mqadmin("consumerProgress", "-g", group)
    assert [queue[:4] for queue in rows(printed, topic, broker.name)] == expected
    assert "Diff Total: 3\n" in printed
    [summary] = rows(mqadmin("consumerProgress"), group)
    assert (summary[:2], summary[-1]) == (["0", "OFFLINE"], "3")
    queues = rows(mqadmin("brokerConsumeStats", "-b", broker.address), topic, group, broker.name)
    assert [queue[:4] for queue in queues] == expected
    assert rows(mqadmin("statsAll", "-t", topic), topic, group)[0][0] == "3"


@pytest.mark.crocket_only  # Apache counts only when it next takes a sample.
@covers("statsAll")
def test_traffic_is_counted(mqadmin, client, backlog):
    assert len(client.pull_all(backlog.topic, group=backlog.group)) == 5
    [totals] = rows(mqadmin("statsAll", "-t", backlog.topic), backlog.topic, backlog.group)
    assert totals[-2:] == ["6", "5"]


@covers("resetOffsetByTime", "skipAccumulatedMessage", "cloneGroupOffset")
def test_offsets_are_copied_skipped_and_reset(mqadmin, broker, client, backlog):
    topic, group, copy = backlog.topic, backlog.group, unique("g")
    client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body={"groupName": copy}).ok()
    assert "success" in mqadmin("cloneGroupOffset", "-s", group, "-d", copy, "-t", topic)
    wait_until(lambda: [client.query_offset(copy, topic, queue) for queue in (0, 1)] == [2, 1])

    printed = mqadmin("skipAccumulatedMessage", "-g", group, "-t", topic)
    assert sorted(rows(printed, broker.name)) == [["0", "5"], ["1", "1"]]
    assert client.query_offset(group, topic) == 5

    printed = mqadmin("resetOffsetByTime", "-g", copy, "-t", topic, "-s", 1)
    assert sorted(rows(printed, broker.name)) == [["0", "0"], ["1", "0"]]
    assert client.query_offset(copy, topic, 1) == 0


@covers("resetOffsetByTime", tools=SINCE_5)
def test_one_queue_is_moved_to_an_offset(mqadmin, broker, client, backlog):
    names = ("-g", backlog.group, "-t", backlog.topic, "-b", broker.address)
    printed = mqadmin("resetOffsetByTime", *names, "-s", "now", "-q", 0, "-o", 4)
    assert "reset consumer offset to 4" in printed
    assert [client.query_offset(backlog.group, backlog.topic, queue) for queue in (0, 1)] == [4, 1]


@covers("consumerConnection", "consumerStatus", "producerConnection", "producer")
def test_live_clients_are_described(mqadmin, broker, live):
    group = live.consumer.group
    printed = mqadmin("consumerConnection", "-g", group)
    [[address, language, version]] = rows(printed, live.client_id)
    assert (address.split(":")[0], language) == ("127.0.0.1", "JAVA")
    assert version in ("V4_9_5", "V5_5_0")
    assert rows(printed, live.topic) == [["paid"]]
    assert pairs(printed, ":")["MessageModel"] == "CLUSTERING"

    printed = mqadmin("consumerStatus", "-g", group)
    assert live.client_id in printed
    assert "Same subscription in the same group of consumer" in printed
    printed = mqadmin("consumerStatus", "-g", group, "-i", live.client_id, "-s")
    assert "#Consumer Offset#" in printed
    assert rows(printed, live.topic, broker.name, 0)
    assert "ConsumeMessageThread" in printed.partition("#Consumer jstack#")[2]

    printed = mqadmin("producerConnection", "-g", live.producer.group, "-t", live.topic)
    [[client_id, _, language, _]] = rows(printed, "0001")
    assert live.producer.name in client_id
    assert language == "JAVA"
    printed = mqadmin("producer", "-b", broker.address)
    [instance] = rows(printed, "producer", "group", f"({live.producer.group})")
    assert client_id in " ".join(instance)


@covers("consumerConnection")
def test_an_offline_group_is_an_error(mqadmin, backlog):
    assert "online" in mqadmin.fails("consumerConnection", "-g", backlog.group)


@pytest.mark.early  # Apache's first round comes after 20 s.
@covers("startMonitoring", shares_jvm=False)
def test_the_monitor_reports_a_groups_lag(mqadmin, client, backlog):
    client.heartbeat("member", [consumer_data(backlog.group, {backlog.topic: "*"})]).ok()
    report = f"consumerGroup={backlog.group}, topic={backlog.topic}, undoneMsgsTotal=3,"
    printed = mqadmin("startMonitoring", until=report)

    def is_logged():
        return any(report in log.read_text() for log in mqadmin.home.rglob("*.log"))

    wait_until(lambda: report in printed or is_logged(), DELIVERY_TIMEOUT_S)
