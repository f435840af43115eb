"""The console in headless Chromium. No test may leave an error in the browser's log."""

import time

import pytest
from selenium.webdriver import Keys

from harness import wait_until
from harness.browser import Browser
from harness.client import consumer_data
from harness.console import Console

pytestmark = [pytest.mark.crocket_only, pytest.mark.xdist_group("console-pages")]

HTML = '<script>window.ran=1</script><img src=x onerror="window.ran=1"></pre><b id="ran">&amp;'


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def page(browser):
    yield browser
    assert browser.errors() == []


def test_an_empty_cluster_behind_a_password_and_then_no_server(page, cluster):
    console = Console(cluster, consolePassword="sesame")
    page.open(f"{console.url}/#/topics")
    page.fill("Password", "wrong" + Keys.ENTER)
    page.wait_for("wrong password")
    page.fill("Password", "sesame" + Keys.ENTER)
    page.wait_for("What producers send to", "No broker has registered")
    assert page.run("return document.cookie") == ""
    for section, text in (
        ("Overview", "No broker has registered"),
        ("Groups", "No consumer groups yet"),
        ("Dead letters", "No dead letters"),
    ):
        page.click(section)
        page.wait_for(text)

    console.namesrv.stop()
    page.click("Cluster")
    page.wait_for("The NameServer does not answer")
    console.namesrv.start()
    page.click("Try again")
    page.fill("Password", "sesame" + Keys.ENTER)
    page.click("Sign out")
    page.wait_for("consolePassword")


def test_the_cluster_shows_a_master_and_its_slave(page, console, broker, shared_cluster):
    slave = shared_cluster.slave(broker)
    page.open(f"{console.url}/#/cluster")
    page.wait_for_row("broker-a", "Master", broker.address, "Up")
    page.wait_for_row("Slave 1", slave.address, "In sync")
    slave.stop()


def test_a_topic_is_created_and_its_message_found_three_ways(page, console, broker, client):
    page.open(f"{console.url}/#/topics")
    page.click("Create topic")
    page.fill("Name", "no spaces" + Keys.ENTER)
    page.wait_for('"no spaces"')
    page.fill("Name", "greetings")
    page.fill("Queues on each broker", "1" + Keys.ENTER)
    page.wait_for_row("greetings", "Normal", "1")
    broker.wait_routable("greetings")

    page.click("greetings")
    page.click("Send message")
    page.fill("Body", "héllo 世界")
    page.fill("Keys, separated by spaces", "order-7" + Keys.ENTER)
    page.wait_for("SEND_OK")
    (record,) = client.pull_all("greetings")
    assert record.body.decode() == "héllo 世界"
    message_id = record.properties["UNIQ_KEY"]
    wait_until(
        lambda: console.get("messages", by="key", topic="greetings", key="order-7").json()[
            "messages"
        ]
    )

    page.click("Browse messages")
    page.wait_for_row(message_id, "héllo 世界")
    page.click("By key")
    page.fill("Key", "order-8" + Keys.ENTER)
    page.wait_for("No messages found")
    page.fill("Key", "order-7" + Keys.ENTER)
    page.wait_for_row(message_id)
    page.click("By id")
    page.fill("Message id or offset id", message_id + Keys.ENTER)
    page.wait_for_row(message_id)


def test_html_stays_text_in_a_message_its_trace_and_its_consumer(page, console, broker, client):
    topic, message_id = broker.create_topic("markup", queues=1), "AB" * 16
    properties = {"UNIQ_KEY": message_id, "TAGS": HTML, "KEYS": HTML, HTML: HTML}
    client.send(topic, HTML.encode(), properties=properties).ok()
    now = int(time.time() * 1000)
    event = ("Pub", now, "region", HTML, topic, message_id, "", "", "host", 1, 3, 0, "0", "true")
    line = "\x01".join(map(str, event)) + "\x02"
    client.send("RMQ_SYS_TRACE_TOPIC", line.encode(), properties={"KEYS": message_id}).ok()
    client.heartbeat(HTML, [consumer_data("readers", {topic: HTML})]).ok()
    client.commit_offset("readers", topic, 0, 0)
    wait_until(lambda: console.get("message/trace", id=message_id).json()["events"])
    injected = "return [window.ran, document.querySelector('#ran, body script, img[onerror]')]"

    page.open(f"{console.url}/#/messages?topic={topic}")
    page.wait_for_row(message_id, HTML)
    page.click(message_id)
    page.wait_for_row("Sent ", HTML, "OK")
    assert page.run("return document.querySelector('dialog pre').textContent") == HTML
    assert page.run(injected) == [None, None]
    page.click("readers")
    page.wait_for_row(HTML, "JAVA")
    page.wait_for_row(topic, HTML)
    assert page.run(injected) == [None, None]


def test_lag_is_charted_and_a_reset_shows_its_dry_run_first(page, console, broker, client):
    topic = broker.create_topic("invoices", queues=1)
    client.fill(topic, [b"invoice"] * 50)
    client.heartbeat("biller@1", [consumer_data("billing", {topic: "*"})]).ok()
    client.commit_offset("billing", topic, 0, 8)
    wait_until(lambda: 42 in [g.get("lag") for g in console.get("groups").json()["groups"]], 60)
    page.open(f"{console.url}/#/overview")
    page.wait_for_row("billing", "Online", "42")
    wait_until(lambda: page.run("return document.querySelectorAll('.curve').length") >= 3)

    page.click("billing")
    page.wait_for_row(topic, "50", "8", "42")
    page.click("Reset offset")
    page.choose("Move to", "The end, skipping the backlog")
    page.click("Preview")
    page.wait_for("skip 42 messages")
    assert client.query_offset("billing", topic) == 8
    page.click("Reset offsets")
    page.wait_for("Reset billing in 1 queue")
    assert client.query_offset("billing", topic) == 50


def test_dead_letters_are_replayed_singly_and_together(page, console, client, bury):
    bodies = [b"first", HTML.encode(), b"\xff\xfe"]
    originals = bury("shipping", bodies)
    page.open(f"{console.url}/#/dead-letters")
    page.wait_for_row("shipping", "3")
    page.click("shipping")
    page.wait_for_row("shipping-input", HTML, "Waiting")
    page.click("Replay")
    page.click("Replay")
    page.wait_for(f"Replayed {originals[0].properties['UNIQ_KEY']}")
    assert [record.body for record in client.pull_all("%RETRY%shipping")] == [b"first"]

    wait_until(lambda: len(page.rows()) == 2)
    page.click("Replay all waiting")
    page.wait_for("Replay 2 dead letters?")
    page.click("Replay")
    page.wait_for("Replayed 2 messages", "Nothing is waiting")
    copies = client.pull_all("%RETRY%shipping")
    assert [copy.body for copy in copies] == bodies
    assert [copy.properties["KEYS"] for copy in copies] == ["k0", "k1", "k2"]
    assert client.max_offset("shipping-input") == 3
    page.click("All")
    page.wait_for_row("Binary", "Replayed")


def test_thousands_of_topics_are_paged_and_filtered(page, console, broker, client):
    for i in range(2000):
        client.create_topic(f"bulk-{i}", queues=1)
    page.open(f"{console.url}/#/topics")
    page.wait_for_row("bulk-0")
    page.fill("Filter", "BULK")
    page.click("Next")
    page.wait_for("26–50 of 2,000")
    assert [row[0] for row in page.rows()] == [f"bulk-{i}" for i in range(25, 50)]
    page.fill("Filter", "-1999")
    assert [row[0] for row in page.rows()] == ["bulk-1999"]
