"""Filter scripts in the broker: managing them, and pulls and pops that call them."""

import json
import os
import signal
import zlib

import pytest

from harness.codes import Request, Result
from harness.pops import pop, pop_reply

pytestmark = pytest.mark.crocket_only

UPDATE, LIST, DELETE, TEST = range(9000, 9004)
EVEN = "return function(m) return tonumber(m.body) % 2 == 0 end"
THIRD = "return function(m) return tonumber(m.body) % 3 == 0 end"
ALL = "return function(m) return true end"


@pytest.fixture
def timeout_ms():
    return 300


@pytest.fixture
def filtersrv(cluster, timeout_ms):
    return cluster.filtersrv(scriptTimeoutMillis=timeout_ms)


@pytest.fixture
def broker(cluster, filtersrv):
    return cluster.broker(enablePropertyFilter=True, filterServerSocket=filtersrv.socket_path)


@pytest.fixture
def client(broker):
    with broker.connect() as client:
        client.create_topic("orders")
        yield client


def upload(client, name, source):
    return client.call(UPDATE, {"name": name}, source.encode())


def listed(client, **fields):
    return client.call(LIST, fields).ok().json()["scripts"]


def sql(expression):
    return {"subscription": expression, "expressionType": "SQL92"}


def fill(client, numbers, queue=0, **properties):
    frames = [client.send_frame("orders", b"%d" % n, queue, properties) for n in numbers]
    for reply in client.pipeline(frames):
        reply.ok()


def pulled(client, expression, **options):
    return [int(r.body) for r in client.pull_all("orders", **sql(expression), **options)]


def check_config(client, expression):
    data = {"topic": "orders", "subString": expression, "expressionType": "SQL92"}
    body = {"clientId": "c", "group": "g", "subscriptionData": data}
    return client.call(Request.CHECK_CLIENT_CONFIG, body=body)


@pytest.mark.threaded
def test_pulls_get_what_the_expression_and_its_scripts_accept(client):
    upload(client, "even", EVEN).ok()
    upload(client, "third", THIRD).ok()
    fill(client, range(600), region="eu")
    fill(client, range(600, 620), region="us")
    assert pulled(client, "region = 'eu' AND SCRIPT('even')") == list(range(0, 600, 2))
    assert pulled(client, "SCRIPT('even') AND NOT SCRIPT('third')") == [
        n for n in range(620) if n % 2 == 0 and n % 3 != 0
    ]
    upload(client, "even", THIRD).ok()
    assert pulled(client, "SCRIPT('even')") == list(range(0, 620, 3))


def test_a_parked_pull_wakes_only_for_a_match(client):
    upload(client, "even", EVEN).ok()
    waiting = client.begin_pull("orders", suspend_ms=30_000, **sql("SCRIPT('even')"))
    for number in (1, 3, 4):
        fill(client, [number])
    assert [r.body for r in client.reply(waiting).ok().records()] == [b"4"]


@pytest.mark.threaded
def test_pops_and_their_retries_pass_through_a_script(client):
    source = 'return function(m) return m.topic == "orders" and tonumber(m.body) % 2 == 0 end'
    upload(client, "even", source).ok()
    for queue in range(4):
        fill(client, range(queue * 4, queue * 4 + 4), queue)
    options = {"exp": "SCRIPT('even')", "expType": "SQL92", "poll_ms": 10_000, "invisible_ms": 300}
    retried = set()
    while len(retried) < 8:
        messages = pop(client, "orders", **options)
        assert messages
        retried |= {int(m.body) for m in messages if m.kind != 0}
        assert all(int(m.body) % 2 == 0 for m in messages)
    assert retried == set(range(0, 16, 2))


def test_a_script_sees_a_compressed_body_as_it_was_sent(client):
    upload(client, "even", EVEN).ok()
    for body in (b"1", b"2"):
        client.send("orders", zlib.compress(body), sysFlag=1).ok()
    assert [r.queue_offset for r in client.pull_all("orders", **sql("SCRIPT('even')"))] == [1]


