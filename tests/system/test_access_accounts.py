"""ACL 1.0: plain_acl.yml, its reloading and the requests that change it."""

import json
import stat

import pytest

from harness.access import (
    ADMIN,
    Login,
    SigningClient,
    account,
    acl1_settings,
    acl2_settings,
    write_plain_acl,
)
from harness.codes import Request, Result
from harness.waiting import wait_until

SHOP = Login("shop-front", "shop-secret")


def connect(broker, login):
    return SigningClient(broker.address).signed_as(login)


def may_send(broker, login, topic="orders"):
    with connect(broker, login) as client:
        reply = client.send(topic)
    assert reply.code in (Result.SUCCESS, Result.SYSTEM_ERROR), reply
    return reply.code == Result.SUCCESS


@pytest.fixture
def path(tmp_path):
    return tmp_path / "conf/plain_acl.yml"


def test_a_listed_permission_replaces_the_default(cluster, path):
    shop = account(SHOP, defaultTopicPerm="PUB", topicPerms=["read=SUB", "closed=DENY", "odd=ANY"])
    local = Login("from-here", "never-sent")
    broker = cluster.broker(**acl1_settings(path, shop, account(local, whiteRemoteAddress="127.*")))
    assert may_send(broker, SHOP)
    assert not any(may_send(broker, SHOP, topic) for topic in ("read", "closed", "odd"))
    assert "counts as DENY" in broker.log()
    assert not may_send(broker, SHOP._replace(secret="mistaken"))
    assert not may_send(broker, None)
    assert may_send(broker, local._replace(secret="mistaken"))


def test_edits_are_loaded_and_a_broken_one_keeps_the_rules_but_stops_a_start(cluster, path):
    broker = cluster.broker(**acl1_settings(path))
    assert not may_send(broker, SHOP)
    write_plain_acl(path, [account(SHOP, defaultTopicPerm="PUB")])
    wait_until(lambda: may_send(broker, SHOP), what="the new account")
    assert not may_send(broker, ADMIN)
    path.write_text("accounts:\n- accessKey: shop-front\n\tsecretKey: shop-secret\n")
    path.chmod(0o644)
    wait_until(lambda: "plain_acl.yml:3: not valid YAML" in broker.log(), what="the complaint")
    assert may_send(broker, SHOP)
    assert "chmod 600" in broker.log()
    broker.stop()
    assert broker.spawn().wait_exit() != 0
    assert SHOP.secret not in broker.log()


def test_requests_change_the_file_that_holds_the_account(cluster, tmp_path, path):
    other = tmp_path / "conf/acl/team/shop.yml"
    write_plain_acl(other, [account(SHOP, groupPerms=["g=SUB"])])
    settings = acl1_settings(path) | {"aclFile": None}
    broker = cluster.broker(env={"ROCKETMQ_HOME": str(tmp_path)}, **settings)
    key, update = {"accessKey": SHOP.name}, Request.UPDATE_AND_CREATE_ACL_CONFIG
    with connect(broker, SHOP) as shop:
        assert shop.call(update, key | {"admin": True}).code == Result.SYSTEM_ERROR
    with connect(broker, ADMIN) as admin:
        assert admin.call(update, key | {"topicPerms": "orders=WRITE"}).code == Result.SYSTEM_ERROR
        admin.call(update, key | {"topicPerms": "orders=PUB,b=SUB"}).ok()
        assert may_send(broker, SHOP)
        assert "orders=PUB" in other.read_text()
        assert stat.S_IMODE(other.stat().st_mode) == 0o600
        versions = admin.call(Request.GET_BROKER_CLUSTER_ACL_INFO).ok().fields["allAclFileVersion"]
        assert json.loads(versions)[str(other)]["counter"] == 1

        shown = admin.call(Request.GET_BROKER_CLUSTER_ACL_CONFIG).ok()
        assert b"secret" not in shown.body
        assert shown.json()["plainAccessConfigs"][-1]["groupPerms"] == ["g=SUB"]
        admin.call(Request.DELETE_ACL_CONFIG, key).ok()
        assert not may_send(broker, SHOP)

        code = Request.UPDATE_GLOBAL_WHITE_ADDRS_CONFIG
        fields = {"globalWhiteAddrs": "10.*,127.0.0.{1,2}"}
        elsewhere = {"aclFileFullPath": tmp_path / "elsewhere.yml"}
        assert "not one of" in admin.call(code, fields | elsewhere).remark
        admin.call(code, fields).ok()
        assert may_send(broker, None)


def test_accounts_migrate_to_users_once(cluster, path):
    acl1_settings(path, account(SHOP, defaultTopicPerm="DENY", topicPerms=["orders=PUB", "*=PUB"]))
    broker = cluster.broker(**acl2_settings(), aclFile=path, migrateAuthFromV1Enabled=True)
    write_plain_acl(path, [account(SHOP, admin=True)])
    broker.restart()
    with connect(broker, SHOP) as shop:
        shop.send("orders").ok()
        assert shop.send("other").code == Result.NO_PERMISSION
