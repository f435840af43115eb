"""libcrocket shares a group with stock members: each queue has exactly one reader."""

import pytest

from harness import wait_until
from interop.actors import unique

pytestmark = pytest.mark.libcrocket
QUEUES = 8


def wait_for_shares(client, topic, members, sizes):
    def round_is_shared():
        bodies = [unique("m") for _ in range(QUEUES)]
        for queue, body in enumerate(bodies):
            client.send(topic, body.encode(), queue).ok()
        wait_until(lambda: set(bodies) <= {b for m in members for b in m.bodies()}, timeout=60)
        return sorted(len(set(bodies) & set(member.bodies())) for member in members) == sizes

    wait_until(round_is_shared, timeout=60, what=f"the queues to be shared {sizes}")


@pytest.mark.parametrize(
    ("other", "orderly"),
    [
        ("java-5.5.0", False),
        ("go", False),
        pytest.param("java-5.5.0", True, marks=pytest.mark.full),
    ],
)
def test_queues_are_shared_as_members_come_and_go(library, broker, client, other, orderly):
    topic = broker.create_topic(unique("topic"), QUEUES)
    stock = library(other).push(topic, orderly=orderly)
    ours = [library("c").push(topic, group=stock.group, orderly=orderly) for _ in range(2)]
    wait_for_shares(client, topic, [stock, *ours], [2, 3, 3])
    ours.pop().stop()
    wait_for_shares(client, topic, [stock, *ours], [4, 4])