@pytest.mark.parametrize(
    ("misdeed", "cause", "timeout_ms"),
    [
        ("error('no such customer')", "no such customer", 300),
        # Workers give way on a busy machine, and are killed if spending this takes them 4 s.
        ("while true do end", "scriptTimeoutMillis", 40),
        ("local s = 'x' while true do s = s .. s end", "scriptMaxMemory", 300),
    ],
)
def test_nothing_is_skipped_where_a_script_fails(client, misdeed, cause):
    upload(client, "even", EVEN).ok()
    upload(
        client, "bad", f"return function(m) if m.body == '2' then {misdeed} end return 1 end"
    ).ok()
    fill(client, range(5))
    first = client.pull("orders", **sql("SCRIPT('bad')")).ok()
    assert [r.body for r in first.records()] == [b"0", b"1"]
    assert first.fields["nextBeginOffset"] == "2"
    failed = client.pull("orders", offset=2, **sql("SCRIPT('bad')"))
    assert failed.code == Result.SYSTEM_ERROR
    assert "SCRIPT('bad'): at offset 2 of queue 0 of orders" in failed.remark
    assert cause in failed.remark

    options = {"exp": "SCRIPT('bad')", "expType": "SQL92", "group": "poppers"}
    assert [m.body for m in pop(client, "orders", **options)] == [b"0", b"1"]
    assert cause in pop_reply(client, "orders", **options).remark
    assert client.query_offset("poppers", "orders") == 2
    assert pulled(client, "SCRIPT('even')") == [0, 2, 4]

    upload(client, "bad", ALL).ok()
    assert pulled(client, "SCRIPT('bad')", offset=2) == [2, 3, 4]
    assert [m.body for m in pop(client, "orders", **options)] == [b"2", b"3", b"4"]


@pytest.mark.threaded
def test_a_stuck_worker_fails_only_the_pulls_of_its_script(client, filtersrv):
    upload(client, "stuck", ALL).ok()
    upload(client, "even", EVEN).ok()
    fill(client, [0])
    others = set(filtersrv.workers())
    assert pulled(client, "SCRIPT('stuck')") == [0]
    (worker,) = set(filtersrv.workers()) - others
    os.kill(worker, signal.SIGSTOP)
    fill(client, range(1, 5))
    stuck = [client.begin_pull("orders", offset=1, **sql("SCRIPT('stuck')")) for _ in range(50)]
    assert pulled(client, "SCRIPT('even')") == [0, 2, 4]
    assert len(client.pull_all("orders")) == 5
    assert {client.reply(opaque).code for opaque in stuck} == {Result.SYSTEM_ERROR}
    upload(client, "stuck", ALL).ok()
    assert pulled(client, "SCRIPT('stuck')") == [0, 1, 2, 3, 4]


@pytest.mark.threaded
def test_a_hung_mqfiltersrv_holds_up_neither_other_pulls_nor_a_stop(broker, client, filtersrv):
    upload(client, "even", EVEN).ok()
    fill(client, range(5))
    os.kill(filtersrv.pid, signal.SIGSTOP)
    try:
        waiting = [client.begin_pull("orders", **sql("SCRIPT('even')")) for _ in range(50)]
        assert len(client.pull_all("orders")) == 5
        broker.stop()
    finally:
        os.kill(filtersrv.pid, signal.SIGCONT)
    for reply in map(client.reply, waiting):
        assert reply.code == Result.SYSTEM_ERROR
        assert "the broker is stopping" in reply.remark


def test_pulls_fail_while_mqfiltersrv_is_down_and_then_go_on(client, filtersrv):
    upload(client, "even", EVEN).ok()
    fill(client, range(4))
    filtersrv.kill()
    failed = client.pull("orders", **sql("SCRIPT('even')"))
    assert failed.code == Result.SYSTEM_ERROR
    assert "mqfiltersrv" in failed.remark
    assert "mqfiltersrv" in upload(client, "other", ALL).remark
    assert pulled(client, "1 = 1 OR SCRIPT('even')") == [0, 1, 2, 3]
    filtersrv.start()
    assert pulled(client, "SCRIPT('even')") == [0, 2]


