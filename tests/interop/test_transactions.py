"""Transactional producers of the stock clients. See docs/transactions.md."""

from contextlib import closing

import pytest

from harness import SERVERS, Cluster, wait_until
from harness.transactions import HALF, QUICK, Half, checked, open_count, producer_of
from interop.actors import DELIVERY_TIMEOUT_S, Library, unique
from interop.clients import JAVA, using

# By body: the verdict of the local transaction, and the answer to a check.
VERDICTS = {
    "committed": ("commit", "commit"),
    "rolled back": ("rollback", "rollback"),
    "committed when asked": ("unknown", "commit"),
    "rolled back when asked": ("unknown", "rollback"),
}


@pytest.fixture(scope="module")
def quick_broker(tmp_path_factory, server):
    with Cluster(tmp_path_factory.mktemp("transactions"), server) as cluster:
        settings = {"transactionCheckMax": 1000, "transactionOpBatchInterval": 100}
        yield cluster.broker(cluster.namesrv(), **QUICK | settings)


@pytest.mark.crocket_only
@using(*JAVA, "go", "c")
def test_only_commits_are_delivered_whether_sent_or_asked_for(stock, quick_broker):
    topic, client = quick_broker.create_topic(unique("topic"), 1), quick_broker.connect()
    with closing(Library(stock.name, stock.driver, quick_broker.namesrvs[0].address)) as library:
        producer = library.start("transaction")
        messages = [
            {"topic": topic, "body": body, "properties": {"local": local, "check": check}}
            for body, (local, check) in VERDICTS.items()
        ]
        producer.call("send", messages=messages)
        wait_until(lambda: open_count(client) == 0, DELIVERY_TIMEOUT_S, "every verdict")
        checks = producer.wait_for(["committed when asked", "rolled back when asked"])
        assert {check["topic"] for check in checks} == {topic}
        delivered = sorted(record.body for record in client.pull_all(topic))
        assert delivered == [b"committed", b"committed when asked"]


@pytest.mark.full
@pytest.mark.crocket_only
def test_apache_and_crocket_each_take_over_only_the_undecided_halves(cluster):
    apache = next(server for name, server in SERVERS.items() if name.endswith("5.5.0"))
    broker = cluster.broker(**QUICK | {"transactionCheckMax": 1000, "diskMaxUsedSpaceRatio": 95})

    def serve_with(server):
        broker.stop()
        broker.server = server
        broker.settings.update(server.default_settings("mqbroker"))
        return broker.start().connect()

    client = broker.connect()
    client.create_topic("T", 1)
    _, ours = Half(client, b"undecided"), Half(client, b"ours")
    ours.commit(client).ok()

    client = serve_with(apache)
    producer = producer_of(broker)
    assert [checked(producer).body for _ in range(3)] == [b"undecided"] * 3
    producer.close()

    client = serve_with(SERVERS["crocket"])
    producer = producer_of(broker)
    check = checked(producer)
    assert check.body == b"undecided"
    assert int(check.properties["TRANSACTION_CHECK_TIMES"]) > 3
    Half.answer(producer, check).ok()
    wait_until(lambda: client.query_offset("CID_RMQ_SYS_TRANS", HALF) == client.max_offset(HALF))
    assert [record.body for record in client.pull_all("T")] == [b"ours", b"undecided"]
