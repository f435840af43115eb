"""Provokes each of doctor's diagnoses on real daemons."""

import json
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from harness import Request, consumer_data, wait_until
from harness.commands import mqadmin_json, run_mqadmin
from harness.mock_server import answer
from harness.replicas import ha_status, wait_copied, wait_in_sync
from harness.small_disk import small_disk

POLL_S = 0.02


def doctor(*namesrvs, args=(), watch_ms=200, status=1):
    """The findings by kind, each as one text."""
    addresses = ";".join(namesrv.address for namesrv in namesrvs)
    result = mqadmin_json(
        "doctor", "--watchMillis", watch_ms, *args, namesrv_addr=addresses, status=status
    )
    found = {}
    for finding in result["findings"]:
        text = "{subject}: {explanation} {advice}\n".format(**finding)
        found[finding["kind"]] = found.get(finding["kind"], "") + text
    return found


@contextmanager
def repeating(step):
    stop = threading.Event()

    def repeat():
        while not stop.is_set():
            step()

    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
            done.result()


def member(broker, client_id, subscriptions, queues=(), **style):
    """A consumer of group g that says, when asked, that it holds those queues of T."""
    connection = broker.connect()
    data = consumer_data("g", subscriptions, **style)
    connection.heartbeat(client_id, [data]).ok()
    names = (json.dumps({"brokerName": broker.name, "queueId": q, "topic": "T"}) for q in queues)
    held = ",".join(f"{name}:{{}}" for name in names)
    own = json.dumps(data["subscriptionDataSet"])
    info = f'{{"properties":{{}},"subscriptionSet":{own},"mqTable":{{{held}}}}}'.encode()

    def serve():
        with suppress(TimeoutError):
            request = connection.next_request(Request.GET_CONSUMER_RUNNING_INFO, POLL_S)
            connection.write(answer(request, body=info))

    return repeating(serve)


def leave_lag(broker, lags):
    """Makes T, with that many messages waiting for g in each queue."""
    broker.create_topic("T", len(lags))
    client = broker.connect()
    client.pull("T", group="g")
    for queue, lag in enumerate(lags):
        if lag:
            client.fill("T", [b"x"] * lag, queue)
        client.commit_offset("g", "T", queue, 0)
    return client


def test_a_healthy_cluster_has_no_findings(cluster, namesrv):
    master, _ = cluster.group(namesrv)
    client = leave_lag(master, [3, 0])
    client.commit_offset("g", "T", 0, 3)
    with member(master, "a", {"T": "*"}, [0]), member(master, "b", {"T": "*"}, [1]):
        assert doctor(namesrv, status=0) == {}
        text = run_mqadmin("doctor", "-n", namesrv.address, "-t", "T").stdout
    assert text == "No problems found. Brokers: 2, topics: 1, groups: 1.\n"


def test_name_servers_that_are_down_empty_or_left_out(cluster, namesrv):
    assert "No broker is registered" in doctor(namesrv)["no-route"]
    other = cluster.namesrv()
    cluster.broker(namesrv)
    assert (
        f"{other.address}: It does not know broker broker-a" in doctor(namesrv, other)["no-route"]
    )
    other.stop()
    for asked in ([other], [other, namesrv]):
        found = doctor(*asked)
        assert list(found) == ["nameserver-unreachable"]
        assert other.address in found["nameserver-unreachable"]


@pytest.mark.broker_settings(autoCreateTopicEnable=False)
def test_no_route_is_explained(broker, namesrv):
    broker.create_topic("Orders")
    text = run_mqadmin("doctor", "-n", namesrv.address, "-t", "Ordrs", status=1).stdout
    assert text.startswith("PROBLEM: topic Ordrs [no-route]\n")
    assert "No broker has autoCreateTopicEnable" in text
    assert "Did you mean Orders? Create it with: mqadmin updateTopic -c DefaultCluster" in text
    assert list(doctor(namesrv, args=("-t", "Orders"), status=0)) == ["no-consumers"]

    broker.create_topic("Frozen", perm=4)
    assert "does not allow writing" in doctor(namesrv, args=("-t", "Frozen"))["no-route"]
    assert doctor(namesrv, status=0) == {}
    with member(broker, "a", {"Ordrs": "*"}):
        assert "Group g subscribes to it" in doctor(namesrv)["no-route"]
    assert "Did you mean g?" in doctor(namesrv, args=("-g", "G"))["unknown-group"]


@pytest.mark.crocket_only
def test_an_advertised_address_that_leads_elsewhere(cluster, namesrv):
    right = cluster.broker(namesrv, brokerName="right")
    wrong = cluster.broker(namesrv, brokerName="wrong", start=False)
    nowhere = wrong.port + 4
    symptoms = {nowhere: "refused", namesrv.port: "no broker", right.port - 2: "another broker"}
    for port, symptom in symptoms.items():
        wrong.restart(advertisedPort=port)
        found = doctor(namesrv)
        assert list(found) == ["broker-unreachable"]
        for words in (f"wrong at 127.0.0.1:{port}", symptom, "brokerIP1"):
            assert words in found["broker-unreachable"]


def test_members_that_disagree_or_share_an_id(broker, namesrv):
    broker.create_topic("T")
    with member(broker, "a", {"T": "paid"}):
        with member(broker, "b", {"T": "sent"}):
            found = doctor(namesrv)
            assert list(found) == ["conflicting-subscriptions"]
            assert re.search(r"\ba (has|subs).*paid.* b (has|subs).*sent", str(found))
        with member(broker, "a", {"T": "paid"}):
            assert "both have the client id a" in doctor(namesrv)["duplicate-client-id"]


