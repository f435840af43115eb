"""Each mqadmin's commands for brokers, their replicas and exports."""

import os
import re

import pytest

from harness import fastjson, wait_until
from harness.replicas import ha_status
from interop.admin.scenes import CLUSTER
from interop.admin.tools import SINCE_5, covers, pairs, rows


@pytest.fixture
def own_namesrv(mqadmin, cluster):
    """A new NameServer, which `mqadmin` now asks."""
    namesrv = cluster.namesrv()
    mqadmin.namesrv = namesrv.address
    return namesrv


@covers("clusterList", "brokerStatus")
def test_a_brokers_figures_are_shown(mqadmin, broker, client, topic):
    def status():
        return pairs(mqadmin("brokerStatus", "-b", broker.address), ":")

    before = status()
    client.fill(topic, [b"one", b"two"])
    after = status()
    assert int(after["msgPutTotalTodayNow"]) == int(before["msgPutTotalTodayNow"]) + 2
    assert int(after["commitLogMaxOffset"]) > int(before["commitLogMaxOffset"])

    [shown] = rows(mqadmin("clusterList"), CLUSTER, broker.name, 0, broker.address)
    assert shown[0] == after["brokerVersionDesc"]
    assert "null" not in " ".join(shown)
    [totals] = rows(mqadmin("clusterList", "-m"), CLUSTER, broker.name)
    assert int(totals[0]) + int(totals[2]) == int(after["msgPutTotalTodayNow"])


@covers("getBrokerConfig", "updateBrokerConfig")
def test_a_setting_is_changed_and_takes_effect(mqadmin, cluster, own_namesrv):
    broker = cluster.broker(own_namesrv)
    change = ("updateBrokerConfig", "-b", broker.address)
    printed = mqadmin(*change, "-k", "autoCreateTopicEnable", "-v", "false")
    assert f"update broker config success, {broker.address}" in printed
    assert broker.connect().send("never-created").code != 0
    assert mqadmin.fails(*change, "-k", "brokerConfigPath", "-v", broker.home / "other")
    settings = pairs(mqadmin("getBrokerConfig", "-c", CLUSTER), "=")
    assert (settings["autoCreateTopicEnable"], settings["brokerName"]) == ("false", broker.name)


@pytest.mark.crocket_only  # Apache accepts the command, but keeps the messages for minutes more.
@covers("deleteExpiredCommitLog", "cleanExpiredCQ", "cleanUnusedTopic")
def test_expired_messages_are_deleted_and_others_kept(mqadmin, cluster, own_namesrv):
    broker = cluster.broker(own_namesrv, mappedFileSizeCommitLog=1 << 20, deleteWhen="")
    client, topic = broker.connect(), broker.create_topic("orders", 1)
    client.fill(topic, [bytes(400_000)] * 3)
    oldest = min((broker.store / "commitlog").glob("0*"))
    os.utime(oldest, (0, 0))
    assert mqadmin("deleteExpiredCommitLog", "-b", broker.address).strip() == "success"
    wait_until(lambda: client.min_offset(topic) == 2, what="the oldest segment to go")
    assert mqadmin("cleanExpiredCQ", "-b", broker.address).strip() == "success"
    assert mqadmin("cleanUnusedTopic", "-c", CLUSTER).strip() == "success"
    assert len(client.pull_all(topic, offset=2)) == 1


@covers("exportMetadata", "exportConfigs", "exportMetrics")
def test_a_cluster_is_exported(mqadmin, broker, backlog, tmp_path):
    def export(command, name):
        printed = mqadmin(command, "-c", CLUSTER, "-f", tmp_path)
        assert printed.strip() == f"export {tmp_path / name} success"
        return fastjson.loads((tmp_path / name).read_text())

    metadata = export("exportMetadata", "metadata.json")
    assert metadata["topicConfigTable"][backlog.topic]["readQueueNums"] == 2
    assert "TBW102" not in metadata["topicConfigTable"]
    assert backlog.group in metadata["subscriptionGroupTable"]

    configs = export("exportConfigs", "configs.json")
    assert configs["brokerConfigs"][broker.name]["traceTopicEnable"] == "true"
    assert configs["clusterScale"]["masterBrokerSize"] == 1

    quota = export("exportMetrics", "metrics.json")["evaluateReport"][broker.name]["runtimeQuota"]
    assert quota["topicSize"] == len(metadata["topicConfigTable"])
    assert 0 < float(quota["diskRatio"]["commitLogDiskRatio"]) <= 1


@covers("exportPopRecord", tools=SINCE_5)
def test_pop_records_need_no_export(mqadmin, broker):
    assert "Export broker records, " in mqadmin("exportPopRecord", "-b", broker.address)


@covers("haStatus", "resetMasterFlushOffset", tools=SINCE_5)
def test_a_master_and_its_slave_are_shown(mqadmin, cluster, own_namesrv):
    master, slave = cluster.group(own_namesrv)
    master.connect().send(master.create_topic("orders")).ok()
    end = str(ha_status(master)["masterCommitLogMaxOffset"])
    wait_until(lambda: str(ha_status(master)["haConnectionInfo"][0]["slaveAckOffset"]) == end)
    printed = mqadmin("haStatus", "-b", master.address)
    facts = pairs(printed, "\t")
    assert (facts["#MasterCommitLogMaxOffset"], facts["#InSyncSlaveNum"]) == (end, "1")
    assert printed.splitlines()[-1].split()[1:3] == [end, "0"]
    assert pairs(mqadmin("haStatus", "-b", slave.address), "\t")["#CommitLogMaxOffset"] == end
    printed = mqadmin("resetMasterFlushOffset", "-b", slave.address, "-o", 0)
    assert printed == "reset master flush offset to 0 success\n"


@pytest.mark.crocket_only
@covers("electMaster", "getSyncStateSet", "getBrokerEpoch", "getControllerMetaData", tools=SINCE_5)
def test_a_failover_group_is_given_another_master(mqadmin, cluster, own_namesrv):
    group = cluster.failover_group(own_namesrv, eventLoops=1)
    successor = group.followers()[0]
    names = ("-c", CLUSTER, "-bn", group.name, "-b", group.members.index(successor) + 1)
    elected = pairs(mqadmin("electMaster", "-a", successor.address, *names), "\t")
    assert elected["#BrokerMasterAddr"] == successor.address
    assert group.wait_caught_up() is successor

    def state_with_all_in_sync():
        printed = mqadmin("getSyncStateSet", "-a", successor.address, "-b", group.name)
        in_sync = re.findall(r"^InSyncReplica:.*brokerAddress='([^']*)'", printed, re.MULTILINE)
        return set(in_sync) == {member.address for member in group.members} and printed

    state = pairs(wait_until(state_with_all_in_sync), "\t")
    assert (state["#MasterAddr"], state["#MasterEpoch"]) == (
        successor.address,
        elected["#MasterEpoch"],
    )
    epoch = f"epoch={elected['#MasterEpoch']},"
    wait_until(lambda: mqadmin("getBrokerEpoch", "-b", group.name).count(epoch) == 3)
    leader = pairs(mqadmin("getControllerMetaData", "-a", group.members[0].address), "\t")
    assert leader["#ControllerLeaderAddress"] == successor.address
    cleaning = ("cleanBrokerMetadata", "-a", successor.address, "-c", CLUSTER, "-bn", group.name)
    assert "not supported" in mqadmin.fails(*cleaning)
