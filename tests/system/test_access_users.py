"""ACL 2.0: users and policies, their requests and their file."""

import stat

import pytest

from harness.access import ADMIN, INNER, Login, SigningClient, acl2_settings
from harness.cluster import Cluster
from harness.codes import Request, Result
from harness.waiting import wait_until


def connect(broker, login):
    return SigningClient(broker.address).signed_as(login)


def ask(broker, login, code, fields=None, body=b""):
    with connect(broker, login) as client:
        return client.call(code, fields, body)


def send(broker, login, topic="orders"):
    with connect(broker, login) as client:
        return client.send(topic)


@pytest.fixture(scope="module")
def broker(tmp_path_factory, server):
    with Cluster(tmp_path_factory.mktemp("users"), server) as cluster:
        broker = cluster.broker(**acl2_settings())
        with connect(broker, ADMIN) as admin:
            admin.create_topic("orders")
        yield broker


@pytest.fixture
def admin(broker):
    with connect(broker, ADMIN) as admin:
        yield admin


@pytest.fixture
def user(admin, request):
    login = Login(request.node.name, "a-private-password")
    admin.create_user(login).ok()
    return login


def test_a_policy_is_in_force_from_its_reply_until_it_is_deleted(broker, admin, user):
    subject = {"subject": f"User:{user.name}"}
    assert send(broker, user).code == Result.NO_PERMISSION
    admin.grant(user.name, "Topic:ord*", "Pub", sources=["127.0.0.0/8"]).ok()
    send(broker, user).ok()
    admin.grant(user.name, "Topic:orders", "All", decision="Deny").ok()
    assert send(broker, user).code == Result.NO_PERMISSION
    admin.call(Request.AUTH_DELETE_ACL, subject | {"resource": "Topic:orders"}).ok()
    send(broker, user).ok()
    entry = {
        "resource": "Topic:ord*",
        "actions": ["Pub"],
        "sourceIps": ["127.0.0.0/8"],
        "decision": "Allow",
    }
    expected = subject | {"policies": [{"policyType": "Custom", "entries": [entry]}]}
    assert admin.call(Request.AUTH_GET_ACL, subject).ok().json() == expected
    assert admin.call(Request.AUTH_LIST_ACL, {"subjectFilter": user.name}).json() == [expected]
    admin.call(Request.AUTH_DELETE_ACL, subject).ok()
    assert admin.call(Request.AUTH_GET_ACL, subject).ok().body == b""
    assert send(broker, user).code == Result.NO_PERMISSION


def test_unknown_disabled_and_mistaken_users_get_one_answer(broker, admin, user):
    replies = [send(broker, Login("nobody", "x")), send(broker, user._replace(secret="x"))]
    admin.call(Request.AUTH_UPDATE_USER, {"username": user.name}, {"userStatus": "disable"}).ok()
    replies.append(send(broker, user))
    assert {(r.code, r.remark) for r in replies} == {(Result.NO_PERMISSION, replies[0].remark)}


def test_only_a_super_user_touches_super_users(broker, admin, user):
    admin.grant(user.name, "*", "All").ok()
    for code, name, body in [
        (Request.AUTH_CREATE_USER, "boss", {"password": "x", "userType": "Super"}),
        (Request.AUTH_UPDATE_USER, user.name, {"userType": "Super"}),
        (Request.AUTH_UPDATE_USER, ADMIN.name, {"password": "x", "userType": "Normal"}),
        (Request.AUTH_DELETE_USER, ADMIN.name, b""),
    ]:
        assert ask(broker, user, code, {"username": name}, body).code != Result.SUCCESS
    users = admin.call(Request.AUTH_LIST_USER).ok().json()
    assert [u["username"] for u in users if u["userType"] == "Super"] == [
        ADMIN.name,
        "inner-client",
    ]


def test_bad_changes_say_why_and_change_nothing(admin, user):
    for reply, cause in [
        (admin.create_user(user), "exists already"),
        (admin.create_user(Login("blank", "")), "password"),
        (admin.create_user(Login("typo", "x"), "Supper"), "userType"),
        (admin.grant("nobody", "*", "All"), "no user"),
        (admin.grant(user.name, "Queue:a", "Pub"), "Queue"),
        (admin.grant(user.name, "Topic:a*b*", "Pub"), "can only end"),
        (admin.grant(user.name, "Topic:a", "Any"), "Any"),
        (admin.grant(user.name, "Topic:a", "Pub", sources=["10.0.0"]), "10.0.0"),
        (admin.grant(user.name, "Topic:a", "Pub", sources=[""]), "blank"),
    ]:
        assert reply.code == Result.NO_PERMISSION
        assert cause in reply.remark
    assert admin.call(Request.AUTH_LIST_ACL, {"subjectFilter": user.name}).ok().body == b""