@pytest.mark.crocket_only
def test_the_order_of_tags_is_no_conflict(broker, namesrv):
    broker.create_topic("T")
    with member(broker, "a", {"T": "paid || sent"}), member(broker, "b", {"T": "sent||paid"}):
        assert doctor(namesrv, status=0) == {}


def test_broadcasting_members_may_differ(broker, namesrv):
    broker.create_topic("T")
    style = {"messageModel": "BROADCASTING"}
    with member(broker, "a", {"T": "paid"}, **style), member(broker, "b", {"T": "sent"}, **style):
        assert doctor(namesrv, status=0) == {}


def test_queues_that_nobody_reads(broker, namesrv):
    leave_lag(broker, [0, 3])
    assert "No member is connected, and its lag is 3" in doctor(namesrv)["unread-queues"]
    with member(broker, "a", {"T": "*"}, [0]):
        found = doctor(namesrv)["unread-queues"]
    assert "Queue 1 on broker-a has a lag of 3" in found
    assert "No member has taken it" in found
    broker.create_topic("Wide", 8, readQueueNums=2)
    found = doctor(namesrv, args=("-t", "Wide"))
    assert list(found) == ["unread-queues"]
    assert "write to 8 queues, but consumers may read only 2" in found["unread-queues"]
    assert "group g" not in found["unread-queues"]


def test_a_consumer_that_is_stuck_slow_or_keeping_up(broker, namesrv):
    client = leave_lag(broker, [100])
    consumed = 0

    def send_two_and_consume(pace):
        nonlocal consumed
        client.fill("T", [b"x"] * 2)
        consumed = pace(consumed)
        client.commit_offset("g", "T", 0, consumed)
        threading.Event().wait(POLL_S)

    with member(broker, "a", {"T": "*"}, [0]):
        found = doctor(namesrv, args=("-g", "g"))
        assert list(found) == ["stuck-consumer"]
        assert "a may be stuck" in found["stuck-consumer"]
        with repeating(lambda: send_two_and_consume(lambda offset: offset + 1)):
            assert "Its lag grew from" in doctor(namesrv, watch_ms=600)["growing-lag"]
        with repeating(lambda: send_two_and_consume(lambda _: client.max_offset("T") - 1)):
            assert doctor(namesrv, watch_ms=600, status=0) == {}


@pytest.mark.crocket_only
def test_a_disk_near_its_limit(cluster, namesrv, tmp_path):
    small = {"mappedFileSizeCommitLog": 65536, "maxHashSlotNum": 16, "maxIndexNum": 21}
    levels = {"diskSpaceCleanForciblyRatio": 85, "diskSpaceWarningLevelRatio": 90}
    with small_disk(tmp_path / "disk") as disk:
        cluster.broker(namesrv, prefix=disk.prefix, storePathRootDir=disk.path, **small | levels)
        assert doctor(namesrv, status=0) == {}
        space = shutil.disk_usage(disk.outside)
        (disk.outside / "ballast").write_bytes(bytes(space.free - space.total * 18 // 100))
        assert "Above 85% it deletes its oldest messages" in doctor(namesrv)["disk-nearly-full"]


@pytest.mark.crocket_only
@pytest.mark.broker_settings(diskMinFreeSpace=1 << 62)
def test_free_space_under_the_floor(broker, namesrv):
    assert f"diskMinFreeSpace is {1 << 62}" in doctor(namesrv)["disk-nearly-full"]


@pytest.mark.crocket_only
def test_a_slave_that_is_behind_cut_off_or_alone(cluster, namesrv):
    master = cluster.broker(namesrv)
    relay = cluster.relay(master.ha_port)
    slave = cluster.slave(master, haMasterAddress=relay.address)
    wait_in_sync(master)
    relay.stall()
    master.connect().send("T").ok()
    assert f"{slave.address}: It still lacks" in doctor(namesrv)["replica-behind"]
    relay.cut()
    wait_until(lambda: ha_status(slave)["haClientRuntimeInfo"]["state"] == "seeking")
    assert "not connected to its master" in doctor(namesrv)["replica-behind"]
    master.stop()
    assert list(doctor(namesrv)) == ["no-master"]


@pytest.mark.crocket_only
def test_a_diverged_slave(cluster, namesrv):
    old, new = cluster.group(namesrv, role="ASYNC_MASTER", slaveReadEnable=True)
    old.connect().send("T").ok()
    wait_copied(old, new, "T")
    new.stop()
    old.connect().send("T", b"only on the old master").ok()
    old.stop()
    new.promote().connect().send("T", b"only on the new master").ok()
    old.restart(brokerRole="SLAVE", brokerId=1)
    wait_until(lambda: ha_status(old)["haClientRuntimeInfo"]["state"] == "diverged")
    assert "reseedSlave" in doctor(namesrv)["replica-diverged"]


@pytest.mark.broker_settings(
    brokerRole="SYNC_MASTER", inSyncReplicas=2, totalReplicas=2, brokerPermission=4
)
def test_a_sync_master_without_its_slave(broker, namesrv):
    found = doctor(namesrv)
    assert "wants 2 copies" in found["replica-missing"]
    assert "cannot send to it" in found["broker-restricted"]


@pytest.mark.full
@pytest.mark.crocket_only
def test_a_failover_group_that_lacks_a_member(cluster, namesrv):
    group = cluster.failover_group(namesrv)
    wait_until(lambda: len(namesrv.members("broker-a")) == 3)
    assert doctor(namesrv, status=0) == {}
    master = namesrv.members("broker-a")[0]
    next(broker for broker in group.members if broker.address != master).stop()
    assert "Only 2 of the 3 members" in doctor(namesrv)["replica-missing"]
