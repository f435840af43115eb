"""The Go client's admin package, which needs strict JSON."""

from harness import wait_until
from interop.actors import unique
from interop.clients import using


@using("go")
def test_go_admin_creates_lists_and_deletes_a_topic(stock, namesrv, broker):
    admin, topic = stock.start("admin"), unique("made")
    admin.call("createTopic", topic=topic, broker=broker.address, queues=3)
    broker.wait_routable(topic)
    assert namesrv.route(topic)["queueDatas"][0]["readQueueNums"] == 3
    assert topic in admin.call("topics")["TopicList"]
    admin.call("deleteTopic", topic=topic, broker=broker.address)
    wait_until(lambda: namesrv.route(topic) is None)


@using("go")
def test_go_admin_lists_groups(stock, broker, topic):
    group = stock.push(topic).group
    groups = stock.start("admin").call("groups", broker=broker.address)
    assert groups["SubscriptionGroupTable"][group]["ConsumeEnable"] is True
