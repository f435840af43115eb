"""Reading and changing the settings of a running daemon."""

import random
import urllib.error
import urllib.request

import pytest

from harness import Request, Result, wait_until
from harness.commands import printed_settings, run_daemon

pytestmark = pytest.mark.crocket_only


def change(client, code=Request.UPDATE_BROKER_CONFIG, **settings):
    return client.call(code, body="".join(f"{k}={v}\n" for k, v in settings.items()).encode())


def shown(client, code=Request.GET_BROKER_CONFIG):
    return dict(line.split("=", 1) for line in client.call(code).ok().body.decode().splitlines())


def overrides(broker):
    return broker.store / "config/broker.overrides"


@pytest.mark.threaded
def test_a_change_takes_effect_lasts_and_leaves_the_users_file_alone(broker, client):
    written = broker.config_path.read_bytes()
    client.create_topic("T")
    client.send("T", bytes(101)).ok()
    change(client, maxMessageSize=100).ok()
    assert client.send("T", bytes(101)).code == Result.MESSAGE_ILLEGAL
    assert "changed maxMessageSize from 4194304 to 100" in broker.log()
    assert broker.config_path.read_bytes() == written

    broker.kill()
    assert broker.start().connect().send("T", bytes(101)).code == Result.MESSAGE_ILLEGAL
    assert "maxMessageSize=100 was set remotely, and overrides the default" in broker.log()
    printed = run_daemon("mqbroker", broker.home, "-p", config=written)
    assert printed_settings(printed)["maxMessageSize"] == "100"


@pytest.mark.parametrize(("before", "edit"), [(None, 72), (48, 96), (48, None)])
def test_an_edit_of_the_users_file_ends_that_override_for_good(cluster, before, edit):
    broker = cluster.broker(fileReservedTime=before)
    change(broker.connect(), fileReservedTime=24, traceOn="false").ok()
    now = shown(broker.restart(fileReservedTime=edit).connect())
    assert (now["fileReservedTime"], now["traceOn"]) == (str(edit or 72), "false")
    assert "the config file was edited" in broker.log()
    now = shown(broker.restart(fileReservedTime=before).connect())
    assert (now["fileReservedTime"], now["traceOn"]) == (str(before or 72), "false")


def test_going_back_to_the_files_value_removes_the_override(broker, client):
    change(client, deleteWhen="05;06").ok()
    assert "deleteWhen=05;06" in overrides(broker).read_text()
    change(client, deleteWhen="04").ok()
    assert "deleteWhen" not in overrides(broker).read_text()


def test_a_request_with_one_fault_changes_nothing(broker, client):
    before = shown(client)
    faults = [
        ("storePathRootDir", broker.home / "other", Result.NO_PERMISSION, "edit the config file"),
        ("logFile", broker.home / "log", Result.NO_PERMISSION, "logFile"),
        ("brokerRole", "SLAVE", Result.NO_PERMISSION, "brokerRole"),
        ("haSecret", "hunter2", Result.NO_PERMISSION, "haSecret"),
        ("maxStoreSize", 100, Result.NO_PERMISSION, "maxStoreSize"),
        ("diskMinFreeSpace", 1 << 62, Result.NO_PERMISSION, "diskMinFreeSpace"),
        ("diskSpaceCleanForciblyRatio", 10, Result.NO_PERMISSION, "ForciblyRatio"),
        ("cleanFileForciblyEnable", "true", Result.NO_PERMISSION, "ForciblyEnable"),
        ("maxMessageSize", 0, Result.INVALID_PARAMETER, "not an integer in 1.."),
        ("deleteWhen", "25", Result.INVALID_PARAMETER, "deleteWhen"),
        ("fileReserveTime", 1, Result.INVALID_PARAMETER, "did you mean fileReservedTime?"),
        ("x", "y" * 70000, Result.INVALID_PARAMETER, "limited to"),
    ]
    for key, value, code, words in faults:
        reply = change(client, traceOn="false", **{key: value})
        assert (reply.code, words in reply.remark) == (code, True), reply
    assert "names no setting" in change(client).remark
    assert shown(client) == before
    assert not overrides(broker).exists()
    assert "hunter2" not in broker.log()


def test_damaged_requests_are_applied_whole_or_not_at_all(client):
    chance = random.Random(10)
    for _ in range(100):
        body = bytearray(b"maxMessageSize=1000\ndeleteWhen=05;06\nfileReservedTime=5\n")
        body[chance.randrange(len(body))] = chance.choice(b"\\\n\0=#u9 \xff")
        before = shown(client)
        if client.call(Request.UPDATE_BROKER_CONFIG, body=bytes(body)).code != Result.SUCCESS:
            assert shown(client) == before


