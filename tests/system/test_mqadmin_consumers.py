"""mqadmin's commands on groups, offsets, connections and brokers' figures."""

import itertools
import json
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Request, wait_until
from harness.client import consumer_data
from harness.cluster import Cluster
from harness.commands import mqadmin_json, run_mqadmin
from harness.paths import binary
from harness.wire import Frame

CLUSTER = ("-c", "DefaultCluster")
NUMBERS = itertools.count()


class Site:
    """A NameServer and two masters, which tests share by using names of their own."""

    def __init__(self, cluster, **settings):
        self.namesrv = cluster.namesrv()
        self.a, self.b = (
            cluster.broker(self.namesrv, brokerName=name, **settings) for name in "ab"
        )
        self.client = self.a.connect()

    def text(self, *args, status=0):
        return run_mqadmin(*args, namesrv_addr=self.namesrv.address, status=status).stdout

    def rows(self, *args):
        return [line.split() for line in self.text(*args).splitlines()]

    def json(self, *args, status=0):
        return mqadmin_json(*args, namesrv_addr=self.namesrv.address, status=status)

    def error(self, *args):
        return self.json(*args, status=1)["error"]

    def configs(self, broker):
        reply = broker.connect().call(Request.GET_ALL_SUBSCRIPTIONGROUP_CONFIG)
        return reply.ok().json()["subscriptionGroupTable"]

    def join(self, client_id, group, tags="*"):
        member = self.a.connect()
        member.heartbeat(client_id, [consumer_data(group, {group: tags})]).ok()
        return member


@pytest.fixture(scope="module")
def site(tmp_path_factory, server):
    with Cluster(tmp_path_factory.mktemp("site"), server) as cluster:
        yield Site(cluster)


@pytest.fixture
def name():
    return f"name{next(NUMBERS)}"


@pytest.fixture
def behind(site, name):
    """Names a topic with 10 and 0 messages on broker a, and a group that has read 4 of them."""
    site.a.create_topic(name, 2)
    site.text("updateSubGroup", *CLUSTER, "-g", name)
    site.client.fill(name, [b"m"] * 10)
    wait_until(lambda: site.client.max_offset(name) == 10)
    site.client.commit_offset(name, name, 0, 4)
    return name


def test_a_group_is_created_on_every_master_and_shown(site, name):
    policy = {"type": "CUSTOMIZED", "customizedRetryPolicy": {"next": [1000, 5000]}}
    flags = ("-r", 5, "-s", "false", "-q", 2, "-w", 3, "-a", "false", "-p", json.dumps(policy))
    printed = site.text("updateSubGroup", *CLUSTER, "-g", name, *flags)
    assert f"SubscriptionGroupConfig{{groupName={name}, consumeEnable=false," in printed
    expected = {
        "retryMaxTimes": 5,
        "consumeEnable": False,
        "retryQueueNums": 2,
        "whichBrokerWhenConsumeSlowly": 3,
        "notifyConsumerIdsChangedEnable": False,
        "consumeBroadcastEnable": False,
        "groupRetryPolicy": policy,
    }
    for broker in site.a, site.b:
        assert f"create subscription group to {broker.advertised} success." in printed
        assert expected.items() <= site.configs(broker)[name].items()

    shown = site.text("getConsumerConfig", "-g", name)
    assert re.findall(r"^=+(\w+:\w)=+$", shown, re.M) == ["DefaultCluster:a", "DefaultCluster:b"]
    assert f"{'retryMaxTimes':40}=  5\n" in shown
    assert "CustomizedRetryPolicy{next=[1000, 5000]}" in shown
    first = site.json("getConsumerConfig", "-g", name)["brokers"][0]
    assert first["brokerName"] == "a"
    assert expected.items() <= first["config"].items()


def test_attributes_are_edited(site, name):
    update = ("updateSubGroup", "-b", site.a.address, "-g", name, "--attributes")
    site.text(*update, "+priority.factor=50")
    assert site.configs(site.a)[name]["attributes"] == {"priority.factor": "50"}
    site.text(*update, "-priority.factor")
    assert site.configs(site.a)[name]["attributes"] == {}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("-p", "{"), "--groupRetryPolicy"),
        (("-p", '{"type":"LINEAR"}'), "CUSTOMIZED or EXPONENTIAL"),
        (("--attributes", "a=b"), "neither +key=value nor -key"),
    ],
)
def test_a_bad_config_creates_nothing(site, flags, cause):
    assert cause in site.error("updateSubGroup", *CLUSTER, "-g", "refused", *flags)
    assert "no broker has group refused" in site.error("getConsumerConfig", "-g", "refused")
    assert "refused" not in site.configs(site.a)


