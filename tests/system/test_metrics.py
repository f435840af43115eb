"""The broker's /metrics, checked against known traffic, and its health routes."""

import contextlib
import re
import signal
import socket
import subprocess
import threading

import pytest

from harness import pops
from harness.client import consumer_data
from harness.cluster import Cluster
from harness.codes import Request
from harness.metrics import (
    get,
    health_port,
    metered_broker,
    metrics_port,
    scrape,
    start_metered,
)
from harness.paths import ROOT
from harness.preload import preload_env
from harness.transactions import Half
from harness.waiting import wait_until

pytestmark = pytest.mark.crocket_only

LABELLED_MAX = 10_000
# promtool wants base units, but dashboards for RocketMQ ask for these names.
APACHES_MILLISECONDS = [
    "rocketmq_consumer_lag_latency_milliseconds",
    "rocketmq_consumer_queueing_latency_milliseconds",
    "rocketmq_finish_message_latency_milliseconds",
    "rocketmq_rpc_latency_milliseconds",
    "rocketmq_storage_message_reserve_time_milliseconds",
    "rocketmq_timer_dequeue_latency_milliseconds",
]


@pytest.fixture(scope="module")
def shared(tmp_path_factory, server):
    with Cluster(tmp_path_factory.mktemp("metrics"), server) as cluster:
        yield metered_broker(cluster, cluster.namesrv(), metricsLabel='zone:a"b\\\\c, rack:7')


def lag_of(broker, **labels):
    page = scrape(broker)
    figures = ["lag", "inflight", "ready"]
    return tuple(page.value(f"rocketmq_consumer_{name}_messages", **labels) for name in figures)


def remarks_of_promtool(text):
    run = subprocess.run(
        ["promtool", "check", "metrics"], input=text, text=True, capture_output=True, check=False
    )
    assert run.returncode in (0, 3), run.stderr  # 3 is for remarks alone.
    return sorted((run.stdout + run.stderr).splitlines())


def readiness(broker):
    return get(health_port(broker), "/readyz")


@pytest.mark.threaded
def test_sends_and_pulls_are_counted_until_the_topic_is_deleted(shared):
    client = shared.connect()
    client.create_topic("orders")
    client.fill("orders", [b"small"] * 9)
    shared.connect().send("orders", bytes(2000)).ok()
    client.send("orders", b"ordered", 1, {"__SHARDINGKEY": "k"}).ok()
    stored = len(client.pull("orders", group="audit").ok().body)
    pulled = client.pull("orders", group="billing", maxMsgNums=6).ok()
    client.commit_offset("billing", "orders", 0, 2)

    page = scrape(shared)
    normal = {"topic": "orders", "message_type": "normal", "is_system": "false"}
    assert page.value("rocketmq_messages_in_total", **normal) == 10
    assert page.value("rocketmq_messages_in_total", topic="orders", message_type="fifo") == 1
    assert page.value("rocketmq_throughput_in_total", **normal) == stored
    assert page.value("rocketmq_message_size_bucket", le="1024.0", **normal) == 9
    assert page.value("rocketmq_message_size_bucket", le="4096.0", **normal) == 10
    assert page.value("rocketmq_messages_out_total", consumer_group="billing") == 6
    assert page.value("rocketmq_throughput_out_total", consumer_group="billing") == len(pulled.body)
    assert lag_of(shared, consumer_group="billing", topic="orders") == (9, 4, 5)
    assert 0 <= page.value("rocketmq_consumer_lag_latency_milliseconds", topic="orders") < 600_000

    client.call(Request.DELETE_TOPIC_IN_BROKER, {"topic": "orders"}).ok()
    assert 'topic="orders"' not in scrape(shared).text


def test_popped_messages_lag_until_they_are_acknowledged(shared):
    client = shared.connect()
    client.create_topic("jobs", 1)
    client.fill("jobs", [b"job"] * 8)
    popped = pops.pop(client, "jobs", group="workers", count=5)
    pops.batch_ack(client, popped[:2]).ok()
    own = {"consumer_group": "workers", "topic": "jobs", "is_retry": "false"}
    wait_until(lambda: lag_of(shared, **own) == (6, 3, 3))

    pops.pop(client, "jobs", group="workers", count=1, invisible_ms=1)
    wait_until(lambda: scrape(shared).value("rocketmq_pop_revive_retry_messages_total", **own) == 1)
    wait_until(lambda: client.max_offset("%RETRY%workers_jobs") == 1)
    assert len(pops.pop(client, "jobs", group="workers")) == 3
    page = scrape(shared)
    assert page.value("rocketmq_messages_out_total", **own) == 8
    assert page.value("rocketmq_messages_out_total", **own | {"is_retry": "true"}) == 1
    assert page.value("crocket_pop_acked_messages_total", **own) == 2


