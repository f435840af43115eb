"""SQL92 filters and filter scripts, as stock consumers use them."""

import subprocess

import pytest

from harness import Cluster, Request, binary, wait_until
from interop.actors import DELIVERY_TIMEOUT_S, bodies_of, unique
from interop.clients import JAVA, using
from interop.driver import ClientError

JAVA_5 = "java-5.5.0"
SQL = "TAGS = 'paid' AND region IN ('eu', '华东') AND amount BETWEEN 100 AND 999"
SCRIPTED = "region IN ('eu', '华东') AND SCRIPT('large_orders')"
SCRIPT = """return function(m)
  local amount = tonumber(m.properties.amount) or 0
  return m.tags == 'paid' and amount >= 100 and m.body:find('cancelled') == nil
end"""
FILTERS = pytest.mark.parametrize(
    "sql", [SQL, pytest.param(SCRIPTED, marks=pytest.mark.crocket_only)], ids=["sql", "script"]
)
# The last is a match, so a consumer that has it has been offered all the others.
ORDERS = {
    "small": ("paid", {"region": "eu", "amount": "99"}),
    "match": ("paid", {"region": "eu", "amount": "100"}),
    "elsewhere": ("paid", {"region": "us", "amount": "500"}),
    "unpaid": ("created", {"region": "eu", "amount": "500"}),
    "no-amount": ("paid", {"region": "eu"}),
    "cancelled": ("paid", {"region": "eu", "amount": "1000"}),
    "last-match": ("paid", {"region": "华东", "amount": "999"}),
}


@pytest.fixture(scope="module")
def filtering(tmp_path_factory, server):
    """A broker that filters, with a NameServer of its own so that no other test finds it."""
    home = tmp_path_factory.mktemp("filters")
    with Cluster(home, server) as cluster:
        settings = {"enablePropertyFilter": True, "enableCalcFilterBitMap": True}
        if server.name != "crocket":
            yield cluster.broker(cluster.namesrv(), **settings)
            return
        socket = cluster.filtersrv().socket_path
        broker = cluster.broker(cluster.namesrv(), filterServerSocket=socket, **settings)
        (home / "script.lua").write_text(SCRIPT)
        flags = ["-b", broker.address, "-s", "large_orders", "-f", home / "script.lua"]
        command = [binary("mqadmin"), "updateFilter", "-n", broker.namesrvs[0].address, *flags]
        subprocess.run(command, check=True, timeout=60)
        yield broker


@pytest.fixture
def topic(filtering, stock):
    stock.namesrv = filtering.namesrvs[0].address
    return filtering.create_topic(unique("topic"), 1)


def send_orders(producer, topic, prefix):
    """Returns the bodies of those that match."""
    for name, (tag, properties) in ORDERS.items():
        producer.send(topic, [f"{prefix}-{name}"], tag=tag, properties=properties)
    return [f"{prefix}-last-match", f"{prefix}-match"]


def assert_only_matches_arrive(producer, topic, start_consumer):
    backlog = send_orders(producer, topic, "backlog")
    consumer = start_consumer()
    consumer.wait_for(backlog)
    live = send_orders(producer, topic, "live")
    assert sorted(bodies_of(consumer.wait_for(live))) == backlog + live
    return consumer


@using(*JAVA, "go", "c")
@FILTERS
def test_a_push_consumer_gets_only_matches(stock, topic, sql):
    assert_only_matches_arrive(stock.producer(), topic, lambda: stock.push(topic, sql=sql))


@using(JAVA_5)
@FILTERS
def test_a_popping_consumer_gets_only_matches_and_their_retries(stock, filtering, topic, sql):
    mode = {"topic": topic, "consumerGroup": unique("group"), "mode": "POP", "popShareQueueNum": 0}
    filtering.connect().call(Request.SET_MESSAGE_REQUEST_MODE, body=mode).ok()
    options = {"group": mode["consumerGroup"], "sql": sql, "invisible_ms": 60_000, "retry_s": 1}
    producer = stock.producer()
    consumer = assert_only_matches_arrive(
        producer, topic, lambda: stock.start("pop", topic=topic, **options)
    )
    assert all("POP_CK" in event["properties"] for event in list(consumer.events))

    tag, properties = ORDERS["match"]
    producer.send(topic, ["fail-once"], tag=tag, properties=properties)
    wait_until(lambda: consumer.bodies().count("fail-once") == 2, DELIVERY_TIMEOUT_S)


@using(*JAVA, "c")
@pytest.mark.crocket_only
def test_a_bad_expression_fails_the_start_and_says_what_was_expected(stock, topic):
    with pytest.raises(ClientError, match="expected"):
        stock.push(topic, sql="amount > > 1")
