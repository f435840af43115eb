"""A topic on two brokers stays in service while one of them is dead."""

from harness import wait_until
from interop.actors import numbered, unique
from interop.clients import JAVA, using


@using(*JAVA, "go")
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
    assert len(stock.push(topic).wait_for(before + during)) == 32