def test_dead_letters_transactions_and_timers_are_counted(shared):
    client = shared.connect()
    client.create_topic("pay")
    client.send("pay").ok()
    failed = {"offset": client.pull_all("pay")[0].commit_log_offset, "group": "payers"}
    for level in (18, -1):
        client.call(Request.CONSUMER_SEND_MSG_BACK, failed | {"delayLevel": level}).ok()
    halves = [Half(client, b"half", "pay") for _ in range(6)]
    halves[0].commit(client).ok()
    halves[2].commit(client).ok()
    halves[4].rollback(client).ok()
    client.send("pay", properties={"TIMER_DELAY_MS": "50"}).ok()
    client.send("pay", properties={"TIMER_DELAY_SEC": "3600"}).ok()

    expected = {
        "rocketmq_send_to_dlq_messages_total": 1,
        "crocket_sent_back_messages_total": 2,
        "rocketmq_commit_messages_total": 2,
        "rocketmq_finish_message_latency_milliseconds_count": 2,
        "rocketmq_rollback_messages_total": 1,
        "rocketmq_half_messages": 3,
        "rocketmq_timer_enqueue_total": 2,
        "rocketmq_timer_dequeue_total": 1,
        "rocketmq_timing_messages": 1,
    }

    def is_by_topic(name):
        return name.endswith(("_total", "_count"))

    def figures():
        page = scrape(shared)
        return {
            name: page.value(name, **({"topic": "pay"} if is_by_topic(name) else {}))
            for name in expected
        }

    wait_until(lambda: figures() == expected)


def test_requests_are_timed_by_code_and_result(shared):
    client = shared.connect()
    client.create_topic("quiet")
    client.pull("quiet", suspend_ms=30)
    client.call(Request.SEND_MESSAGE)
    for code in range(20_000, 20_050):
        client.call(code)
    page, name = scrape(shared), "rocketmq_rpc_latency_milliseconds"
    waited = {"request_code": "pull_message", "is_long_polling": "true"}
    assert page.value(f"{name}_count", response_code="pull_not_found", **waited) == 1
    assert page.value(f"{name}_sum", **waited) >= 10
    assert page.value(f"{name}_count", request_code="send_message") == 1
    assert page.value(f"{name}_count", response_code="request_code_not_supported") == 50


def test_promtool_accepts_the_page_whatever_the_names(shared):
    client = shared.connect()
    client.create_topic("any")
    client.send("any").ok()
    client.pull("any", group="readers", commitOffset=0).ok()
    Half(client, b"half", "any").commit(client).ok()
    client.heartbeat("one", [consumer_data("readers", {"any": "*"})], ["writers"]).ok()
    shared.connect().heartbeat("two", [consumer_data("readers", {"any": "*"})]).ok()
    page = scrape(shared)
    assert page.value("rocketmq_consumer_connections", consumer_group="readers") == 2
    assert page.samples("rocketmq_producer_connections") == [
        (
            {"cluster": "DefaultCluster", "node_id": "broker-a", "node_type": "broker"}
            | {"zone": 'a\\"b\\\\c', "rack": "7"}
            | {"language": "java", "protocol_type": "remoting", "version": "v5_5_0"},
            1,
        )
    ]
    assert remarks_of_promtool(page.text) == [
        f'{name} use base unit "seconds" instead of "milliseconds"' for name in APACHES_MILLISECONDS
    ]


def test_the_manual_lists_every_metric(shared):
    manual = (ROOT / "docs/metrics.md").read_text()
    names = re.findall(r"^# TYPE (\w+)", scrape(shared).text, re.MULTILINE)
    assert len(names) > 30
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_each_port_serves_only_its_routes(shared):
    for port in (metrics_port(shared), health_port(shared)):
        assert get(port, "/healthz") == get(port, "/readyz") == (200, "ok\n")
        assert get(port, "/")[0] == 404
    assert get(health_port(shared), "/metrics")[0] == 404
    assert get(metrics_port(shared), "/metrics", "POST")[0] == 405


@pytest.mark.threaded
def test_replication_shows_in_metrics_and_readiness(cluster, namesrv):
    master = metered_broker(cluster, namesrv, brokerRole="SYNC_MASTER", flushDiskType="SYNC_FLUSH")
    slave = start_metered(cluster.slave(master, start=False))
    wait_until(lambda: scrape(master).value("crocket_replicas_in_sync") == 1)
    client = master.connect()
    client.create_topic("T")
    for _ in range(5):
        client.send("T").ok()
    page = scrape(master)
    assert page.value("crocket_replication_latency_seconds_count") == 5
    assert page.value("crocket_flush_latency_seconds_count") >= 5
    assert page.value("crocket_replica_behind_bytes", replica="1") == 0
    assert page.value("crocket_master") == scrape(slave).value("crocket_master_connected") == 1
    assert readiness(slave) == (200, "ok\n")

    master.stop()
    wait_until(lambda: "not copying from a master" in readiness(slave)[1])
    assert (readiness(slave)[0], get(health_port(slave), "/healthz")[0]) == (503, 200)
    master.start()
    wait_until(lambda: readiness(slave)[0] == 200)
    namesrv.stop()
    wait_until(lambda: "not registered with any NameServer" in readiness(master)[1])


