"""The console's port follows the NameServer's TLS settings."""

import socket
from http.client import HTTPException

import pytest

from harness.console import Console
from harness.tls import Authority

pytestmark = [pytest.mark.crocket_only, pytest.mark.threaded]


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


def answers(console, tls):
    console.tls = tls
    try:
        return console.request("GET", "/").body.lower().startswith(b"<!doctype html>")
    except (OSError, HTTPException):
        return False


@pytest.mark.parametrize(
    ("mode", "plain", "secure"),
    [("disabled", True, False), ("permissive", True, True), ("enforcing", False, True)],
)
def test_the_mode_decides_between_http_and_https(cluster, authority, mode, plain, secure):
    console = Console(cluster, **authority.settings(mode))
    assert answers(console, None) == plain
    assert answers(console, authority.context()) == secure


def test_a_client_certificate_can_be_demanded(cluster, authority):
    console = Console(cluster, **authority.settings(client_auth="require"))
    assert not answers(console, authority.context())
    assert answers(console, authority.context(authority.identity))


def test_large_requests_and_their_refusals_cross_tls(cluster, authority):
    console = Console(cluster, **authority.settings())
    console.tls = authority.context()
    assert "topic" in console.post("message/send", body="x" * 900_000).error(400)
    claim = {"Content-Length": str(2 << 20), "Content-Type": "application/json"}
    assert console.request("POST", "/api/message/send", None, claim).status == 413


def test_a_stop_does_not_wait_for_a_handshake(cluster, authority):
    console = Console(cluster, **authority.settings())
    with socket.create_connection(("127.0.0.1", console.port), timeout=60) as stalled:
        stalled.sendall(b"\x16\x03\x01")
        assert answers(console, authority.context())
        console.namesrv.stop()
    assert "handshake" not in console.namesrv.log()
