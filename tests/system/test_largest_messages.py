"""The largest message that a send accepts is delivered on every path, and blocks nothing."""

import bisect
import random

import pytest

from harness import Cluster, Request, Result, wait_until
from harness.delivery_promises import DELIVERY_SETTINGS
from harness.pops import pop
from harness.transactions import COMMIT

pytestmark = [pytest.mark.crocket_only, pytest.mark.xdist_group("largest")]

BODY = random.Random(0).randbytes(4 << 20)  # The default maxMessageSize.
PROPERTIES_MAX = 32767
TOPIC_NAME_MAX = 127
GROUP_NAME_MAX = 120
PRODUCERS = "p" * GROUP_NAME_MAX


@pytest.fixture(scope="module")
def broker(tmp_path_factory, server):
    with Cluster(tmp_path_factory.mktemp("largest"), server) as cluster:
        yield cluster.broker(mappedFileSizeCommitLog=64 << 20, **DELIVERY_SETTINGS)


@pytest.fixture
def topic(request, broker):
    """Names are copied into properties, so they too are as long as can be."""
    name = request.node.name.replace("[", "-").replace("]", "-")
    return broker.create_topic(name.ljust(TOPIC_NAME_MAX, "t"), 1)


def send_largest_then_small(client, topic, **properties):
    """Returns the padding that brought the first one's properties to the limit."""
    scratch = topic[:-1] + "s"
    client.create_topic(scratch, 1)

    def send(to, body, padding):
        return client.send(to, body, 0, properties | {"padding": "x" * padding})

    def is_refused(padding):
        return send(scratch, b"trial", padding).code != Result.SUCCESS

    too_much = bisect.bisect(range(PROPERTIES_MAX), False, key=is_refused)
    assert too_much > 30_000
    assert send(topic, BODY, too_much).code == Result.MESSAGE_ILLEGAL
    assert send(topic, BODY + b"x", 1).code == Result.MESSAGE_ILLEGAL
    send(topic, BODY, too_much - 1).ok()
    send(topic, b"small", 1).ok()
    return "x" * (too_much - 1)


def require_both(records, padding):
    small, large = sorted(records, key=lambda record: record.size)
    assert (large.body == BODY, large.properties["padding"] == padding) == (True, True)
    assert small.body == b"small"
    return [large, small]


def wait_for_both(client, topic, padding, offset=0):
    wait_until(lambda: client.max_offset(topic) >= offset + 2, what=f"two messages in {topic}")
    return require_both(client.pull_all(topic, 0, offset), padding)


def commit_on_check_back(client, topic):
    client.heartbeat("producer", producers=[PRODUCERS]).ok()
    committed = set()
    while len(committed) < 2:
        check = client.next_request(Request.CHECK_TRANSACTION_STATE)
        verdict = {"producerGroup": PRODUCERS, "commitOrRollback": COMMIT}
        client.call(
            Request.END_TRANSACTION, check.fields | verdict | {"fromTransactionCheck": True}
        )
        committed |= {r.properties["UNIQ_KEY"] for r in check.records() if r.topic == topic}


def send_back(client, group, records, level):
    for record in records:
        fields = {"offset": record.commit_log_offset, "group": group, "delayLevel": level}
        client.call(Request.CONSUMER_SEND_MSG_BACK, fields).ok()


@pytest.mark.parametrize(
    "properties",
    [{"DELAY": "1"}, {"TIMER_DELAY_MS": "200"}, {"TRAN_MSG": "true", "PGROUP": PRODUCERS}],
    ids=["delay", "timer", "transaction"],
)
def test_it_is_delivered_then_retried_then_dead_lettered(client, topic, properties):
    padding = send_largest_then_small(client, topic, **properties)
    if "TRAN_MSG" in properties:
        commit_on_check_back(client, topic)
    records = wait_for_both(client, topic, padding)

    group = topic[:GROUP_NAME_MAX]
    send_back(client, group, records, level=1)
    records = wait_for_both(client, f"%RETRY%{group}", padding)
    send_back(client, group, records, level=-1)
    wait_for_both(client, f"%DLQ%{group}", padding)


def test_it_is_popped_again_and_again(client, topic):
    padding = send_largest_then_small(client, topic, TIMER_DELAY_MS="200")
    popped = []

    def has_two_retries_of_both():
        messages = pop(client, topic, group="g" * GROUP_NAME_MAX, invisible_ms=200, poll_ms=1000)
        popped.extend(m.record for m in messages if m.record.reconsume_times == 2)
        return len(popped) == 2

    wait_until(has_two_retries_of_both, timeout=30)
    require_both(popped, padding)


def test_a_batch_with_properties_at_the_formats_limit_is_refused_whole(client, topic):
    oversized = {"padding": "x" * (PROPERTIES_MAX - len("padding") - 2)}
    assert client.send_batch(topic, [b"a", (b"b", oversized)]).code == Result.MESSAGE_ILLEGAL
    client.send(topic, b"small").ok()
    assert [record.body for record in client.pull_all(topic)] == [b"small"]