def test_a_master_with_a_full_disk_is_alive_but_not_ready(cluster):
    broker = metered_broker(cluster, diskMinFreeSpace=1 << 62)
    wait_until(lambda: readiness(broker)[0] == 503)
    assert re.match("the store refuses messages.*diskMinFreeSpace", readiness(broker)[1])
    assert get(health_port(broker), "/healthz")[0] == 200


@contextlib.contextmanager
def hanging(broker, call):
    flag = broker.store / f"hang-{call}"
    flag.touch()
    try:
        yield
    finally:
        flag.unlink()


@pytest.mark.full
def test_only_a_stuck_loop_is_not_alive(cluster, tmp_path):
    env = preload_env(tmp_path, "hanging_disk")
    broker = start_metered(cluster.broker(start=False, env=env), flushIntervalCommitLog=60_000)
    client = broker.connect()
    client.create_topic("T")

    def is_alive_and_says(cause):
        with contextlib.suppress(ConnectionRefusedError):
            return cause in readiness(broker)[1] and get(health_port(broker), "/healthz")[0] == 200
        return False

    with hanging(broker, "write"):
        client.write(client.send_frame("T").encode())
        wait_until(lambda: "has not taken a turn" in get(health_port(broker), "/healthz")[1])
    wait_until(lambda: client.max_offset("T") == 1)
    broker.kill()
    with hanging(broker, "sync"):
        broker.spawn()
        wait_until(lambda: is_alive_and_says("the broker is starting"))
        assert get(metrics_port(broker), "/metrics")[0] == 503
    broker.wait_ready().connect().send("T").ok()
    with hanging(broker, "sync"):
        broker.process.send_signal(signal.SIGTERM)
        wait_until(lambda: is_alive_and_says("the broker is stopping"))
    assert broker.wait_exit() == 0


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("zone", "is not name:value"),
        ("a-b:c", "is no label name"),
        ("topic:x", "sets the label topic itself"),
        ("a:1,a:2", "given twice"),
        (",".join(f"l{n}:x" for n in range(17)), "at most 16"),
    ],
)
def test_bad_labels_stop_the_start(cluster, labels, cause):
    broker = cluster.broker(start=False, metricsLabel=labels)
    assert broker.spawn().wait_exit() != 0
    assert cause in broker.log()


def test_a_port_in_use_stops_the_start(cluster):
    broker = cluster.broker(start=False)
    broker.settings["healthPort"] = health_port(broker)
    with socket.create_server(("127.0.0.1", health_port(broker))):
        assert broker.spawn().wait_exit() != 0
    assert "healthPort" in broker.log()


@pytest.mark.full
def test_a_member_of_a_failover_group_is_ready_only_with_a_master(cluster, namesrv):
    group = cluster.failover_group(namesrv, start=False)
    first = start_metered(group.members[0])
    assert readiness(first)[0] == 503
    assert "not copying from a master" in readiness(first)[1]
    for member in group.members[1:]:
        start_metered(member)
    wait_until(lambda: all(readiness(member)[0] == 200 for member in group.members))
    assert sum(scrape(member).value("crocket_master") for member in group.members) == 1


@pytest.mark.full
def test_series_beyond_the_limit_share_one_sample(cluster):
    broker = metered_broker(cluster)
    client = broker.connect()
    client.create_topic("T", 1)
    client.fill("T", [b"a", b"b"])
    for number in range(LABELLED_MAX + 25):
        client.pull("T", group=f"g{number}", commitOffset=1).ok()
    page = scrape(broker)
    for name, each in [("rocketmq_messages_out_total", 2), ("rocketmq_consumer_lag_messages", 1)]:
        assert len(page.samples(name)) == LABELLED_MAX + 1
        assert page.value(name, otel_metric_overflow="true") == 25 * each
    assert {line.split()[0] for line in remarks_of_promtool(page.text)} < set(APACHES_MILLISECONDS)


@pytest.mark.full
@pytest.mark.threaded
def test_no_count_is_lost_among_scrapes_and_deletions(cluster):
    broker = metered_broker(cluster)
    admin = broker.connect()
    admin.create_topic("kept")

    def work(client):
        for _ in range(300):
            client.send("kept").ok()
            client.send("churned")
            client.pull("churned", group="g")

    threads = [threading.Thread(target=work, args=(broker.connect(),)) for _ in range(4)]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        scrape(broker)
        admin.call(Request.DELETE_TOPIC_IN_BROKER, {"topic": "churned"}).ok()
    assert scrape(broker).value("rocketmq_messages_in_total", topic="kept") == 1200
