"""mqfiltersrv on its own socket, with the test in the broker's place."""

import os
import resource
import signal
import stat
import zlib
from pathlib import Path

import pytest

from harness.filtersrv import (
    ANSWERED,
    CHECK,
    EXHAUSTED,
    FAILED,
    INVALID,
    RUN,
    UNAVAILABLE,
    message,
    script_request,
)
from harness.waiting import wait_until

pytestmark = pytest.mark.crocket_only
COMPRESSED = 1
MIB = 1 << 20


def script(body):
    return f"return function(m) {body} end"


IS_YES = script("return m.body == 'yes'")
YES, NO = message(b"yes"), message(b"no")


@pytest.fixture
def filtersrv(cluster):
    return cluster.filtersrv()


@pytest.fixture
def link(filtersrv):
    return filtersrv.connect()


def judge(link, source, *messages, name="test"):
    """Asks again after a partial answer, as a broker does. Gives outcome, verdicts and cause."""
    verdicts = []
    while True:
        reply = link.call(*script_request(source, *messages[len(verdicts) :], name=name))
        verdicts += reply.body
        if reply.code != ANSWERED or len(verdicts) == len(messages):
            return reply.code, verdicts, reply.remark


def frozen_worker(filtersrv, link, source=IS_YES):
    """Stops the source's worker, so that its requests stay unanswered."""
    assert judge(link, source, YES) == (ANSWERED, [1], "")
    [worker] = filtersrv.workers()
    os.kill(worker, signal.SIGSTOP)
    wait_until(lambda: "State:\tT" in Path(f"/proc/{worker}/status").read_text())
    return worker


def test_a_script_sees_each_part_of_a_message(link):
    source = script("""
        assert(m.topic == 'orders' and m.tags == 'paid' and m.body == 'a\\0b')
        assert(table.concat(m.keys, ',') == 'k1,k2' and m.properties['__CRC32#'] == nil)
        return tonumber(m.properties.amount) > 100""")
    usual = {"TAGS": "paid", "KEYS": "k1  k2", "__CRC32#": "1"}
    messages = [
        message(b"a\0b", usual | {"amount": "100"}),
        message(b"a\0b", usual | {"amount": "101"}),
        message(zlib.compress(b"a\0b"), usual | {"amount": "500"}, sys_flag=COMPRESSED),
    ]
    assert judge(link, source, *messages) == (ANSWERED, [0, 1, 1], "")
    bare = script("return m.tags == nil and #m.keys == 0 and not next(m.properties) and m.body")
    assert judge(link, bare, message()) == (ANSWERED, [1], "")
    assert judge(link, script(""), message()) == (ANSWERED, [0], "")


def test_a_check_says_what_is_wrong_with_a_source(cluster):
    filtersrv = cluster.filtersrv(scriptTimeoutMillis=40)
    link = filtersrv.connect()
    assert judge(link, "\ufeff" + IS_YES) == (ANSWERED, [], "")
    for source, outcome, cause in [
        ("\nreturn function(m", INVALID, "test:2: ')' expected"),
        ("", INVALID, "return function(message)"),
        ("return 1", INVALID, "this returns number"),
        ("error('early')", INVALID, "test:1: early"),
        ("\x1bLuaT", INVALID, "binary chunk"),
        ("return " + "(" * 5000, INVALID, "overflow"),
        ("while true do end", EXHAUSTED, "scriptTimeoutMillis"),
    ]:
        reply = link.call(*script_request(source))
        assert (reply.code, cause in reply.remark) == (outcome, True), reply
    wait_until(lambda: not filtersrv.workers(), what="the workers of checks to go")


def test_scripts_get_only_the_harmless_library(link):
    source = script("""
        for name in ([[io os package debug require load loadfile dofile print warn collectgarbage
                coroutine getmetatable setmetatable rawset xpcall _G]]):gmatch('%S+') do
            assert(_ENV[name] == nil, name)
        end
        assert(not (math.random or math.randomseed or string.dump or ('').dump))
        return ('a'):upper() == 'A' and math.max(1, 2) == 2 and utf8.len('é') == 1""")
    assert judge(link, source, YES) == (ANSWERED, [1], "")


def test_nothing_carries_from_one_message_to_the_next(link):
    source = "local calls = 0 " + script("""
        local fresh = calls == 0 and not seen and not m.properties.seen and math.pi > 3
        calls, seen, m.properties.seen = 1, true, true
        assert(not pcall(function() math.pi = 0 end))
        assert(not pcall(table.move, {1}, 1, 1, 1, string))
        math, _ENV = nil, nil
        return fresh""")
    assert judge(link, source, YES, YES, YES) == (ANSWERED, [1, 1, 1], "")


