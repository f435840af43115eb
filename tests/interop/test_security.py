"""Stock clients over TLS, and as ordinary users under both versions of access control."""

from contextlib import ExitStack, closing

import pytest

from harness import Request, Result, wait_until
from harness.access import Login
from harness.tls import Authority
from harness.transactions import open_count
from interop.actors import DELIVERY_TIMEOUT_S, Library, bodies_of, numbered
from interop.clients import JAVA
from interop.driver import ClientError
from interop.launch import launch
from interop.secured import (
    DEAD_LETTERS,
    GROUP,
    OUTSIDER,
    READER,
    TOPIC,
    TRACES,
    WRITER,
    start_secured,
)

pytestmark = pytest.mark.crocket_only
ACLS = ("acl1", "acl2")
# The Go client cannot present a certificate, and the C++ one has no TLS.
PROTECTIONS = {
    **dict.fromkeys(JAVA, ("tls", "mutual-tls", *ACLS)),
    "go": ("tls", *ACLS),
    "cpp": ACLS,
}


def under(*clients, only=None):
    """Runs a test for each client, under each protection that it supports."""
    pairs = [(c, p) for c in clients for p in PROTECTIONS[c] if only is None or p in only]
    implied = [] if only else [(client, "tls") for client in JAVA]  # By mutual TLS.
    cases = [pytest.param(*p, marks=[pytest.mark.full] if p in implied else []) for p in pairs]
    return pytest.mark.parametrize(("kind", "protection"), cases)


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def site(cluster, protection, authority):
    secured = start_secured(cluster, protection, authority)
    with secured.admin:
        yield secured


@pytest.fixture
def user(kind, site, shared_driver, tmp_path_factory):
    """`user(WRITER)` is the stock client with that login."""
    with ExitStack() as cleanup:

        def get(login, **overrides):
            # The others keep TLS, credentials or a NameServer for the whole process.
            driver = (
                shared_driver(kind)
                if kind in JAVA
                else cleanup.enter_context(launch(kind, tmp_path_factory.mktemp(kind)))
            )
            options = site.options(login) | overrides
            library = Library(kind, driver, site.broker.namesrvs[0].address, **options)
            return cleanup.enter_context(closing(library))

        yield get


@under(*JAVA, "go", "cpp")
def test_sends_of_each_kind_reach_an_orderly_consumer(site, user):
    producer, sent = user(WRITER).producer(), []
    for mode in ("sync", "async", "batch", "oneway"):
        bodies = numbered(f"{mode}-订单", 3 if mode in ("sync", "batch") else 1)
        producer.send(TOPIC, bodies, mode, tag="paid")
        sent += bodies
    consumer = user(READER).push(TOPIC, group=GROUP, orderly=True)
    assert bodies_of(consumer.wait_for(sent)) == sent


@under(*JAVA, "go")
@pytest.mark.parametrize("orderly", [False, True], ids=["concurrent", "orderly"])
def test_a_failed_message_is_retried_and_becomes_a_dead_letter(site, user, orderly):
    user(WRITER).producer().send(TOPIC, ["poison"])
    consumer = user(READER).start("failing", topic=TOPIC, group=GROUP, retries=1, orderly=orderly)
    wait_until(lambda: site.admin.max_offset(DEAD_LETTERS), DELIVERY_TIMEOUT_S, "the dead letter")
    consumer.stop()
    assert len(consumer.events) >= 2
    assert [record.body for record in site.admin.pull_all(DEAD_LETTERS)] == [b"poison"]


@under(*JAVA, "go")
def test_transactions_end_at_once_or_on_a_check_back(site, user):
    verdicts = {
        "committed": {"local": "commit", "check": "unknown"},
        "rolled back": {"local": "rollback", "check": "unknown"},
        "asked": {"local": "unknown", "check": "commit"},
    }
    messages = [{"topic": TOPIC, "body": body, "properties": v} for body, v in verdicts.items()]
    user(WRITER).start("transaction").call("send", messages=messages)
    wait_until(lambda: open_count(site.admin) == 0, DELIVERY_TIMEOUT_S, "every verdict")
    assert sorted(record.body for record in site.admin.pull_all(TOPIC)) == [b"asked", b"committed"]