def test_groups_are_created_from_a_file_unless_an_item_is_bad(site, tmp_path):
    path = tmp_path / "groups.json"
    groups = [{"groupName": "listed1", "retryMaxTimes": 3}, {"groupName": "listed2"}]
    path.write_text(json.dumps([*groups, {"group": "listed3"}]))
    assert "item 3 has no groupName" in site.error("updateSubGroupList", *CLUSTER, "-f", path)
    assert "listed1" not in site.configs(site.a)
    path.write_text(json.dumps(groups), encoding="utf-8-sig")
    assert site.json("updateSubGroupList", *CLUSTER, "-f", path)["groupCount"] == 2
    configs = site.configs(site.b)
    assert [configs[group["groupName"]]["retryMaxTimes"] for group in groups] == [3, 16]


@pytest.mark.crocket_only  # Unless offsets go too, Apache 5.5.0 creates the group again at once.
def test_deleting_a_group_on_one_broker_keeps_its_offsets(site, behind):
    site.text("deleteSubGroup", "-b", site.a.address, "-g", behind)
    assert (behind in site.configs(site.a), behind in site.configs(site.b)) == (False, True)
    assert site.client.query_offset(behind, behind) == 4


def test_deleting_a_group_from_a_cluster_takes_its_topics_and_offsets(site, behind):
    topics = [site.a.create_topic(prefix + behind, 1) for prefix in ("%RETRY%", "%DLQ%")]
    printed = site.text("deleteSubGroup", *CLUSTER, "-g", behind, "-r", "true")
    assert printed.count("in cluster [DefaultCluster] success.") == 2
    assert behind not in site.configs(site.b)
    assert site.client.query_offset(behind, behind, setZeroIfNotFound=False) is None
    assert [site.namesrv.brokers_of(topic) for topic in topics] == [set(), set()]


def test_progress_shows_the_lag_of_each_queue_and_of_each_group(site, behind):
    _, first, second, *totals = site.rows("consumerProgress", "-g", behind)
    assert first[:7] == [behind, "a", "0", "10", "4", "6", "0"]
    assert first[7].startswith(time.strftime("%Y-"))
    assert second == [behind, "a", "1", "0", "0", "0", "0", "N/A"]
    assert ["Consume", "Diff", "Total:", "6"] in totals
    result = site.json("consumerProgress", "-g", behind, "-t", behind, *CLUSTER)
    assert (result["lag"], [queue["lag"] for queue in result["queues"]]) == (6, [6, 0])
    assert "has no offsets" in site.error("consumerProgress", "-g", "unknown")

    assert [behind, "0", "OFFLINE", "0", "6"] in site.rows("consumerProgress")
    with site.join("host@1", behind):
        [row] = [row for row in site.rows("consumerProgress") if row[0] == behind]
        assert (row[1], row[3:]) == ("1", ["PUSH", "CLUSTERING", "0", "6"])


def test_a_dry_run_predicts_the_reset_and_changes_nothing(site, behind):
    reset = ("resetOffsetByTime", "-g", behind, "-t", behind, "-s", "2020-01-01#00:00:00:000")
    preview = site.json(*reset, "--dryRun")
    assert preview["queues"] == [
        {"brokerName": "a", "queueId": 0, "previousOffset": 4, "offset": 0},
        {"brokerName": "a", "queueId": 1, "previousOffset": None, "offset": 0},
    ]
    assert (preview["skipped"], preview["repeated"]) == (0, 4)
    assert site.rows(*reset, "--dryRun")[1:3] == [["a", "0", "4", "0"], ["a", "1", "N/A", "0"]]
    assert site.client.query_offset(behind, behind) == 4
    assert site.json(*reset, "-c") == preview | {"dryRun": False}
    assert site.client.query_offset(behind, behind) == 0


def test_a_time_in_seconds_resets_nothing(site, behind):
    reset = ("resetOffsetByTime", "-t", behind, "-g", behind, "-s", 1_800_000_000)
    assert "looks like seconds" in site.json(*reset, status=2)["error"]
    assert site.client.query_offset(behind, behind) == 4


def test_a_dry_run_fails_where_the_reset_would(site, behind):
    reset = ("resetOffsetByTime", "-t", behind, "-s", "now", "--dryRun", "-g")
    assert "group nobody does not exist" in json.dumps(site.json(*reset, "nobody", status=1))
    one_queue = (*reset, behind, "-b", site.a.advertised, "-q")
    assert "past the queue's end, 10" in site.error(*one_queue, 0, "-o", 50)
    assert "there is no queue 2" in site.error(*one_queue, 2)
    assert site.json(*one_queue, 0, "-o", 7)["skipped"] == 3