@pytest.mark.threaded
def test_a_failure_keeps_earlier_verdicts_and_the_script_works_again(cluster):
    link = cluster.filtersrv(scriptTimeoutMillis=40, scriptMaxMemory=MIB).connect()
    for fault, outcome, cause in [
        ("return m.properties.amount > 1", FAILED, "test:1: attempt to compare"),
        ("return m.tag", FAILED, "no 'tag'"),
        ("error({})", FAILED, "a table value"),
        ("error('a\\n\\255' .. ('é'):rep(999), 0)", FAILED, "a \ufffdéé"),
        ("while true do end", EXHAUSTED, "40 ms"),
        ("while true do pcall(function() while true do end end) end", EXHAUSTED, "40 ms"),
        ("return pcall(function() while true do end end)", EXHAUSTED, "40 ms"),
        ("return ('a'):rep(999):find(('a*'):rep(30) .. 'b')", EXHAUSTED, "40 ms"),
        ("local s = 'x' while true do s = s .. s end", EXHAUSTED, "scriptMaxMemory"),
        ("return ('x'):rep(1 << 30)", EXHAUSTED, "scriptMaxMemory"),
        ("local function f() return f() + 1 end f()", EXHAUSTED, "scriptMaxMemory"),
    ]:
        source = script(f"if m.body == 'bad' then {fault} end return m.body == 'yes'")
        code, verdicts, remark = judge(link, source, YES, NO, message(b"bad"), YES)
        assert (code, verdicts, cause in remark) == (outcome, [1, 0], True), (fault, remark)
        assert judge(link, source, YES) == (ANSWERED, [1], "")


def test_each_message_has_the_whole_memory_budget(cluster):
    link = cluster.filtersrv(scriptMaxMemory=MIB).connect()
    source = script("kept = ('0123456789'):rep(45000) return true")
    assert judge(link, source, *[YES] * 20) == (ANSWERED, [1] * 20, "")


def test_an_unreadable_body_fails_only_a_script_that_reads_it(cluster):
    link = cluster.filtersrv(scriptMaxMemory=MIB).connect()
    for unreadable, cause in [
        (message(zlib.compress(bytes(2 * MIB)), sys_flag=COMPRESSED), "scriptMaxMemory"),
        (message(b"not zlib", sys_flag=COMPRESSED), "damaged"),
        (message()[:-4] + b"\xff" * 4, "more than a script can read"),
    ]:
        code, verdicts, remark = judge(link, IS_YES, unreadable)
        assert (code, verdicts, cause in remark) == (FAILED, [], True), remark
        assert judge(link, script("return m.topic"), unreadable) == (ANSWERED, [1], "")


def test_a_large_body_and_a_full_batch_are_judged(link):
    source = script(f"return #m.body == {4 * MIB}")
    assert judge(link, source, message(bytes(4 * MIB))) == (ANSWERED, [1], "")
    assert judge(link, IS_YES, *[YES, NO] * 512) == (ANSWERED, [1, 0] * 512, "")


def test_a_slow_batch_is_answered_in_part(link):
    reply = link.call(*script_request(script("for i = 1, 500000 do end"), *[YES] * 1024)).ok()
    assert 0 < len(reply.body) < 1024


@pytest.mark.threaded
def test_a_stuck_script_holds_up_no_other_and_its_death_is_reported(filtersrv, link):
    worker = frozen_worker(filtersrv, link)
    queued = [link.begin(*script_request(IS_YES, YES)) for _ in range(256)]
    refused = link.call(*script_request(IS_YES, YES))
    assert (refused.code, "queue is full" in refused.remark) == (UNAVAILABLE, True)
    assert judge(link, IS_YES, YES, name="other") == (ANSWERED, [1], "")
    assert judge(link, script("return false"), YES) == (ANSWERED, [0], "")  # Its next version.
    assert not link.replies

    os.kill(worker, signal.SIGKILL)
    first, *rest = map(link.reply, queued)
    assert (first.code, first.body, "signal 9" in first.remark) == (EXHAUSTED, b"", True)
    assert [reply.ok().body for reply in rest] == [b"\1"] * 255


def test_a_queue_is_bounded_in_bytes_and_has_room_again_afterwards(filtersrv, link):
    source, large = script("return true"), message(bytes(7 * MIB))
    worker = frozen_worker(filtersrv, link, source)
    queued = [link.begin(*script_request(source, large)) for _ in range(4)]
    code, _, remark = judge(link, source, large)
    assert (code, "32 MiB" in remark) == (UNAVAILABLE, True)
    os.kill(worker, signal.SIGCONT)
    assert [link.reply(request).ok().body for request in queued] == [b"\1"] * 4
    assert judge(link, source, large) == (ANSWERED, [1], "")


