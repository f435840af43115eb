"""Our clients with credentials and TLS: libcrocket, mqadmin, mqbench and the console."""

import json
from contextlib import closing
from http.client import HTTPSConnection

import pytest

from harness import Cluster, wait_until
from harness.access import ADMIN, Login, account, acl1_settings, acl2_settings, inner_settings
from harness.cluster import SERVERS
from harness.commands import run_daemon
from harness.console import Console
from harness.tls import Authority
from interop.actors import Library, unique
from interop.driver import ClientError

pytestmark = pytest.mark.crocket_only
SHOP = Login("shop-user", "007 shop-secret")
WRONG = Login(SHOP.name, "wrong-secret")
TRACE = "RMQ_SYS_TRACE_TOPIC"


class Site:
    """Daemons that demand TLS and client certificates, and a broker that demands signatures."""

    def __init__(self, cluster, authority, acl):
        self.home, self.authority = cluster.home, authority
        served = authority.issue("served", "DNS:mq.example,IP:127.0.0.1")
        self.identity = authority.issue("client", password="key-secret")
        tls = authority.settings(identity=served, client_auth="require")
        tls["tls"] = authority.context(authority.identity)
        self.console = Console(cluster, **tls, **inner_settings())
        self.namesrv = self.console.namesrv
        self.broker = cluster.broker(self.namesrv, traceTopicEnable=True, **tls, **acl)

    def environment(self, login):
        return {
            "NAMESRV_ADDR": self.namesrv.address,
            "CROCKET_TLS_TRUST": str(self.authority.cert),
            "CROCKET_TLS_CERT": str(self.identity.cert),
            "CROCKET_TLS_KEY": str(self.identity.key),
            "CROCKET_TLS_KEY_PASSWORD": "key-secret",
            "CROCKET_ACCESS_KEY": login.name if login else "",
            "CROCKET_SECRET_KEY": login.secret if login else "",
        }

    def run(self, program, *words, login=ADMIN, status=0, **env):
        done = run_daemon(program, self.home, *map(str, words), env=self.environment(login) | env)
        assert done.returncode == status, done.stderr
        assert "-secret" not in done.stdout + done.stderr
        return done.stderr if status else done.stdout

    def topic(self):
        self.run("mqadmin", "updateTopic", "-b", self.broker.address, "-t", name := unique("shop"))
        self.broker.wait_routable(name)
        return name

    def options(self, login, **more):
        return {
            "accessKey": login.name,
            "secretKey": login.secret,
            "tls.client.trustCertPath": str(self.authority.cert),
            "tls.client.certPath": str(self.identity.cert),
            "tls.client.keyPath": str(self.identity.key),
            "tls.client.keyPassword": "key-secret",
            **more,
        }


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def site(tmp_path_factory, server, authority):
    with Cluster(tmp_path_factory.mktemp("site"), server) as cluster:
        shop = account(SHOP, defaultTopicPerm="PUB|SUB", defaultGroupPerm="PUB|SUB")
        yield Site(cluster, authority, acl1_settings(cluster.home / "plain_acl.yml", shop))


@pytest.fixture
def lib(driver, site):
    return Library("c", driver, site.namesrv.address)


def exchange(lib, topic, options):
    bodies = ["small", 'with "quotes" and ünïcode', "large" * 100_000]
    consumer = lib.push(topic, options=options | {"consumeFromWhere": "CONSUME_FROM_FIRST_OFFSET"})
    producer = lib.producer(options=options)
    producer.send(topic, bodies, properties={"note": 'a "b" \\ ü' * 600})
    producer.send(topic, ["batched", "too"], mode="batch")
    consumer.wait_for([*bodies, "batched", "too"])


def test_messages_and_their_trace_are_signed_and_encrypted(site, lib, driver):
    def traced():
        status = site.run("mqadmin", "topicStatus", "-t", TRACE)
        return any(line.split()[3] != "0" for line in status.splitlines()[1:] if line.strip())

    exchange(lib, site.topic(), site.options(SHOP, enableTrace=True))
    wait_until(traced)
    assert "-secret" not in driver.log()


def test_a_denial_is_final_and_named(site, lib):
    topic = site.topic()
    with pytest.raises(ClientError, match="CRK_ERR_DENIED"):
        lib.producer(options=site.options(WRONG)).send(topic, ["x"])
    with pytest.raises(ClientError, match=r"CRK_ERR_DENIED.*cannot start"):
        lib.push(topic, options=site.options(WRONG))


def test_half_of_the_credentials_or_a_missing_file_fails_the_open(site, lib):
    with pytest.raises(ClientError, match="both an access key and a secret key"):
        lib.producer(options={"accessKey": "shop"})
    with pytest.raises(ClientError, match=r"absent\.pem"):
        lib.producer(options={"tls.client.trustCertPath": str(site.home / "absent.pem")})


def test_servers_are_verified_unless_that_is_switched_off(site):
    listing = ("mqadmin", "clusterList")
    assert "certificate" in site.run(*listing, CROCKET_TLS_TRUST="", status=1)
    assert "certificate" in site.run(*listing, "--tlsServerName", "other.example", status=1)
    assert site.broker.address in site.run(*listing, "--tlsServerName", "mq.example")
    assert site.broker.address in site.run(*listing, "--tlsUnverified", CROCKET_TLS_TRUST="")
    assert "neither true nor false" in site.run(*listing, CROCKET_TLS="yes", status=1)