def test_a_change_that_cannot_be_stored_is_not_applied(broker, client):
    overrides(broker).mkdir(parents=True)
    assert "broker.overrides" in change(client, traceOn="false").remark
    assert shown(client)["traceOn"] == "true"


def test_the_overrides_file_cannot_set_a_path(tmp_path):
    (tmp_path / "store/config").mkdir(parents=True)
    (tmp_path / "store/config/broker.overrides").write_text("traceOn=false\nlogFile=x\n")
    result = run_daemon("mqbroker", tmp_path, "-p")
    assert result.returncode == 1
    assert 'broker.overrides:2: "logFile" is no setting that can be overridden' in result.stderr


@pytest.mark.threaded
def test_routes_show_a_new_permission_when_the_reply_arrives(broker, namesrv, client):
    broker.create_topic("T")
    for permission, result in ((4, Result.NO_PERMISSION), (6, Result.SUCCESS)):
        change(client, brokerPermission=permission).ok()
        assert namesrv.route("T")["queueDatas"][0]["perm"] == permission
        assert client.send("T").code == result


@pytest.mark.broker_settings(autoCreateTopicEnable=False)
def test_creation_on_first_use_is_switched_on_and_off(namesrv, client):
    assert client.send("A").code == Result.TOPIC_NOT_EXIST
    change(client, autoCreateTopicEnable="true").ok()
    assert namesrv.route("TBW102")["queueDatas"][0]["writeQueueNums"] == 8
    client.send("A").ok()
    change(client, autoCreateTopicEnable="false", autoCreateSubscriptionGroup="false").ok()
    assert client.send("B").code == Result.TOPIC_NOT_EXIST
    assert client.pull("A", group="new").code == Result.SUBSCRIPTION_GROUP_NOT_EXIST


@pytest.mark.threaded
@pytest.mark.broker_settings(mappedFileSizeCommitLog=65536, cleanResourceInterval=3600000)
def test_retention_follows_a_change_without_waiting_for_its_next_round(client):
    client.create_topic("T")
    client.fill("T", [bytes(16384)] * 12)
    assert client.min_offset("T") == 0
    change(client, fileReservedTime=0, deleteWhen=";".join(map(str, range(24)))).ok()
    wait_until(lambda: client.min_offset("T") > 0, what="old messages to go")


def test_the_log_level_changes_but_changes_are_always_logged(broker, client):
    change(client, logLevel="error").ok()
    client.send("Quiet").ok()
    change(client, logLevel="info").ok()
    client.send("Loud").ok()
    assert "changed logLevel from error to info" in broker.log()
    assert ("topic Quiet" in broker.log(), "topic Loud" in broker.log()) == (False, True)


def test_secrets_are_never_listed(cluster):
    namesrv, broker = cluster.namesrv(consolePassword="hunter2"), cluster.broker(haSecret="hunter2")
    listed = shown(namesrv.connect(), Request.GET_NAMESRV_CONFIG) | shown(broker.connect())
    assert {"kvConfigPath", "brokerName", "useTLS"} <= listed.keys()
    assert not {"consolePassword", "haSecret"} & listed.keys()
    assert "hunter2" not in listed.values()


def test_a_name_servers_change_takes_effect_and_lasts(broker, namesrv):
    broker.create_topic("T")
    admin = namesrv.connect()
    entry = {"namespace": "ORDER_TOPIC_CONFIG", "key": "T", "value": "broker-a:4"}
    admin.call(Request.PUT_KV_CONFIG, entry).ok()
    assert "orderTopicConf" not in namesrv.route("T")
    change(admin, Request.UPDATE_NAMESRV_CONFIG, orderMessageEnable="true").ok()
    assert namesrv.route("T")["orderTopicConf"] == "broker-a:4"
    for key in ("kvConfigPath", "consolePassword", "consoleBindAddress"):
        refusal = change(admin, Request.UPDATE_NAMESRV_CONFIG, **{key: "x"})
        assert refusal.code == Result.NO_PERMISSION
    again = namesrv.restart().connect()
    assert shown(again, Request.GET_NAMESRV_CONFIG)["orderMessageEnable"] == "true"


def test_a_name_server_that_waits_for_brokers_is_live_but_not_ready(cluster):
    namesrv = cluster.namesrv(start=False)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def status(path):
        try:
            with opener.open(f"http://127.0.0.1:{namesrv.port + 1}{path}", timeout=15) as reply:
                return reply.status
        except urllib.error.HTTPError as refusal:
            with refusal:
                return refusal.code

    namesrv.restart(healthPort=namesrv.port + 1, needWaitForService=True)
    assert (status("/healthz"), status("/readyz")) == (200, 503)
    namesrv.restart(needWaitForService=False)
    assert (status("/healthz"), status("/readyz")) == (200, 200)
