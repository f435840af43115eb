"""Heartbeats, group membership, rebalance notices and subscriptions."""

import json

import pytest

from harness import Request, Result, consumer_data, wait_until

NOTICE = Request.NOTIFY_CONSUMER_IDS_CHANGED


def join(broker, client_id, subscriptions, **options):
    member = broker.connect(**options)
    member.heartbeat(client_id, [consumer_data("g", subscriptions)]).ok()
    return member


def describe(client, group="g"):
    return client.call(Request.GET_CONSUMER_CONNECTION_LIST, {"consumerGroup": group})


def send_tagged(client, topic, tags):
    client.create_topic(topic)
    for tag in tags:
        client.send(topic, tag.encode(), properties={"TAGS": tag}).ok()


def pulled(member, topic):
    return [record.body for record in member.pull_all(topic, group="g", subscription=None)]


@pytest.mark.threaded
def test_members_are_told_of_each_join_and_departure(broker):
    first = join(broker, "a", {"t": "*"})
    first.next_request(NOTICE)

    def after_notice():
        assert first.next_request(NOTICE).fields["consumerGroup"] == "g"
        return first.consumer_ids("g")

    second = join(broker, "b", {"t": "*"})
    assert after_notice() == ["a", "b"]
    third = join(broker, "c", {"t": "*"})
    assert after_notice() == ["a", "b", "c"]
    fields = {"clientID": "b", "consumerGroup": "g", "producerGroup": ""}
    second.call(Request.UNREGISTER_CLIENT, fields).ok()
    assert after_notice() == ["a", "c"]
    third.close()
    assert after_notice() == ["a"]


@pytest.mark.crocket_only
@pytest.mark.parametrize("binary", [False, True])
def test_a_notice_uses_the_members_own_encoding(broker, binary):
    assert join(broker, "a", {"t": "*"}, binary=binary).next_request(NOTICE).binary == binary


def test_a_heartbeat_creates_the_group_and_its_retry_topic(broker, namesrv):
    member = join(broker, "a", {"t": "*"})
    [queues] = wait_until(lambda: namesrv.route("%RETRY%g"))["queueDatas"]
    assert (queues["readQueueNums"], queues["writeQueueNums"], queues["perm"]) == (1, 1, 6)
    groups = member.call(Request.GET_ALL_SUBSCRIPTIONGROUP_CONFIG).ok().json()
    assert "g" in groups["subscriptionGroupTable"]


@pytest.mark.broker_settings(autoCreateSubscriptionGroup=False)
def test_an_unknown_group_gets_no_members_when_groups_are_not_created(broker):
    member = join(broker, "a", {"t": "*"})
    assert member.consumer_ids("g") == []
    assert describe(member).code == Result.CONSUMER_NOT_ONLINE


def test_each_clients_dialect_registers(client):
    nanoseconds = 1766654321123456789
    dialects = {
        "cpp": (
            {"consumeType": 1, "messageModel": 1, "consumeFromWhere": 4},
            {"subVersion": str(nanoseconds)},
        ),
        "go": (
            {"consumeType": "CONSUME_PASSIVELY", "messageModel": "CLUSTERING"},
            {"subVersion": nanoseconds, "codeSet": ["97"], "tagsSet": ["a"], "expressionType": ""},
        ),
    }
    for group, (style, details) in dialects.items():
        subscription = {"topic": "t", "subString": "a"} | details
        data = {"groupName": group, "subscriptionDataSet": [subscription]} | style
        body = json.dumps({"clientID": "c", "consumerDataSet": [data]}) + "\n"
        client.call(Request.HEART_BEAT, body=body.encode()).ok()
        found = describe(client, group).ok().json()
        assert (found["consumeType"], found["messageModel"]) == ("CONSUME_PASSIVELY", "CLUSTERING")
        assert found["subscriptionTable"]["t"]["subVersion"] == nanoseconds


def test_a_heartbeat_with_consume_type_push_registers(client):
    client.heartbeat("a", [consumer_data("g", {"t": "*"}, consumeType="PUSH")]).ok()
    assert client.consumer_ids("g") == ["a"]


@pytest.mark.threaded
def test_connection_lists_give_address_language_and_version(broker, client):
    member = broker.connect(language="GO", version=317)
    member.heartbeat("a", [consumer_data("g", {"t": "*"})], ["p"]).ok()
    address = "{}:{}".format(*member.socket.getsockname())
    expected = [{"clientAddr": address, "clientId": "a", "language": "GO", "version": 317}]

    def producers():
        return client.call(Request.GET_PRODUCER_CONNECTION_LIST, {"producerGroup": "p"})

    assert describe(client).ok().json()["connectionSet"] == expected
    assert producers().ok().json()["connectionSet"] == expected
    member.close()
    wait_until(lambda: producers().code == Result.SYSTEM_ERROR)
    wait_until(lambda: describe(client).code == Result.CONSUMER_NOT_ONLINE)


