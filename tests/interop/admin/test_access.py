"""Users, policies and accounts, managed by a tool that finds its credentials in tools.yml."""

import re

import pytest

from harness import Cluster, Result
from harness.access import ADMIN, Login, SigningClient, acl1_settings, acl2_settings
from interop.actors import unique
from interop.admin.tools import NEW, OLD, OURS, SINCE_5, OurMqadmin, covers, pairs, rows

pytestmark = pytest.mark.crocket_only
ADMIN_FILE = f"accessKey: {ADMIN.name}\nsecretKey: {ADMIN.secret}\n"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, server):
    """Brokers by their clusters' names."""
    home = tmp_path_factory.mktemp("guarded")
    settings = {
        "Source": acl2_settings() | {"superUserReadsPasswords": True},
        "Target": acl2_settings(),
        "Plain": acl1_settings(home / "plain_acl.yml"),
    }
    with Cluster(home, server) as cluster:
        namesrv = cluster.namesrv()
        yield {
            name: cluster.broker(namesrv, brokerClusterName=name, brokerName=name.lower(), **keys)
            for name, keys in settings.items()
        }


@pytest.fixture
def admin(mqadmin, guarded):
    mqadmin.namesrv = guarded["Target"].namesrvs[0].address
    mqadmin.tools_file.write_text(ADMIN_FILE)
    yield mqadmin
    mqadmin.tools_file.unlink()


def may_send(broker, login, topic):
    with SigningClient(broker.address).signed_as(login) as client:
        reply = client.send(topic)
    assert reply.code in (Result.SUCCESS, Result.NO_PERMISSION) or "AclException" in reply.remark
    return reply.code == Result.SUCCESS


@covers("createUser", "updateUser", "deleteUser", "getUser", "listUser", tools=SINCE_5)
def test_the_life_of_a_user(admin, guarded):
    name, address = unique("user"), guarded["Target"].address
    created = admin("createUser", "-c", "Target", "-u", name, "-p", "first-secret")
    assert created == f"create user to {address} success.\n"
    assert rows(admin("getUser", "-b", address, "-u", name), name)[0][1:] == ["Normal", "enable"]
    admin("updateUser", "-b", address, "-u", name, "-t", "Super")
    admin("updateUser", "-b", address, "-u", name, "-p", "second-secret")
    assert may_send(guarded["Target"], Login(name, "second-secret"), "orders")
    assert not may_send(guarded["Target"], Login(name, "first-secret"), "orders")
    admin("updateUser", "-b", address, "-u", name, "-s", "disable")
    listed = admin("listUser", "-c", "Target", "-f", name)
    assert rows(listed, name)[0][1:] == ["Super", "disable"]
    assert "secret" not in listed
    assert ADMIN.name not in listed
    admin("deleteUser", "-b", address, "-u", name)
    assert name not in admin("listUser", "-b", address)


@covers("createAcl", "updateAcl", "deleteAcl", "getAcl", "listAcl", tools=SINCE_5)
def test_the_life_of_a_policy(admin, guarded):
    broker, user = guarded["Target"], Login(unique("user"), "some-secret")
    subject = f"User:{user.name}"
    whose = ("-b", broker.address, "-s", subject)
    admin("createUser", "-b", broker.address, "-u", user.name, "-p", user.secret)
    admin("createAcl", *whose, "-r", "Topic:a,Topic:b", "-a", "Pub", "-d", "Allow")
    assert [may_send(broker, user, topic) for topic in "abc"] == [True, True, False]
    admin("updateAcl", *whose, "-r", "Topic:b", "-a", "Pub", "-d", "Deny", "-i", "127.0.0.0/8")
    assert not may_send(broker, user, "b")
    admin("deleteAcl", *whose, "-r", "Topic:a")
    left = [["Custom", "Topic:b", "[Pub]", "[127.0.0.0/8]", "Deny"]]
    assert rows(admin("getAcl", *whose), subject) == left
    assert rows(admin("listAcl", "-c", "Target", "-r", "Topic:b"), subject) == left
    admin("deleteAcl", *whose)
    assert subject not in admin("listAcl", "-b", broker.address)


@covers("copyUser", "copyAcl", tools=SINCE_5)
def test_a_copied_user_keeps_its_password_and_policy(admin, guarded):
    source, target = guarded["Source"], guarded["Target"]
    user = Login(unique("user"), "some-secret")
    subject = f"User:{user.name}"
    admin("createUser", "-c", "Source", "-u", user.name, "-p", user.secret)
    admin("createAcl", "-c", "Source", "-s", subject, "-r", "Topic:a", "-a", "Pub", "-d", "Allow")
    for _ in range(2):
        admin("copyUser", "-f", source.address, "-t", target.address, "-u", user.name)
        admin("copyAcl", "-f", source.address, "-t", target.address)
    assert [may_send(target, user, topic) for topic in "ab"] == [True, False]
    if admin.name == OURS:
        back = admin.fails("copyUser", "-f", target.address, "-t", source.address)
        assert "does not reveal passwords" in back


@covers(tools=(NEW,))
def test_our_tables_are_those_of_apache(admin, guarded, tmp_path):
    ours = OurMqadmin(OURS, admin.namesrv, tmp_path)
    ours.tools_file.write_text(ADMIN_FILE)
    name = unique("user")
    ours("createUser", "-c", "Source", "-u", name, "-p", "some-secret")
    grant = ("-r", "Topic:a,Group:b*", "-a", "Pub,Sub", "-d", "Allow")
    ours("createAcl", "-c", "Source", "-s", f"User:{name}", *grant)
    for command in ("listUser", "listAcl"):
        assert ours(command, "-c", "Source") == admin(command, "-c", "Source")


@covers(
    "updateAclConfig",
    "deleteAclConfig",
    "getAclConfig",
    "clusterAclConfigVersion",
    "updateGlobalWhiteAddr",
    tools=(OLD, OURS),
)
def test_the_life_of_an_account(admin, guarded):
    def version():
        return int(rows(admin("clusterAclConfigVersion", "-c", "Plain"), "Plain")[0][3])

    broker, user = guarded["Plain"], Login(unique("account"), "some-secret")
    before = version()
    rights = ("-i", "DENY", "-t", "a=PUB,b=SUB")
    admin("updateAclConfig", "-c", "Plain", "-a", user.name, "-s", user.secret, *rights)
    assert [may_send(broker, user, topic) for topic in "abc"] == [True, False, False]
    assert version() > before
    admin("updateGlobalWhiteAddr", "-b", broker.address, "-g", "192.0.2.1,192.0.2.2")
    shown = admin("getAclConfig", "-b", broker.address)
    assert pairs(shown, ":")["globalWhiteRemoteAddresses"] == "[192.0.2.1, 192.0.2.2]"
    assert re.search(rf"accessKey +: {user.name}\n(.+\n)+  topicPerms +: \[a=PUB, b=SUB\]", shown)
    assert user.secret not in shown
    admin("deleteAclConfig", "-c", "Plain", "-a", user.name)
    assert not may_send(broker, user, "a")
