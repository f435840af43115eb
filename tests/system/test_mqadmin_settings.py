"""The commands that show, change and export settings."""

import json
import re

import pytest

from harness import SERVERS, Cluster
from harness.commands import mqadmin_json, run_mqadmin


@pytest.fixture(scope="module")
def servers(tmp_path_factory, request):
    server = SERVERS[request.config.getoption("--server")]
    with Cluster(tmp_path_factory.mktemp("settings"), server) as cluster:
        namesrv = cluster.namesrv()
        master = cluster.broker(namesrv, fileReservedTime=48)
        yield namesrv, master, cluster.slave(master)


def test_broker_settings_are_changed_on_masters_or_on_all(servers):
    namesrv, master, slave = servers
    scope = ("-n", namesrv.address, "-c", "DefaultCluster")
    change = ("updateBrokerConfig", *scope, "-k", "maxMessageSize", "-v")

    def sizes():
        brokers = mqadmin_json("getBrokerConfig", *scope)["brokers"]
        return {b["address"]: b["settings"]["maxMessageSize"] for b in brokers}

    assert run_mqadmin(*change, 1000).stdout == f"update broker config success, {master.address}\n"
    assert sizes() == {master.address: "1000", slave.address: "4194304"}
    assert mqadmin_json(*change, 2000, "-a", "true")["updated"] == [master.address, slave.address]
    assert sizes() == {master.address: "2000", slave.address: "2000"}


def test_broker_settings_are_shown_in_apaches_layout(servers):
    namesrv, master, slave = servers
    lines = run_mqadmin("getBrokerConfig", "-b", master.address).stdout.splitlines()
    assert lines[0] == f"============{master.address}============"
    assert f"{'fileReservedTime':50}=  48" in lines
    text = run_mqadmin("getBrokerConfig", "-n", namesrv.address, "-c", "DefaultCluster").stdout
    assert re.findall(r"^=+(.*?)=+$", text, re.MULTILINE) == [
        f"Master: {master.address}",
        f"My Master: {master.address}=====Slave: {slave.address}",
    ]


def test_a_refused_change_fails_with_its_reason(servers):
    namesrv = servers[0]
    words = ("updateNamesrvConfig", "-k", "kvConfigPath", "-v", namesrv.home / "other")
    result = mqadmin_json(*words, namesrv_addr=namesrv.address, status=1)
    assert result["updated"] == []
    assert re.search("cannot be changed remotely|black list", result["failures"][0]["error"])


def test_name_server_settings_are_changed_and_shown(servers):
    address = servers[0].address
    done = run_mqadmin(
        "updateNamesrvConfig", "-n", address, "-k", "orderMessageEnable", "-v", "true"
    )
    assert (
        done.stdout == f"update name server config success![{address}]\norderMessageEnable : true\n"
    )
    [shown] = mqadmin_json("getNamesrvConfig", "-n", address)["nameServers"]
    assert (shown["address"], shown["settings"]["orderMessageEnable"]) == (address, "true")
    assert (
        f"{'orderMessageEnable':50}=  true" in run_mqadmin("getNamesrvConfig", "-n", address).stdout
    )


def test_configs_are_exported(servers, tmp_path):
    words = (
        "exportConfigs",
        "-n",
        servers[0].address,
        "-c",
        "DefaultCluster",
        "-f",
        tmp_path / "new",
    )
    path = tmp_path / "new/configs.json"
    assert run_mqadmin(*words).stdout == f"export {path} success\n"
    assert mqadmin_json(*words)["path"] == str(path)
    exported = json.loads(path.read_text())
    assert exported["clusterScale"] == {
        "namesrvSize": 1,
        "masterBrokerSize": 1,
        "slaveBrokerSize": 1,
    }
    settings = exported["brokerConfigs"]["broker-a"]
    assert (settings["fileReservedTime"], settings["brokerRole"]) == ("48", "ASYNC_MASTER")