def asks_for_subscriptions(member, fingerprint, subscriptions=None):
    body = {
        "clientID": "a",
        "heartbeatFingerprint": fingerprint,
        "withoutSub": subscriptions is None,
        "consumerDataSet": [consumer_data("g", subscriptions or {})],
    }
    fields = member.call(Request.HEART_BEAT, body=body).ok().fields
    assert fields["IS_SUPPORT_HEART_BEAT_V2"] == "true"
    return fields["IS_SUB_CHANGE"] == "true"


def test_a_short_heartbeat_keeps_the_subscriptions(client):
    assert not asks_for_subscriptions(client, 7, {"t": "a"})
    assert not asks_for_subscriptions(client, 7)
    assert describe(client).ok().json()["subscriptionTable"]["t"]["subString"] == "a"
    assert asks_for_subscriptions(client, 8)


@pytest.mark.crocket_only
def test_a_short_heartbeat_on_a_new_connection_is_asked_for_subscriptions(client):
    assert asks_for_subscriptions(client, 7)
    assert client.consumer_ids("g") == ["a"]


@pytest.mark.threaded
@pytest.mark.crocket_only
@pytest.mark.parametrize("other_topic", ["t", "u"])
def test_one_members_heartbeat_never_erases_anothers_subscription(broker, client, other_topic):
    for topic in {"t", other_topic}:
        send_tagged(client, topic, "xy")
    first, second = broker.connect(), broker.connect()
    for version in range(1, 4):
        first.heartbeat("a", [consumer_data("g", {"t": "x"}, version)]).ok()
        second.heartbeat("b", [consumer_data("g", {other_topic: "y"}, version + 10)]).ok()
        assert pulled(first, "t") == [b"x"]
        assert pulled(second, other_topic) == [b"y"]
    assert broker.log().count("conflicting subscriptions in group g") == 1


@pytest.mark.threaded
@pytest.mark.crocket_only
@pytest.mark.broker_settings(strictSubscriptions=True)
def test_strict_mode_refuses_the_second_member_but_not_its_other_groups(broker):
    first = join(broker, "a", {"t": "x"})
    consumers = [consumer_data("g", {"t": "y"}), consumer_data("other", {"t": "y"})]
    reply = broker.connect().heartbeat("b", consumers)
    assert reply.code == Result.NO_PERMISSION
    assert "on topic t, b has [y] and a has [x]" in reply.remark
    assert (first.consumer_ids("g"), first.consumer_ids("other")) == (["a"], ["b"])


@pytest.mark.threaded
@pytest.mark.crocket_only
def test_a_reconnected_client_is_listed_once_and_outlives_its_old_connection(broker):
    old, new = join(broker, "a", {"t": "*"}), join(broker, "a", {"t": "*"})
    assert new.consumer_ids("g") == ["a"]
    old.close()
    wait_until(lambda: len(describe(new).ok().json()["connectionSet"]) == 1)
    assert new.consumer_ids("g") == ["a"]


@pytest.mark.threaded
@pytest.mark.crocket_only
@pytest.mark.broker_settings(channelExpiredTimeout=1000)
def test_a_silent_member_expires(broker):
    join(broker, "silent", {"t": "*"})
    live = broker.connect()

    def is_alone():
        live.heartbeat("live", [consumer_data("g", {"t": "*"})]).ok()
        return live.consumer_ids("g") == ["live"]

    wait_until(is_alone)
    assert "left group g: no heartbeat" in broker.log()


@pytest.mark.crocket_only
def test_an_unusable_expression_fails_only_its_own_pulls(client):
    for topic in "tu":
        send_tagged(client, topic, "x")
    data = consumer_data("g", {"t": "x", "u": "x"})
    data["subscriptionDataSet"][1]["expressionType"] = "UNHEARD_OF"
    client.heartbeat("a", [data]).ok()
    assert pulled(client, "t") == [b"x"]
    reply = client.pull("u", group="g", subscription=None)
    assert reply.code == Result.SUBSCRIPTION_PARSE_FAILED
    assert "UNHEARD_OF" in reply.remark


@pytest.mark.crocket_only
def test_a_bad_heartbeat_names_its_fault_and_changes_nothing(client):
    good = consumer_data("g", {"t": "*"})
    many_topics = {f"t{number}": "*" for number in range(100_000)}
    faults = {
        "heartbeat": b"{",
        "clientID": {"clientID": "a" * 513, "consumerDataSet": [good]},
        "groupName": {"clientID": "a", "consumerDataSet": [good, {}]},
        "topic": {"clientID": "a", "consumerDataSet": [good, consumer_data("h", {"": "*"})]},
        "32 MiB": {"clientID": "a", "consumerDataSet": [consumer_data("g", many_topics)]},
        "4096 groups": {"clientID": "a", "consumerDataSet": [good] * 4097},
    }
    for cause, body in faults.items():
        reply = client.call(Request.HEART_BEAT, body=body)
        assert reply.code != Result.SUCCESS
        assert cause in reply.remark
    assert client.consumer_ids("g") == []
