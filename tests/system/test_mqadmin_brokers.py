"""mqadmin's commands on brokers: their figures, cleaning and exports."""

import json
import time

import pytest

from harness import Request, wait_until
from harness.admin_site import CLUSTER, Site
from harness.commands import mqadmin_json, run_mqadmin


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


def test_stats_fail_without_a_broker(namesrv):
    result = mqadmin_json("statsAll", namesrv_addr=namesrv.address, status=1)
    assert result["error"] == "no broker is registered"


@pytest.mark.crocket_only
def test_pop_records_are_exported_unless_it_is_a_dry_run(cluster, namesrv, tmp_path):
    audit = tmp_path / "audit.log"
    broker = cluster.broker(namesrv, auditLogFile=audit)
    dry = mqadmin_json("exportPopRecord", *CLUSTER, "-d", "true", namesrv_addr=namesrv.address)
    assert (dry["dryRun"], dry["brokers"]) == (True, [broker.advertised])
    assert run_mqadmin("exportPopRecord", "-b", broker.address).stdout == (
        f"Export broker records, brokerName={broker.name}, brokerAddr={broker.address}, "
        "dryRun=false\n"
    )
    broker.stop()
    assert audit.read_text().count("request=POP_ROLLBACK") == 1
