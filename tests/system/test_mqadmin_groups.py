"""mqadmin's commands on groups and their offsets."""

import json
import re
import time

import pytest

from harness import wait_until
from harness.admin_site import CLUSTER, Site
from harness.commands import run_mqadmin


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


@pytest.mark.parametrize(("command", "flag"), [("deleteTopic", "-t"), ("deleteSubGroup", "-g")])
def test_deleting_what_does_not_exist_succeeds_and_says_so(site, name, command, flag):
    def complaint():
        return run_mqadmin(command, *CLUSTER, flag, name, namesrv_addr=site.namesrv.address).stderr

    assert f"{name} did not exist in cluster DefaultCluster" in complaint()
    site.b.create_topic(name, 1)
    site.text("updateSubGroup", "-b", site.b.address, "-g", name)
    assert complaint() == ""