@pytest.mark.parametrize("force", ["true", "false"])
def test_skipping_moves_a_group_to_the_end(site, behind, force):
    skip = ("skipAccumulatedMessage", "-g", behind, "-t", behind, "-f", force)
    assert "Messages to skip: 6; to deliver again: 0." in site.text(*skip, "--dryRun")
    assert site.client.query_offset(behind, behind) == 4
    assert site.rows(*skip)[1:] == [["a", "0", "10"], ["a", "1", "0"]]
    assert site.client.query_offset(behind, behind) == 10


@pytest.mark.full
def test_a_dry_run_knows_that_an_unforced_reset_through_clients_only_goes_back(cluster):
    site = Site(cluster, useServerSideResetOffset=False)
    site.a.create_topic("t", 1)
    site.text("updateSubGroup", *CLUSTER, "-g", "g")
    site.client.fill("t", [b"m"] * 3)
    wait_until(lambda: site.client.max_offset("t") == 3)
    site.client.commit_offset("g", "t", 0, 1)
    skip = ("skipAccumulatedMessage", "-g", "g", "-t", "t", "-f")
    for force, skipped in ("false", 0), ("true", 2):
        assert site.json(*skip, force, "--dryRun")["skipped"] == skipped
        assert site.json(*skip, force)["skipped"] == skipped
        assert site.client.query_offset("g", "t") == 1 + skipped


def test_cloning_copies_only_the_offsets_of_that_topic(site, behind):
    other = site.a.create_topic("uncloned", 1)
    site.client.commit_offset(behind, other, 0, 0)
    site.text("updateSubGroup", *CLUSTER, "-g", "copy")
    clone = ("cloneGroupOffset", "-d", "copy", "-t", behind, "-s")
    assert "has no offsets" in site.error(*clone, "nobody")
    assert site.json(*clone, behind)["queues"] == [{"brokerName": "a", "queueId": 0, "offset": 4}]
    assert site.client.query_offset("copy", behind) == 4
    assert site.client.query_offset("copy", other, setZeroIfNotFound=False) is None


def test_consumers_and_their_subscriptions_are_listed(site, behind):
    assert "is online" in site.error("consumerConnection", "-g", behind)
    with site.join("two@2", behind, "paid"), site.join("one@1", behind, "paid"):
        rows = site.rows("consumerConnection", "-g", behind)
        assert [row[0] for row in rows[:3]] == ["#ClientId", "one@1", "two@2"]
        assert [behind, "paid"] in rows
        assert ["MessageModel:", "CLUSTERING"] in rows
        result = site.json("consumerConnection", "-g", behind, "-b", site.a.address)
        assert result["subscriptions"] == [
            {"topic": behind, "expressionType": "TAG", "expression": "paid"}
        ]
        assert "is online" in site.error("consumerConnection", "-g", behind, "-b", site.b.address)


@pytest.mark.parametrize(
    ("ordinal", "version"),
    [(45, "V3_0_15"), (137, "V3_5_8"), (403, "V4_9_5"), (412, "V5_0_0_SNAPSHOT"), (513, "V5_5_0")],
)
def test_producers_are_listed_with_their_versions(site, name, ordinal, version):
    site.a.create_topic("produced", 1)
    listing = ("producerConnection", "-g", name, "-t", "produced")
    assert "no producer of group" in site.error(*listing)
    with site.a.connect(version=ordinal) as producer:
        producer.heartbeat("shop@7", producers=[name]).ok()
        [row] = site.rows(*listing)
        assert (row[:2], row[-1]) == (["0001", "shop@7"], version)
        printed = site.text("producer", "-b", site.a.address)
        assert f"producer group ({name}) instance : clientId=shop@7," in printed
        everyone = site.json("producer", "-b", site.a.address)["producers"]
        [found] = [item for item in everyone if item["group"] == name]
        assert (found["version"], found["clientAddr"]) == (version, row[2])


def running_info(topic, queue, tags="*", **detail):
    key = json.dumps({"brokerName": "a", "queueId": queue, "topic": topic})
    state = {"commitOffset": 4, "lastConsumeTimestamp": int(time.time() * 1000)} | detail
    info = {
        "properties": {"PROP_CONSUME_TYPE": "CONSUME_PASSIVELY", "PROP_CONSUMEORDERLY": "false"},
        "subscriptionSet": [{"topic": topic, "subString": tags}],
        "statusTable": {topic: {"consumeOKTPS": 12.5}},
        "mqTable": "TABLE",
    }
    return json.dumps(info).replace('"TABLE"', f"{{{key}:{json.dumps(state)}}}").encode()