def test_credentials_come_from_a_flag_then_variables_then_apaches_file(site, tmp_path):
    command = ("mqadmin", "getAclConfig", "-b", site.broker.address, "--json")
    (file := tmp_path / "conf" / "tools.yml").parent.mkdir()
    file.write_text(f"\ufeff# ours\r\naccessKey: {ADMIN.name}\r\nsecretKey: '{ADMIN.secret}'\r\n  ")
    assert "NO_PERMISSION" in site.run(*command, login=None, status=1)
    shown = json.loads(site.run(*command, login=None, ROCKETMQ_HOME=str(tmp_path)))
    assert SHOP.name in [entry["accessKey"] for entry in shown["brokers"][0]["accounts"]]
    site.run(*command, login=WRONG, ROCKETMQ_HOME=str(tmp_path), status=1)
    site.run(*command, "--credentials", file, login=WRONG)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("accessKey: a\n", "secretKey is missing"),
        ("accessKey=a\nsecretKey=my-secret\n", "expected"),
        ("accessKey: a\nsecretKey: [my-secret]\n", "line 2: secretKey must be text"),
        ("accessKey: a\nsecretKey: @my-secret\n", "line 2"),
        ("accessKey: a\naccessKey: b\n", "line 2: a second accessKey"),
        ("# nothing\n", "has no accessKey"),
    ],
)
def test_a_bad_credentials_file_is_explained_without_its_secret(site, tmp_path, text, cause):
    (file := tmp_path / "tools.yml").write_text(text)
    assert cause in site.run("mqadmin", "clusterList", "--credentials", file, status=1)


def test_a_new_secret_can_come_from_a_file(site, tmp_path):
    user, topic = Login(unique("account"), "file-secret"), site.topic()
    (file := tmp_path / "new.txt").write_text(f"{user.secret}\r\n")
    flags = ("-a", user.name, "--secretKeyFile", file, "-i", "PUB")
    site.run("mqadmin", "updateAclConfig", "-b", site.broker.address, *flags)
    assert "SEND_OK" in site.run("mqadmin", "sendMessage", "-t", topic, "-p", "x", login=user)


def test_mqbench_signs_and_encrypts(site):
    flags = ("-t", site.topic(), "--count", 200, "--connections", 1)
    site.run("mqbench", "produce", *flags, login=SHOP)
    site.run("mqbench", "consume", *flags, login=SHOP)
    site.run("mqbench", "produce", *flags, login=WRONG, status=1)


def test_the_console_signs_and_encrypts(site):
    body = json.dumps({"topic": (topic := site.topic()), "body": "hello"})
    https = HTTPSConnection("127.0.0.1", site.console.port, timeout=60, context=site.namesrv.tls)
    with closing(https):
        https.request("POST", "/api/message/send", body, {"Content-Type": "application/json"})
        assert (reply := https.getresponse()).status == 200, reply.read()
    assert "hello" in site.run("mqadmin", "consumeMessage", "-t", topic)


@pytest.mark.full
def test_users_move_over_from_apache_and_libcrocket_works_with_both(cluster, authority, driver):
    tls = authority.settings("permissive") | {"tls.enable": False}
    properties = cluster.home / "tls.properties"
    properties.write_text("".join(f"{key}={value!s}\n" for key, value in tls.items()))
    apache = {
        "server": SERVERS["apache-5.5.0"],
        "env": {"JAVA_TOOL_OPTIONS": f"-Dtls.config.file={properties}"},
    }
    namesrvs = [cluster.namesrv(**tls) for _ in range(2)]
    old = cluster.broker(namesrvs[0], **apache, **acl2_settings())
    new = cluster.broker(namesrvs[1], **tls, **acl2_settings())
    env = {"CROCKET_ACCESS_KEY": ADMIN.name, "CROCKET_SECRET_KEY": ADMIN.secret}

    def mqadmin(*words):
        trust = ("--tlsTrust", str(authority.cert))
        done = run_daemon("mqadmin", cluster.home, *words, *trust, env=env)
        assert done.returncode == 0, done.stderr
        return done.stdout

    mqadmin("createUser", "-b", old.address, "-u", SHOP.name, "-p", SHOP.secret)
    grant = ("-r", "Topic:orders,Group:*", "-a", "Pub,Sub", "-d", "Allow", "-i", "127.0.0.1")
    mqadmin("createAcl", "-b", old.address, "-s", f"User:{SHOP.name}", *grant)
    for command in ("copyUser", "copyAcl"):
        assert SHOP.name in mqadmin(command, "-f", old.address, "-t", new.address)
    policies = [sorted(mqadmin("listAcl", "-b", b.address).splitlines()) for b in (old, new)]
    assert policies[0] == policies[1]
    options = {"accessKey": SHOP.name, "secretKey": SHOP.secret}
    options["tls.client.trustCertPath"] = str(authority.cert)
    for namesrv, broker in zip(namesrvs, (old, new), strict=True):
        for topic in ("orders", "payments"):
            mqadmin("updateTopic", "-b", broker.address, "-t", topic)
            broker.wait_routable(topic)
        lib = Library("c", driver, namesrv.address)
        exchange(lib, "orders", options)
        with pytest.raises(ClientError, match="CRK_ERR_DENIED"):
            lib.producer(options=options).send("payments", ["x"])
        lib.close()
