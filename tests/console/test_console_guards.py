"""Who may use the console, over plain HTTP."""

import re
import socket
from pathlib import Path

import pytest

from harness.console import Console

pytestmark = [pytest.mark.crocket_only, pytest.mark.xdist_group("console-guards")]

SOURCE = Path(__file__).parents[2] / "src" / "console"
ROUTES = re.findall(r'\{"([\w/-]+)", ROUTE_(\w+),', (SOURCE / "api" / "routes.c").read_text())
READS = [path for path, kind in ROUTES if kind == "READ"]
CHANGES = [path for path, kind in ROUTES if kind == "CHANGE"]
JSON = {"Content-Type": "application/json"}
PASSWORD = "correct horse ☃"


def test_the_console_is_off_by_default(namesrv):
    assert namesrv.connect().route("absent") is None
    threads = Path(f"/proc/{namesrv.pid}/task").glob("*/comm")
    assert "console-sampler" not in {path.read_text().strip() for path in threads}


def test_every_asset_is_served_as_written_and_under_the_policy(console):
    files = [path for path in (SOURCE / "assets").rglob("*") if path.is_file()]
    assert len(files) > 10
    for path in files:
        answer = console.request("GET", f"/{path.relative_to(SOURCE / 'assets')}")
        assert (answer.status, answer.body) == (200, path.read_bytes())
        assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
        assert "frame-ancestors 'none'" in answer.headers["Content-Security-Policy"]
        assert answer.headers["X-Content-Type-Options"] == "nosniff"
    assert console.request("GET", "/../console.c").status == 404


def test_only_known_host_names_are_answered(console):
    def statuses(host):
        return {
            console.request("GET", p, None, {"Host": host}).status for p in ("/", "/api/groups")
        }

    for host in ("localhost", "LOCALHOST:1", "127.0.0.1:80", "[::1]", "[::1]:9", "other.example:8"):
        assert statuses(host) == {200}, host
    for host in ("evil.example", "localhost.evil.example", "127.0.0.1.evil.example:80", "", "a:b"):
        assert statuses(host) == {403}, host
    assert statuses("x.mq.example") == statuses("192.0.2.1") == {403}
    assert b"consoleAllowedHosts" in console.request("GET", "/", None, {"Host": "a.example"}).body


def test_requests_from_other_sites_are_refused(console):
    for headers in (
        {"Origin": "http://evil.example"},
        {"Origin": "null"},
        {"Origin": f"{console.url}0"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert "other sites" in console.request("GET", "/api/topics", None, headers).error(403)
        assert "other sites" in console.request("POST", "/api/logout", b"{}", JSON | headers).error(
            403
        )
    own = {"Origin": console.url, "Sec-Fetch-Site": "same-origin"}
    assert console.request("POST", "/api/logout", b"{}", JSON | own).status == 200


def test_a_change_needs_a_post_of_a_json_object(console):
    assert "topic/create" in CHANGES
    for route in CHANGES:
        path = f"/api/{route}"
        assert console.get(route).status == 405
        assert console.request("POST", path, b"{}", {"Content-Type": "text/plain"}).status == 403
        for body in (b"", b"[]", b'{"topic":', b"[" * 1000):
            assert "JSON object" in console.request("POST", path, body, JSON).error(400)
        assert console.post(route).status == 400


def test_a_password_guards_all_but_the_health_routes(cluster):
    console = Console(cluster, consolePassword=PASSWORD)
    assert console.request("GET", "/healthz").status == 200
    assert console.request("GET", "/readyz", None, {"Host": "probe.example"}).status == 200
    assert console.request("GET", "/", None, {"Host": "192.0.2.1"}).status == 200
    assert {console.get(route).status for route in READS} == {401}
    assert {console.post(route).status for route in CHANGES} == {401}
    assert console.post("login", password=PASSWORD[:-1]).error(401) == "wrong password"

    cookie, *attributes = console.post("login", password=PASSWORD).headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Strict"} <= set(attributes)
    console.headers["Cookie"] = cookie[:-1] + "x"
    assert console.get("overview").status == 401
    console.headers["Cookie"] = cookie
    assert console.get("overview").status == 200
    console.post("logout").json()
    assert console.get("overview").status == 401
    assert "horse" not in console.namesrv.log()


def test_guessing_is_slowed_down_and_leaves_sessions_alone(cluster):
    console = Console(cluster, consolePassword=PASSWORD)
    cookie = console.post("login", password=PASSWORD).headers["Set-Cookie"].split(";")[0]
    statuses = [console.post("login", password=f"guess {i}").status for i in range(20)]
    assert statuses[:5] == [401] * 5
    assert statuses.count(429) > 10
    assert console.request("GET", "/api/overview", None, {"Cookie": cookie}).status == 200


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"consoleBindAddress": "0.0.0.0"}, "consolePassword"),
        ({"consoleAllowedHosts": "http://mq.example/"}, "consoleAllowedHosts"),
    ],
)
def test_a_bad_setting_stops_the_start(cluster, settings, cause):
    namesrv = Console(cluster, start=False, **settings).namesrv
    assert namesrv.spawn().wait_exit() == 1
    assert cause in namesrv.log()


def test_a_taken_port_stops_the_start(cluster):
    console = Console(cluster, start=False)
    with socket.create_server(("127.0.0.1", console.port)):
        assert console.namesrv.spawn().wait_exit() == 1
    assert "cannot start the console" in console.namesrv.log()
    assert "boot success" not in console.namesrv.stdout()