def answering(reports, ask):
    """Calls `ask` while each connection answers one request for its state with its report."""

    def answer(member, report):
        request = member.next_request(Request.GET_CONSUMER_RUNNING_INFO)
        member.write(Frame(code=0, flag=1, opaque=request.opaque, body=report).encode())

    with ThreadPoolExecutor(len(reports)) as pool:
        answers = [pool.submit(answer, *item) for item in reports.items()]
        result = ask()
        for done in answers:
            done.result()
    return result


def test_status_shows_what_each_consumer_holds(site, behind):
    with site.join("one@1", behind) as one, site.join("two@2", behind) as two:
        reports = {one: running_info(behind, 0), two: running_info(behind, 1)}
        status = ("consumerStatus", "-g", behind)
        rows = answering({two: reports[two]}, lambda: site.rows(*status, "-i", "two@2"))
        assert [behind, "a", "1", "4"] in rows
        assert [behind, "0.00", "0.00", "0.00", "12.50", "0.00", "0"] in rows
        rows = answering(reports, lambda: site.rows("consumerProgress", "-g", behind, "-s", "true"))
        assert [row[5] for row in rows[1:3]] == ["one", "two"]

        result = answering(reports, lambda: site.json(*status))
        assert [item["queues"][0]["queueId"] for item in result["consumers"]] == [0, 1]
        findings = ("sameSubscriptions", "queuesOverlap", "stuck")
        assert [result[key] for key in findings] == [True, False, []]

        reports[two] = running_info(behind, 0, "paid", cachedMsgCount=3, lastConsumeTimestamp=1)
        result = answering(reports, lambda: site.json(*status))
        same, overlap, [stuck] = (result[key] for key in findings)
        assert (same, overlap, stuck.split()[0]) == (False, True, "two@2")


def test_a_client_id_cannot_choose_where_its_report_goes(site, behind, tmp_path):
    folder = tmp_path / "one" / "two"
    folder.mkdir(parents=True)
    command = [binary("mqadmin").resolve(), "consumerStatus", "-n", site.namesrv.address, "-g"]
    with site.join("../../up@1", behind) as one, site.join("x" * 250, behind) as two:
        reports = {one: running_info(behind, 0), two: running_info(behind, 1)}
        out = answering(reports, lambda: subprocess.check_output([*command, behind], cwd=folder))
    rows = [line.split() for line in out.decode().splitlines()]
    assert ["Rebalance", "OK"] in rows
    files = sorted(path for path in tmp_path.rglob("*") if path.is_file())
    assert files == [folder / row[-1] for row in rows[1:3]]
    assert [path.name for path in files] == ["%2E.%2F..%2Fup@1", "x" * 200 + "~2"]
    assert files[0].read_text().startswith("#Consumer Properties#\n")


def test_monitoring_reports_the_backlog_of_groups_that_are_online(site, behind):
    command = [binary("mqadmin"), "startMonitoring", "-n", site.namesrv.address]
    with (
        site.join("one@1", behind) as one,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as monitor,
    ):
        try:
            line = answering({one: running_info(behind, 0)}, monitor.stdout.readline)
        finally:
            monitor.kill()
    assert f"consumerGroup={behind}, topic={behind}, undoneMsgsTotal=6," in line


def test_broker_status_lists_sorted_figures(site):
    keys = [row[0].rstrip(":") for row in site.rows("brokerStatus", "-b", site.a.address)]
    assert "bootTimestamp" in keys
    assert keys == sorted(keys)
    addresses = [site.a.advertised, site.b.advertised]
    assert {row[0] for row in site.rows("brokerStatus", *CLUSTER)} == set(addresses)
    brokers = site.json("brokerStatus", *CLUSTER)["brokers"]
    assert [broker["brokerAddr"] for broker in brokers] == addresses
    assert int(brokers[0]["status"]["bootTimestamp"]) <= time.time() * 1000


def test_a_brokers_consume_stats_can_be_limited_to_large_lags(site, behind):
    def mine(level):
        rows = site.rows("brokerConsumeStats", "-b", site.a.address, "-l", level)
        return [row[:7] for row in rows if row[:1] == [behind]]

    assert mine(6) == [[behind, behind, "a", "0", "10", "4", "6"]]
    assert mine(7) == []
    result = site.json("brokerConsumeStats", "-b", site.a.address)
    assert {item["group"]: item["lag"] for item in result["groups"]}[behind] == 6