def test_a_password_is_only_in_one_private_file(broker, admin, user):
    shown = admin.call(Request.AUTH_GET_USER, {"username": user.name}).ok().json()
    assert shown == {"username": user.name, "userType": "Normal", "userStatus": "enable"}
    assert user.secret.encode() not in admin.call(Request.AUTH_LIST_USER).ok().body
    assert user.secret not in broker.log()
    path = broker.store / "crocket/users.json"
    assert user.secret in path.read_text()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_users_survive_a_kill_and_only_a_super_user_can_be_shown_passwords(cluster):
    broker, user = cluster.broker(**acl2_settings()), Login("reader", "pässword")
    with connect(broker, ADMIN) as admin:
        admin.create_user(user).ok()
        admin.grant(user.name, "*", "All").ok()
    broker.kill()
    broker.settings["superUserReadsPasswords"] = True
    broker.start()
    name = {"username": user.name}
    assert ask(broker, ADMIN, Request.AUTH_GET_USER, name).json()["password"] == user.secret
    assert user.secret.encode() not in ask(broker, user, Request.AUTH_GET_USER, name).body
    send(broker, user).ok()


def test_a_slave_takes_a_change_before_or_after_its_master(cluster, namesrv):
    settings = acl2_settings() | {"haSecret": "a-secret-of-this-group-of-brokers"}
    master = cluster.broker(namesrv, **settings)
    slave = cluster.slave(master, **settings)
    with connect(master, ADMIN) as first, connect(slave, ADMIN) as second:
        second.create_user(Login("early", "x")).ok()
        first.create_user(Login("early", "x")).ok()
        first.create_user(Login("late", "x")).ok()
        wait_until(
            lambda: second.call(Request.AUTH_GET_USER, {"username": "late"}).body, what="the copy"
        )
        second.create_user(Login("late", "x")).ok()
        assert second.call(Request.AUTH_LIST_USER).body == first.call(Request.AUTH_LIST_USER).body


def test_a_name_server_has_only_the_users_that_its_file_names(cluster):
    def put(login):
        fields = {"namespace": "n", "key": "k", "value": "v"}
        return ask(namesrv, login, Request.PUT_KV_CONFIG, fields).code

    namesrv = cluster.namesrv(**acl2_settings())
    assert put(ADMIN) == put(INNER) == Result.SUCCESS
    renewed = Login(ADMIN.name, "a-newer-password")
    namesrv.settings |= acl2_settings(renewed, Login("successor", "another-password"))
    namesrv.restart()
    assert put(ADMIN) == put(INNER) == Result.NO_PERMISSION
    assert put(renewed) == Result.SUCCESS


def test_a_whitelisted_code_needs_no_signature(cluster):
    code = int(Request.GET_BROKER_RUNTIME_INFO)
    lists = {"authenticationWhitelist": f"1, {code}", "authorizationWhitelist": code}
    broker = cluster.broker(**acl2_settings(), **lists)
    ask(broker, None, code).ok()
    assert send(broker, None).code == Result.NO_PERMISSION


def test_apaches_users_are_noticed_and_a_damaged_file_stops_the_start(cluster):
    broker = cluster.broker(start=False, **acl2_settings())
    (broker.store / "config/users").mkdir(parents=True)
    broker.start().stop()
    assert "copyUser" in broker.log()
    (broker.store / "crocket/users.json").write_text("{}")
    assert broker.spawn().wait_exit() != 0
    assert "users.json: not a list of users" in broker.log()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"authenticationProvider": "com.example.Ldap"}, "com.example.Ldap"),
        ({"authenticationEnabled": False}, "needs authenticationEnabled"),
        ({"initAuthenticationUser": '{"password":"hunter22"'}, "initAuthenticationUser"),
        ({"authenticationWhitelist": "SEND"}, "not a request code"),
    ],
)
def test_settings_that_cannot_be_honoured_stop_the_start(cluster, settings, cause):
    broker = cluster.broker(start=False, **acl2_settings() | settings)
    assert broker.spawn().wait_exit() != 0
    assert cause in broker.log()
    assert "hunter22" not in broker.log()


@pytest.mark.crocket_only
def test_the_audit_line_of_a_new_user_names_it_once(cluster, tmp_path):
    audit = tmp_path / "audit.log"
    broker = cluster.broker(**acl2_settings(), auditLogFile=audit)
    user = {"username": "newcomer", "password": "a-private-password"}
    ask(broker, ADMIN, Request.AUTH_CREATE_USER, {"username": "newcomer"}, user).ok()
    broker.stop()
    assert 'request=AUTH_CREATE_USER username="newcomer"\n' in audit.read_text()
