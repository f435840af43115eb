"""TLS on the daemons' ports, and on brokers' calls to NameServers."""

import random
import resource
import shutil
import socket
import ssl
import subprocess
from pathlib import Path

import pytest

from harness.access import acl2_settings
from harness.cluster import Cluster
from harness.codes import Request, Result
from harness.tls import Authority
from harness.waiting import wait_until


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("stranger"), "stranger")


@pytest.fixture(scope="module")
def secured(tmp_path_factory, server, authority):
    """A broker and its NameServer, which both demand TLS and a client certificate."""
    options = authority.settings(client_auth="require")
    options["tls"] = authority.context(authority.identity)
    with Cluster(tmp_path_factory.mktemp("secured"), server) as cluster:
        yield cluster.broker(cluster.namesrv(**options), **options)


def is_served(namesrv, context):
    try:
        with namesrv.connect(tls=context) as client:
            client.call(Request.GET_BROKER_CLUSTER_INFO).ok()
    except (ssl.SSLError, ConnectionError):
        return False
    return True


def wait_logged(daemon, text):
    wait_until(lambda: text in daemon.log(), what=f"{text!r} in the log")


def credulous():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def refusal(cluster, **options):
    namesrv = cluster.namesrv(start=False, **options).spawn()
    assert namesrv.wait_exit() == 1
    return namesrv.log()


def test_default_port_serves_plain_and_self_signed_tls(namesrv):
    assert is_served(namesrv, None)
    assert is_served(namesrv, credulous())
    threads = [path.read_text() for path in Path(f"/proc/{namesrv.pid}/task").glob("*/comm")]
    assert "tls-reload\n" not in threads


def test_disabled_port_refuses_tls(cluster):
    namesrv = cluster.namesrv(**{"tls.server.mode": "disabled"})
    assert is_served(namesrv, None)
    assert not is_served(namesrv, credulous())
    wait_logged(namesrv, "tls.server.mode is disabled")


def test_enforcing_ports_refuse_plain_text(secured):
    assert not is_served(secured.namesrvs[0], None)
    for address in (secured.address, secured.vip_address):
        client = secured.connect(address, tls=None)
        client.begin(Request.GET_BROKER_CONFIG)
        assert client.wait_closed()
        assert not client.replies
    wait_logged(secured, "it does not use TLS, but tls.server.mode is enforcing")


def test_client_certificate_is_required_and_verified(secured, authority, stranger):
    namesrv = secured.namesrvs[0]
    for identity, cause in [
        (None, "the client has no certificate"),
        (stranger.identity, "the client's certificate is not trusted"),
        (authority.issue("lapsed", days=-1), "the client's certificate has expired"),
    ]:
        assert not is_served(namesrv, authority.context(identity))
        wait_logged(namesrv, cause)
    assert is_served(namesrv, authority.context(authority.identity))


def test_optional_certificate_is_verified_if_shown(cluster, authority, stranger):
    namesrv = cluster.namesrv(**authority.settings(client_auth="optional"))
    assert is_served(namesrv, authority.context())
    assert not is_served(namesrv, authority.context(stranger.identity))


@pytest.mark.parametrize("version", ["TLSv1_2", "TLSv1_3"])
def test_large_and_pipelined_messages_arrive_whole(secured, authority, version):
    context = authority.context(authority.identity)
    context.minimum_version = context.maximum_version = ssl.TLSVersion[version]
    client = secured.connect(tls=context)
    secured.create_topic(version)
    dice = random.Random(1)
    sizes = [3 << 20, *(dice.choice([1, 900, 16384, 70000]) for _ in range(100))]
    bodies = [dice.randbytes(size) for size in sizes]
    for reply in client.pipeline([client.send_frame(version, body) for body in bodies]):
        reply.ok()
    assert [record.body for record in client.pull_all(version)] == bodies


def test_slow_reader_gets_every_reply_and_delays_nobody(secured):
    secured.create_topic("slow")
    body = random.Random(2).randbytes(1 << 20)
    other, slow = secured.connect(), secured.connect()
    other.fill("slow", [body])
    opaques = [slow.begin_pull("slow") for _ in range(24)]  # More than sockets and backlog hold.
    assert other.pull("slow").ok().records()[0].body == body
    for opaque in opaques:
        assert slow.reply(opaque).ok().records()[0].body == body