@pytest.mark.full
def test_a_request_that_waited_too_long_is_refused(cluster):
    link = cluster.filtersrv(scriptTimeoutMillis=1000).connect()
    source = script("while m.body == 'no' do end return true")
    queued = [link.begin(*script_request(source, each)) for each in [NO] * 6 + [YES]]
    first, *_, last = map(link.reply, queued)
    assert first.code == EXHAUSTED
    assert (last.code, "waited over 4000 ms" in last.remark) == (UNAVAILABLE, True)
    assert judge(link, source, YES) == (ANSWERED, [1], "")


@pytest.mark.full
def test_a_worker_that_never_answers_is_killed(filtersrv, link):
    worker = frozen_worker(filtersrv, link)
    assert judge(link, IS_YES, YES) == (
        EXHAUSTED,
        [],
        "its worker gave no answer in 4000 ms, and was killed",
    )
    assert worker not in filtersrv.workers()


def test_an_idle_worker_makes_room_and_a_busy_one_does_not(cluster):
    filtersrv = cluster.filtersrv(scriptMaxWorkers=1)
    link = filtersrv.connect()
    worker = frozen_worker(filtersrv, link)
    waiting = link.begin(*script_request(IS_YES, YES))
    code, _, remark = judge(link, IS_YES, YES, name="other")
    assert (code, "scriptMaxWorkers" in remark) == (UNAVAILABLE, True)
    os.kill(worker, signal.SIGCONT)
    link.reply(waiting).ok()
    assert judge(link, IS_YES, YES, name="other") == (ANSWERED, [1], "")
    wait_until(lambda: worker not in filtersrv.workers())


def test_a_worker_yields_the_cpu_and_holds_nothing_of_the_daemons(filtersrv, link):
    judge(link, IS_YES, YES)
    [worker] = filtersrv.workers()
    niceness = os.getpriority(os.PRIO_PROCESS, filtersrv.pid)
    assert os.getpriority(os.PRIO_PROCESS, worker) == min(niceness + 10, 19)
    process = Path(f"/proc/{worker}")
    assert {fd.name for fd in (process / "fd").iterdir()} == {"0", "1", "2", "3"}
    assert (process / "oom_score_adj").read_text() == "1000\n"
    if "san.so" not in (process / "maps").read_text():
        assert "Seccomp:\t2" in (process / "status").read_text()
        assert resource.prlimit(worker, resource.RLIMIT_AS) == (384 * MIB, 384 * MIB)
        for limit in (resource.RLIMIT_CORE, resource.RLIMIT_NOFILE, resource.RLIMIT_NPROC):
            assert resource.prlimit(worker, limit) == (0, 0)


def test_a_bad_request_is_refused_with_the_cause(link):
    _, fields, body = script_request(IS_YES, YES)
    for request, cause in [
        ((RUN, {}, body), "name"),
        ((RUN, fields, body[:9]), "source runs past"),
        ((RUN, fields, body[:-1]), "message 0 runs past"),
        ((CHECK, fields, body), "a check has none"),
        (script_request(" " * 65537), "65536"),
        (script_request(IS_YES, *[YES] * 1025), "1024"),
    ]:
        reply = link.call(*request)
        assert (reply.code, cause in reply.remark) == (UNAVAILABLE, True), reply
    assert "not supported" in link.call(10).remark


@pytest.mark.threaded
def test_stopping_answers_what_waits_and_leaves_nothing(filtersrv, link):
    worker = frozen_worker(filtersrv, link)
    waiting = link.begin(*script_request(IS_YES, YES))
    link.call(10)  # By its reply, the request before it has been read.
    filtersrv.process.terminate()
    assert link.reply(waiting).code == UNAVAILABLE
    assert filtersrv.wait_exit() == 0
    assert not filtersrv.socket_path.exists()
    assert not Path(f"/proc/{worker}").exists()


def test_only_an_abandoned_socket_is_replaced(cluster, filtersrv):
    assert stat.S_IMODE(filtersrv.socket_path.stat().st_mode) == 0o600
    plain = filtersrv.socket_path.with_name("plain")
    plain.write_text("kept")
    for path, cause in [
        (filtersrv.socket_path, "another process listens"),
        (plain, "is no socket"),
        (plain.with_name("x" * 108), "at most 107 bytes"),
    ]:
        second = cluster.filtersrv(start=False, filterServerSocket=path).spawn()
        assert (second.wait_exit(), cause in second.log()) == (1, True), second.log()
    assert plain.read_text() == "kept"

    filtersrv.kill()
    filtersrv.restart(filterServerSocketAccess="group")
    assert stat.S_IMODE(filtersrv.socket_path.stat().st_mode) == 0o660
    assert judge(filtersrv.connect(), IS_YES, YES) == (ANSWERED, [1], "")
