"""Many topics, groups, members and brokers. tools/bench measures what they cost."""

import pytest

from harness import Request, consumer_data, wait_until
from harness.bulk import create_groups, create_topics, numbered, pages

pytestmark = pytest.mark.crocket_only

NOTICE = Request.NOTIFY_CONSUMER_IDS_CHANGED


def flat(listing):
    return [name for page in listing for name in page]


@pytest.mark.parametrize(("kind", "create"), [("topic", create_topics), ("group", create_groups)])
def test_pages_agree_in_whatever_order_they_are_asked_for(client, kind, create):
    names = numbered(kind, 300)
    create(client, names)
    [whole] = pages(client, kind)
    assert whole[-300:] == names
    assert flat(pages(client, kind, 7)) == whole
    for first in (200, 150, 10, 290, 0, len(whole) - 1, len(whole), 5000, 100):
        assert next(pages(client, kind, 3, first)) == whole[first : first + 3]


def test_a_page_shows_the_deletion_of_the_topic_that_it_would_have_begun_with(client):
    create_topics(client, numbered("topic", 50))
    [whole] = pages(client, "topic")
    first = len(whole) - 20
    next(pages(client, "topic", 5, first - 5))
    client.call(Request.DELETE_TOPIC_IN_BROKER, {"topic": whole[first]}).ok()
    assert flat(pages(client, "topic", 5, first)) == whole[first + 1 :]


def test_a_topic_knows_its_groups_as_they_come_and_go(broker, client):
    def readers(topic):
        reply = broker.connect().call(Request.QUERY_TOPIC_CONSUME_BY_WHO, {"topic": topic})
        return sorted(reply.ok().json()["groupList"])

    groups = numbered("group", 100)
    create_topics(client, ["all", "even"])
    create_groups(client, groups)
    for topic, its_groups in (("all", groups), ("even", groups[::2])):
        for group in its_groups:
            client.commit_offset(group, topic, 0, 0)
    for group in groups[:10]:
        fields = {"groupName": group, "cleanOffset": True}
        client.call(Request.DELETE_SUBSCRIPTIONGROUP, fields).ok()
    assert (readers("all"), readers("even")) == (groups[10:], groups[10::2])
    client.call(Request.DELETE_TOPIC_IN_BROKER, {"topic": "all"}).ok()
    broker.restart()
    assert (readers("all"), readers("even")) == ([], groups[10::2])


@pytest.mark.threaded
def test_a_large_group_is_told_of_the_last_of_many_changes(broker):
    ids = numbered("client", 150)
    members = [broker.connect() for _ in ids]
    for member, client_id in zip(members, ids, strict=True):
        member.heartbeat(client_id, [consumer_data("g", {"t": "*"})]).ok()
    members[-1].next_request(NOTICE)  # It has had no other, since only its own arrival concerns it.

    for member in members[100:]:
        member.close()
    wait_until(lambda: members[0].consumer_ids("g") == ids[:100])
    latecomer = broker.connect()
    latecomer.heartbeat("latecomer", [consumer_data("g", {"t": "*"})]).ok()
    latecomer.next_request(NOTICE)


def test_a_group_has_the_newest_subscription_of_those_who_remain(broker, client):
    versions = [5, 9, 2, 7, 9, 1, 8, 3]
    members = [broker.connect() for _ in versions]
    for _ in range(2):
        for number, (member, version) in enumerate(zip(members, versions, strict=True)):
            member.heartbeat(f"c{number}", [consumer_data("g", {"t": "*"}, version)]).ok()
    while versions:
        group = client.call(Request.GET_CONSUMER_CONNECTION_LIST, {"consumerGroup": "g"}).ok()
        assert group.json()["subscriptionTable"]["t"]["subVersion"] == max(versions)
        newest = versions.index(max(versions))
        versions.pop(newest)
        members.pop(newest).call(Request.UNREGISTER_CLIENT, {"consumerGroup": "g"}).ok()


def test_a_connection_takes_with_it_just_the_brokers_that_it_registered_last(namesrv):
    def register(connection, name):
        fields = {"clusterName": "c", "brokerName": name, "brokerAddr": name, "brokerId": 0}
        body = {"topicConfigSerializeWrapper": {"topicConfigTable": {"shared": {}, name: {}}}}
        connection.call(Request.REGISTER_BROKER, fields, body).ok()

    names = numbered("broker", 100)
    first, second = namesrv.connect(), namesrv.connect()
    for connection, its_names in ((first, names), (second, names[::3])):
        for name in its_names:
            register(connection, name)
    assert namesrv.brokers_of("shared") == set(names)
    first.close()
    wait_until(lambda: namesrv.brokers_of("shared") == set(names[::3]))
    second.close()
    wait_until(lambda: namesrv.route("shared") is None)


def test_four_groups_share_a_topic_and_each_slave_has_its_masters_part(cluster, namesrv):
    names = numbered("broker", 4)
    settings = {"slaveReadEnable": True, "eventLoops": 1}
    groups = {name: cluster.group(namesrv, brokerName=name, **settings) for name in names}
    for name, (master, _) in groups.items():
        master.create_topic("shared", 1)
        master.connect().send("shared", name.encode()).ok()
    route = namesrv.route("shared")["brokerDatas"]
    assert sorted(data["brokerName"] for data in route) == names
    for data in route:
        assert len(data["brokerAddrs"]) == 2
        for address in data["brokerAddrs"].values():
            records = namesrv.connect(address).pull_all("shared")
            assert [record.body.decode() for record in records] == [data["brokerName"]]