@under(*JAVA)
def test_a_message_is_found_by_its_key_and_by_either_id(site, user, protection):
    [sent] = user(WRITER).producer().send(TOPIC, ["wanted"], keys="order-1")
    finder = user(READER).producer()
    assert bodies_of(finder.call("query", topic=TOPIC, key="order-1")) == ["wanted"]
    assert finder.call("view", topic=TOPIC, id=sent["id"])["body"] == "wanted"
    if protection == "acl2":  # Apache asks for Get to view a message by its offset.
        site.admin.grant(READER.name, f"Topic:{TOPIC}", "Sub", "Get").ok()
    assert finder.call("view", topic=TOPIC, id=sent["offsetId"])["body"] == "wanted"


@under("java-5.5.0")
def test_a_failed_message_is_popped_again(site, user):
    mode = {"topic": TOPIC, "consumerGroup": GROUP, "mode": "POP", "popShareQueueNum": 0}
    site.admin.call(Request.SET_MESSAGE_REQUEST_MODE, body=mode).ok()
    user(WRITER).producer().send(TOPIC, ["fine", "fail-once"])
    consumer = user(READER).start("pop", topic=TOPIC, group=GROUP, invisible_ms=300_000, retry_s=1)
    wait_until(lambda: consumer.bodies().count("fail-once") == 2, DELIVERY_TIMEOUT_S)
    assert sorted(consumer.bodies()) == ["fail-once", "fail-once", "fine"]
    assert all("POP_CK" in event["properties"] for event in consumer.events)


@pytest.mark.full  # Clients gather traces for seconds before they send them.
@under(*JAVA, "go")
def test_a_send_leaves_a_trace(site, user):
    site.broker.wait_routable(TRACES)
    sent = user(WRITER).start("trace").call("send", messages=[{"topic": TOPIC, "body": "traced"}])
    [trace] = wait_until(lambda: site.admin.pull_all(TRACES), DELIVERY_TIMEOUT_S)
    assert sent in trace.body.decode().split("\x01")


@under(*JAVA, "go", "cpp", only=ACLS)
def test_a_send_needs_the_secret_and_the_permission(site, user):
    for login in (READER, OUTSIDER, Login(WRITER.name, "wrong-secret"), Login("nobody", "secret")):
        with pytest.raises(ClientError):
            user(login).producer().send(TOPIC, ["denied"])
    user(WRITER).producer().send(TOPIC, ["allowed"])
    assert [record.body for record in site.admin.pull_all(TOPIC)] == [b"allowed"]


@under(*JAVA, only=ACLS)
def test_finding_a_message_needs_the_permission(user):
    producer = user(WRITER).producer()
    [sent] = producer.send(TOPIC, ["private"], keys="order-1")
    with pytest.raises(ClientError):
        producer.call("query", topic=TOPIC, key="order-1")
    with pytest.raises(ClientError):  # The outsider may read the topic that it names.
        user(OUTSIDER).producer().call("view", topic="other", id=sent["offsetId"])


@under(*JAVA, "go", only=ACLS)
def test_consuming_needs_the_permission_for_both_topic_and_group(site, user):
    site.admin.send(TOPIC, b"private").ok()
    denied = [user(OUTSIDER).push(TOPIC, group="other"), user(READER).push(TOPIC, group="other")]
    user(READER).push(TOPIC, group=GROUP).wait_for(["private"])
    assert site.admin.consumer_ids("other") == []
    assert [consumer.events for consumer in denied] == [[], []]


@pytest.mark.full  # Clients give up only at their timeouts.
@under(*JAVA, "go", only=["tls"])
def test_an_enforcing_cluster_refuses_a_plain_client(site, user):
    with pytest.raises(ClientError):
        user(WRITER, tls=False).producer().send(TOPIC, ["plain"])
    user(WRITER).producer().send(TOPIC, ["private"])
    assert [record.body for record in site.admin.pull_all(TOPIC)] == [b"private"]


@under(*JAVA, "go", only=["acl2"])
def test_a_user_over_the_rate_is_told_of_flow_control(site, user):
    site.broker.restart(maxUserSendRate=1).wait_routable(TOPIC)
    producer = user(WRITER).producer()
    producer.send(TOPIC, numbered("debt", 600), "batch")
    with pytest.raises(ClientError, match=f"CODE: {Result.FLOW_CONTROL:d}.*maxUserSendRate"):
        producer.send(TOPIC, ["one more"])
