"""A topic on two brokers stays in service while one of them is dead."""

from contextlib import closing

from harness import Request, wait_until
from interop.actors import Library, numbered, unique
from interop.clients import JAVA, using


@using(*JAVA, "go", "c")
def test_nothing_is_lost_when_one_of_two_brokers_is_killed(stock, cluster, namesrv, broker, topic):
    victim = cluster.broker(namesrv, brokerName=unique("victim"), autoCreateTopicEnable=False)
    victim.create_topic(topic)
    producer = stock.producer()
    before, during = numbered("before", 16), numbered("during", 16)
    assert {sent["broker"] for sent in producer.send(topic, before)} == {broker.name, victim.name}
    consumer = stock.push(topic)
    consumer.wait_for(before)

    victim.kill()
    assert {sent["broker"] for sent in producer.send(topic, during)} == {broker.name}
    wait_until(lambda: namesrv.brokers_of(topic) == {broker.name})
    consumer.wait_for(during)

    victim.start().wait_routable(topic)
    newcomer = stock.push(topic)
    assert len(newcomer.wait_for(before + during)) == 32
    for member in (consumer, newcomer):
        member.stop()  # While the broker is there for its last commit.


@using(*JAVA, "c")
def test_keys_of_an_ordered_topic_keep_their_queue_while_a_broker_is_down(stock, cluster):
    namesrv = cluster.namesrv(orderMessageEnable=True)
    first, second = (cluster.broker(namesrv, brokerName=name) for name in "ab")
    topic = second.create_topic(first.create_topic(unique("ordered")))
    layout = {"namespace": "ORDER_TOPIC_CONFIG", "key": topic, "value": "a:4;b:4"}
    namesrv.connect().call(Request.PUT_KV_CONFIG, layout).ok()
    first.kill()
    wait_until(lambda: namesrv.brokers_of(topic) == {"b"})

    with closing(Library(stock.name, stock.driver, namesrv.address)) as library:
        [sent] = library.producer().send(topic, ["paid"], queue=5)

    assert sent["broker"] == "b"
    assert [record.body for record in second.connect().pull_all(topic, 1)] == [b"paid"]
