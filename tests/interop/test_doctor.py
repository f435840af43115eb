"""What doctor makes of real consumers' accounts of themselves."""

import pytest

from harness import wait_until
from harness.commands import mqadmin_json
from interop.actors import numbered
from interop.clients import using


@pytest.mark.full
@using("java-5.5.0", "go", "c")
def test_a_working_group_passes_until_a_member_disagrees(stock, library, namesrv, broker, topic):
    client = broker.connect()
    first = stock.push(topic)

    def join(tags, size):
        member = library(stock.name, own_process=True).push(topic, group=first.group, tags=tags)
        wait_until(lambda: len(client.consumer_ids(first.group)) == size)
        return member

    def findings(status, *args):
        words = ("doctor", "-n", namesrv.address, "-g", first.group, *args)
        return [finding["kind"] for finding in mqadmin_json(*words, status=status)["findings"]]

    second = join("*", 2)
    producer, bodies = stock.producer(), numbered("body", 20)
    producer.send(topic, bodies)
    wait_until(lambda: {*first.bodies(), *second.bodies()} >= set(bodies), timeout=60)
    assert findings(0) == []
    join("other", 3)
    assert "conflicting-subscriptions" in findings(1, "--watchMillis", 1)