def test_reader_that_vanishes_harms_nobody(secured):
    secured.create_topic("vanish")
    other = secured.connect()
    other.fill("vanish", [bytes(1 << 20)])
    with secured.connect() as gone:
        for _ in range(16):
            gone.begin_pull("vanish")
    assert other.pull("vanish", offset=1).code == Result.PULL_NOT_FOUND


@pytest.mark.parametrize(("mode", "sent"), [("enforcing", b""), ("permissive", b"\x16\x03\x01")])
def test_stalled_handshake_is_ended(cluster, mode, sent):
    namesrv = cluster.namesrv(maxUnfinishedFrameMillis=100, **{"tls.server.mode": mode})
    with socket.create_connection(("127.0.0.1", namesrv.port), timeout=15) as stalled:
        stalled.sendall(sent)
        assert stalled.recv(100) == b""
    wait_logged(namesrv, "the TLS handshake took too long")


def test_old_protocols_and_renegotiation_are_refused(namesrv):
    command = ["openssl", "s_client", "-connect", namesrv.address]
    old = [*command, "-tls1_1", "-cipher", "DEFAULT@SECLEVEL=0"]
    result = subprocess.run(old, input=b"", capture_output=True, timeout=15, check=False)
    assert b"alert protocol version" in result.stderr
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen([*command, "-tls1_2"], **pipes) as client:
        client.stdin.write(b"R\n")
        client.stdin.flush()
        client.wait(15)
        assert b"no renegotiation" in client.stderr.read()


def test_ciphers_and_protocols_can_be_narrowed(cluster):
    suite = {"tls.ciphers": "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"}
    client = cluster.namesrv(**suite).connect(tls=credulous())
    assert client.socket.cipher()[:2] == ("ECDHE-ECDSA-AES128-GCM-SHA256", "TLSv1.2")
    namesrv = cluster.namesrv(**{"tls.protocols": "TLSv1.3"})
    dated = credulous()
    dated.maximum_version = ssl.TLSVersion.TLSv1_2
    assert not is_served(namesrv, dated)
    assert is_served(namesrv, credulous())


def test_files_are_reloaded_and_a_broken_pair_is_not(cluster, authority, stranger, tmp_path):
    own = Authority(tmp_path / "own")
    namesrv = cluster.namesrv(**own.settings(client_auth="require"))
    before, after = own.context(own.identity), authority.context(stranger.identity)
    lasting = namesrv.connect(tls=before)
    shutil.copy(authority.identity.cert, own.identity.cert)
    wait_logged(namesrv, "keeping the TLS server's old certificates")
    assert is_served(namesrv, before)
    shutil.copy(authority.identity.key, own.identity.key)
    shutil.copy(stranger.cert, own.cert)
    wait_until(lambda: is_served(namesrv, after), what="the new certificate and authority")
    assert not is_served(namesrv, before)
    lasting.call(Request.GET_BROKER_CLUSTER_INFO).ok()


def test_renewal_during_a_shortage_of_descriptors_is_not_missed(cluster, authority, tmp_path):
    own = Authority(tmp_path / "own")
    namesrv = cluster.namesrv(**own.settings() | {"tls.enable": False})
    files = resource.prlimit(namesrv.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(namesrv.pid, resource.RLIMIT_NOFILE, (0, files[1]))
    shutil.copy(authority.identity.cert, own.identity.cert)
    shutil.copy(authority.identity.key, own.identity.key)
    wait_logged(namesrv, "keeping the TLS server's old certificates")
    resource.prlimit(namesrv.pid, resource.RLIMIT_NOFILE, files)
    wait_until(lambda: is_served(namesrv, authority.context()), what="the new certificate")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("untrusted", "the server's certificate is not trusted"),
        ("misnamed", "the server's certificate is not for the name or address dialled"),
        ("expired", "the server's certificate has expired"),
        ("disabled", "it may have TLS disabled"),
        ("plain", "it may demand TLS"),
        ("anonymous", "the server demands a client certificate"),
    ],
)
def test_broker_says_why_it_cannot_register(cluster, authority, stranger, fault, cause):
    identity = {
        "untrusted": lambda: stranger.identity,
        "misnamed": lambda: authority.issue("misnamed", "DNS:elsewhere.invalid"),
        "expired": lambda: authority.issue("expired", days=-1),
    }.get(fault, lambda: None)()
    mode = "disabled" if fault == "disabled" else "enforcing"
    namesrv = cluster.namesrv(**authority.settings(mode, identity, "require"))
    own = {"tls.enable": fault != "plain", "tls.client.trustCertPath": authority.cert}
    wait_logged(cluster.broker(namesrv, **own), cause)