def test_a_missing_script_or_setting_is_named(broker, client):
    upload(client, "even", EVEN).ok()
    fill(client, [0])
    check_config(client, "SCRIPT('even')").ok()
    assert "no filter script 'odd'" in check_config(client, "SCRIPT('odd')").remark
    assert pulled(client, "SCRIPT('even')") == [0]
    client.call(DELETE, {"name": "even"}).ok()
    assert client.call(DELETE, {"name": "even"}).code == Result.QUERY_NOT_FOUND
    assert "no filter script 'even'" in client.pull("orders", **sql("SCRIPT('even')")).remark

    client = broker.restart(filterServerSocket="").connect()
    assert "filterServerSocket" in upload(client, "even", EVEN).remark
    assert "filterServerSocket" in check_config(client, "SCRIPT('even')").remark
    assert "filterServerSocket" in client.pull("orders", **sql("SCRIPT('even')")).remark


def test_a_bad_upload_changes_nothing(client):
    upload(client, "even", EVEN).ok()
    for name, source, cause in [
        ("even", b"return function(", "does not load"),
        ("even", b"return 1", "function"),
        ("even", b"while true do end", "does not load"),
        ("even", b"-- \xff", "UTF-8"),
        ("even", b"", "0 bytes"),
        ("even", b" " * 65537, "65536"),
        ("two words", ALL.encode(), "name"),
    ]:
        refused = client.call(UPDATE, {"name": name}, source)
        assert refused.code == Result.INVALID_PARAMETER
        assert cause in refused.remark
    assert [script["name"] for script in listed(client)] == ["even"]
    assert listed(client, name="even")[0]["source"] == EVEN


def test_a_full_broker_takes_updates_but_no_new_script(client):
    for number in range(256):
        upload(client, f"s{number}", ALL).ok()
    assert "at most 256" in upload(client, "another", ALL).remark
    upload(client, "s0", EVEN).ok()


def test_scripts_survive_a_kill_and_follow_their_export(broker, client):
    source = EVEN + ' -- "größer"\n'
    upload(client, "even", source).ok()
    before = listed(client, name="even")
    broker.kill()
    assert listed(broker.start().connect(), name="even") == before
    broker.stop()
    path = broker.store / "config" / "filterScripts.json"
    table = json.loads(path.read_text())["filterScriptTable"]
    assert table["even"]["source"] == source
    path.write_text(json.dumps({"filterScriptTable": {"renamed": table["even"]}}))
    assert listed(broker.start().connect()) == [
        {key: before[0][key] for key in ("size", "hash", "updateTimestamp")} | {"name": "renamed"}
    ]


def test_a_script_can_be_tried_on_stored_messages(client):
    upload(client, "even", EVEN).ok()
    client.fill("orders", [b"1", b"2", b"three", b"4"], properties={"TAGS": "paid"})
    where = {"topic": "orders", "queueId": 0, "offset": 0}
    stored = client.call(TEST, where | {"name": "even"}).ok().json()
    assert [result.get("matched") for result in stored["results"]] == [False, True, None]
    assert "arithmetic" in stored["results"][2]["error"]
    assert (stored["nextOffset"], stored["maxOffset"]) == (3, 4)
    draft = client.call(TEST, where | {"offset": 3}, ALL.encode()).ok().json()
    assert [(r["queueOffset"], r["tags"], r["matched"]) for r in draft["results"]] == [
        (3, "paid", True)
    ]
    assert client.call(TEST, where | {"offset": 9}, ALL.encode()).ok().json()["results"] == []
    assert "does not load" in client.call(TEST, where, b"return (").remark
    assert client.call(TEST, where | {"topic": "none"}, ALL.encode()).code == Result.TOPIC_NOT_EXIST
