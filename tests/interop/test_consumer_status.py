"""mqadmin reads what stock consumers say about themselves."""

import pytest

from harness import wait_until
from harness.commands import mqadmin_json, run_mqadmin
from interop.actors import unique
from interop.clients import using


@pytest.mark.full
@using("java-4.9.5", "java-5.5.0", "go", "c")
def test_mqadmin_shows_the_queues_that_a_consumer_holds(stock, topic):
    group = unique("group")
    stock.producer().send(topic, ["hello"], tag="paid")
    stock.push(topic, group=group, tags="paid").wait_for(["hello"])
    flags = ("-n", stock.namesrv, "-g", group)

    def every_queue_has_a_reader():
        progress = mqadmin_json("consumerProgress", *flags, "-t", topic, "-s", "true")
        readers = [reader["clientId"] for reader in progress["readers"]]
        return len(readers) == len(progress["queues"]) and set(readers)

    [client_id] = wait_until(every_queue_has_a_reader)
    status = mqadmin_json("consumerStatus", *flags)
    [consumer] = status["consumers"]
    assert (consumer["clientId"], status["queuesOverlap"], status["stuck"]) == (
        client_id,
        False,
        [],
    )
    assert {"topic": topic, "expressionType": "TAG", "expression": "paid"} in consumer[
        "subscriptions"
    ]
    report = run_mqadmin("consumerStatus", *flags, "-i", client_id).stdout
    assert f"{'PROP_CONSUME_TYPE':40}: CONSUME_PASSIVELY\n" in report
    assert "ProcessQueueInfo [commitOffset=" in report