def test_stats_show_each_topics_groups(site, behind):
    [row] = site.rows("statsAll", "-t", behind)[1:]
    assert row[:3] == [behind, behind, "6"]
    idle = site.b.create_topic("idle", 1)
    assert [idle, "0", "0.00", "0", "NO_CONSUMER"] in site.rows("statsAll")
    assert idle not in [row["topic"] for row in site.json("statsAll", "-a")["stats"]]
    assert "does not exist" in site.error("statsAll", "-t", "unknown")


@pytest.mark.full  # Brokers sample their counters only every so many seconds.
def test_stats_count_messages(site, behind):
    def counted():
        site.client.send(behind).ok()
        site.client.pull(behind, consumerGroup=behind).ok()
        [row] = site.json("statsAll", "-t", behind)["stats"]
        return all(row[key] > 0 for key in ("inTps", "inMessages24h", "outTps", "outMessages24h"))

    wait_until(counted, timeout=40)


@pytest.mark.parametrize(
    "command", ["cleanExpiredCQ", "deleteExpiredCommitLog", "cleanUnusedTopic"]
)
def test_cleaning_reaches_every_broker_and_keeps_live_messages(site, behind, command):
    assert site.json(command)["brokers"] == [site.a.advertised, site.b.advertised]
    assert site.text(command, "-b", site.a.address) == "success\n"
    assert "no broker of cluster other" in site.error(command, "-c", "other")
    assert len(site.client.pull_all(behind)) == 10


def test_metadata_is_merged_over_the_masters(site, behind, tmp_path):
    def export(*flags):
        path = site.json("exportMetadata", "-f", tmp_path / "new", *flags)["file"]
        return path.rsplit("/", 1)[1], json.loads((tmp_path / path).read_text())

    site.b.create_topic(behind, 3)
    dead = site.b.create_topic("%DLQ%" + behind, 1)
    file, both = export(*CLUSTER)
    assert (file, both["topicConfigTable"][behind]["readQueueNums"]) == ("metadata.json", 5)
    assert both["subscriptionGroupTable"][behind]["retryQueueNums"] == 2
    assert not {dead, "TBW102", "DefaultCluster"} & both["topicConfigTable"].keys()
    assert "TOOLS_CONSUMER" not in both["subscriptionGroupTable"]
    file, topics = export("-b", site.b.address, "-t", "-s")
    assert (file, topics.keys()) == ("topic.json", {"exportTime", "topicConfigTable"})
    assert dead in topics["topicConfigTable"]
    assert export(*CLUSTER, "-g")[0] == "subscriptionGroup.json"


def test_metrics_are_exported_for_each_broker(site, behind, tmp_path):
    with site.join("one@1", behind):
        printed = site.text("exportMetrics", *CLUSTER, "-f", tmp_path)
    assert printed == f"export {tmp_path}/metrics.json success\n"
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    a, b = (metrics["evaluateReport"][broker] for broker in "ab")
    assert [kind[:5] for kind in a["runtimeVersion"]["clientInfo"]] == ["JAVA%"]
    assert b["runtimeVersion"] == {"rocketmqVersion": "V5_5_0", "clientInfo": []}
    users_groups = {item["group"] for item in site.json("consumerProgress")["groups"]}
    assert a["runtimeQuota"]["groupSize"] == len(users_groups & site.configs(site.a).keys())
    assert metrics["totalData"]["totalTps"]["totalTransInTps"] == 0


def test_a_broker_that_is_down_fails_the_command_but_hides_no_other(cluster, tmp_path):
    site = Site(cluster)
    site.a.create_topic("t", 1)
    site.client.send("t").ok()
    site.text("updateSubGroup", *CLUSTER, "-g", "g")
    site.client.commit_offset("g", "t", 0, 0)
    relay = cluster.relay(site.b.port)
    relay.cut()
    fields = {
        "brokerName": "c",
        "brokerAddr": relay.address,
        "clusterName": "DefaultCluster",
        "haServerAddr": relay.address,
        "brokerId": 0,
    }
    topics = {"topicConfigTable": {}, "dataVersion": {"counter": 1, "timestamp": 1}}
    body = {"topicConfigSerializeWrapper": topics}
    site.namesrv.connect().call(Request.REGISTER_BROKER, fields, body).ok()

    result = site.json("consumerProgress", "-g", "g", status=1)
    assert (result["lag"], [failure["subject"] for failure in result["failures"]]) == (1, ["c"])
    for command in "exportMetadata", "exportMetrics":
        site.text(command, *CLUSTER, "-f", tmp_path / "export", status=1)
    assert not (tmp_path / "export").exists()