def test_registration_is_signed(cluster, authority):
    options = {"tls": authority.context(), **authority.settings(), **acl2_settings()}
    namesrv = cluster.namesrv(**options)
    unsigned = cluster.broker(namesrv, brokerName="unsigned", **authority.settings())
    wait_logged(unsigned, "refused the registration")
    cluster.broker(namesrv, **options).wait_registered()
    assert not namesrv.members("unsigned")


def test_verification_can_be_turned_off(cluster):
    namesrv = cluster.namesrv(tls=credulous(), **{"tls.server.mode": "enforcing"})
    broker = cluster.broker(namesrv, useTLS=True, **{"tls.client.authServer": False})
    broker.wait_registered()
    assert "any server's certificate is accepted" in broker.log()


def test_java_flags_and_their_file_are_honoured(cluster, authority, tmp_path):
    locked = authority.issue("locked", password="open-sesame")
    path = tmp_path / "tls.properties"
    path.write_text(
        f"tls.server.certPath={locked.cert}\ntls.server.keyPath={locked.key}\n"
        "tls.server.keyPassword=open-sesame\ntls.server.mode=permissive\n"
    )
    flags = {
        "JAVA_OPT": "-Xmx1g  -Dtls.server.mode=enforcing",
        "JAVA_OPT_EXT": f"-Dtls.config.file={path}",
    }
    namesrv = cluster.namesrv(env=flags, tls=authority.context())
    assert not is_served(namesrv, None)
    shown = namesrv.connect().call(Request.GET_NAMESRV_CONFIG).ok().body.decode()
    assert "tls.server.mode=enforcing" in shown
    assert "open-sesame" not in shown + namesrv.log()
    change = namesrv.connect().call(Request.UPDATE_NAMESRV_CONFIG, body=b"tls.server.mode=disabled")
    assert change.code != Result.SUCCESS


def test_bad_settings_stop_the_start_with_their_cause(cluster, authority, stranger, tmp_path):
    locked = authority.issue("sealed", password="open-sesame")
    sealed = {"tls.server.certPath": locked.cert, "tls.server.keyPath": locked.key}
    for change, cause in [
        (sealed, "is missing"),
        (sealed | {"tls.server.keyPassword": "guess"}, "is wrong"),
        ({"tls.server.keyPath": stranger.identity.key}, "does not belong to the certificate"),
        ({"tls.server.keyPath": None}, "must be given together"),
        ({"tls.server.keyPath": None, "tls.server.certPath": None}, "needs a certPath"),
        ({"tls.server.certPath": tmp_path}, "is not a file"),
        ({"tls.server.certPath": locked.key}, "holds no usable certificate"),
        ({"tls.client.trustCertPath": tmp_path / "absent"}, "No such file"),
        ({"tls.server.trustCertPath": None}, "without a trustCertPath"),
        ({"tls.protocols": "TLSv1.1"}, "neither TLSv1.2 nor TLSv1.3"),
        ({"tls.ciphers": "TLS_AES_128_GCM_SHA256,TYPO"}, '"TYPO" is unknown'),
        ({"tls.config.file": tmp_path / "absent"}, "tls.config.file"),
    ]:
        assert cause in refusal(cluster, **authority.settings(client_auth="require") | change)
    assert "JAVA_OPT: tls.server.mode" in refusal(cluster, env={"JAVA_OPT": "-Dtls.server.mode=on"})
