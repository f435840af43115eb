"""The NameServer's KV config. Also passes against Apache's."""

import json

import pytest

from harness import Request, Result
from harness.fake_broker import FakeBroker

ORDER_NAMESPACE = "ORDER_TOPIC_CONFIG"


def put_kv(connection, namespace, key, value):
    fields = {"namespace": namespace, "key": key, "value": value}
    return connection.call(Request.PUT_KV_CONFIG, fields)


def get_kv(connection, namespace, key):
    return connection.call(Request.GET_KV_CONFIG, {"namespace": namespace, "key": key})


def test_kv_config_survives_a_kill_in_apaches_format(namesrv):
    expected = {"kept": 'caf\u00e9 "\U0001f680"\n'}
    admin = namesrv.connect()
    put_kv(admin, "space", "kept", expected["kept"]).ok()
    put_kv(admin, "space", "gone", "x").ok()
    admin.call(Request.DELETE_KV_CONFIG, {"namespace": "space", "key": "gone"}).ok()
    namesrv.kill()
    stored = json.loads(namesrv.settings["kvConfigPath"].read_bytes())
    assert stored == {"configTable": {"space": expected}}

    admin = namesrv.start().connect()
    assert get_kv(admin, "space", "kept").ok().fields["value"] == expected["kept"]
    assert get_kv(admin, "space", "gone").code == Result.QUERY_NOT_FOUND
    listed = admin.call(Request.GET_KVLIST_BY_NAMESPACE, {"namespace": "space"})
    assert listed.ok().json() == {"table": expected}
    unknown = admin.call(Request.GET_KVLIST_BY_NAMESPACE, {"namespace": "none"})
    assert unknown.code == Result.QUERY_NOT_FOUND


@pytest.mark.crocket_only
def test_a_kv_change_that_cannot_be_saved_is_refused_and_not_served(cluster, tmp_path):
    namesrv = cluster.namesrv(kvConfigPath=tmp_path / "blocked" / "kvConfig.json")
    (tmp_path / "blocked").write_text("a file where the directory should be")
    admin = namesrv.connect()
    refusal = put_kv(admin, "space", "key", "value")
    assert refusal.code == Result.SYSTEM_ERROR
    assert "blocked" in refusal.remark
    assert get_kv(admin, "space", "key").code == Result.QUERY_NOT_FOUND


@pytest.mark.crocket_only
def test_a_damaged_kv_file_stops_start_up(cluster):
    namesrv = cluster.namesrv(start=False)
    namesrv.settings["kvConfigPath"].write_text('{"configTable":{"a":')
    assert namesrv.spawn().wait_exit() == 1
    assert "kvConfig.json: bad JSON at byte 20" in namesrv.log()


@pytest.mark.parametrize("enabled", [True, False])
def test_an_ordered_topic_keeps_its_layout_while_a_broker_is_down(cluster, enabled):
    namesrv = cluster.namesrv(orderMessageEnable=enabled)
    put_kv(namesrv.connect(), ORDER_NAMESPACE, "orders", "a:4;b:4").ok()
    reply = FakeBroker(namesrv, "a", 1000).register("orders", "other").ok()
    assert reply.json() == {"table": {"orders": "a:4;b:4"}}
    assert namesrv.route("orders").get("orderTopicConf") == ("a:4;b:4" if enabled else None)
    assert "orderTopicConf" not in namesrv.route("other")
