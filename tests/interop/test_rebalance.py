"""Members of a group share its queues, and take over from one that leaves."""

import pytest

from harness import wait_until
from interop.actors import unique
from interop.clients import ALL, JAVA, using

# Left alone, Java rebalances every 20 s. With this flag only the broker's notice can move it.
NOTICES_ONLY = ["-Drocketmq.client.rebalance.waitInterval=3600000"]


def wait_for_shares(producer, topic, members, shares):
    """Sends a message to each queue, over and over, until members get `shares` of them."""

    def round_is_shared():
        bodies = {unique(f"queue{queue}"): queue for queue in range(4)}
        for body, queue in bodies.items():
            producer.send(topic, [body], queue=queue)
        wait_until(lambda: bodies.keys() <= {b for m in members for b in m.bodies()}, timeout=60)
        return [len(bodies.keys() & set(member.bodies())) for member in members] == shares

    wait_until(round_is_shared, timeout=60, what=f"the queues to be shared {shares}")


@using(*ALL)
def test_queues_move_when_a_member_joins_and_when_it_is_killed(stock, library, client, topic):
    producer = stock.producer()
    first = library(stock.name, own_process=True, jvm_flags=NOTICES_ONLY).push(topic)
    wait_for_shares(producer, topic, [first], [4])

    second = library(stock.name, own_process=True).push(topic, group=first.group)
    wait_for_shares(producer, topic, [first, second], [2, 2])

    second.driver.kill()
    wait_until(lambda: len(client.consumer_ids(first.group)) == 1)
    wait_for_shares(producer, topic, [first], [4])


@using(*JAVA, "c")
@pytest.mark.parametrize("orderly", [False, pytest.param(True, marks=pytest.mark.full)])
def test_queues_move_when_a_member_shuts_down(stock, topic, orderly):
    producer = stock.producer()
    first = stock.push(topic, orderly=orderly)
    second = stock.push(topic, orderly=orderly, group=first.group)
    wait_for_shares(producer, topic, [first, second], [2, 2])
    second.stop()
    wait_for_shares(producer, topic, [first], [4])
