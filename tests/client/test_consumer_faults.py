"""A consumer against a mock broker that fails, lies or sends what cannot be read."""

import json
import struct

import pytest

from harness import Frame, Request, Result, wait_until
from harness.mock_server import MockServer, answer, route_body
from harness.records import MAGIC_V1, masked_crc, sized
from interop.actors import Library

pytestmark = pytest.mark.crocket_only  # Mocks are the same whatever the server.

QUERY, PULL = Request.QUERY_CONSUMER_OFFSET, Request.PULL_MESSAGE
COMMIT, END = Request.UPDATE_CONSUMER_OFFSET, Request.GET_MAX_OFFSET
NOT_FOUND, COMPRESSED = 22, 1
FROM_LAST = {"consumeFromWhere": "CONSUME_FROM_LAST_OFFSET"}


def record(offset, body, sys_flag=0):
    rest = struct.pack(">Iiiiqqi", MAGIC_V1, masked_crc(body), 0, 0, offset, 0, sys_flag)
    rest += bytes(44) + sized("i", body) + sized("b", b"T") + sized("h", b"")
    return struct.pack(">i", len(rest) + 4) + rest


def pulled(request, records, next_offset, code=0, suggest=0):
    fields = {"nextBeginOffset": next_offset, "minOffset": 0, "maxOffset": next_offset}
    return answer(request, code, b"".join(records), suggestWhichBrokerId=suggest, **fields)


def serve(mock, records, suggest=0):
    """Two records a pull, and then silence."""

    def pull(request):
        offset = int(request.fields["queueOffset"])
        batch = records[offset : offset + 2]
        return pulled(request, batch, offset + len(batch), suggest=suggest) if batch else b""

    mock.handlers[PULL] = pull


def offsets(mock, code=PULL, field="queueOffset"):
    return [int(request.fields[field]) for request in mock.seen(code)]


def route(mock, *slaves):
    body = json.loads(route_body(a=mock.address))
    body["brokerDatas"][0]["brokerAddrs"] |= {i + 1: s.address for i, s in enumerate(slaves)}
    mock.handlers[Request.GET_ROUTEINFO_BY_TOPIC] = lambda r: (
        answer(r, body=json.dumps(body).encode())
        if r.fields["topic"] == "T"
        else answer(r, Result.TOPIC_NOT_EXIST)
    )


@pytest.fixture
def mock():
    def members(request):
        ids = [server.seen(Request.HEART_BEAT)[-1].json()["clientID"]]
        return answer(request, body=json.dumps({"consumerIdList": ids}).encode())

    with MockServer() as server:
        route(server)
        serve(server, [])
        server.handlers[Request.GET_CONSUMER_LIST_BY_GROUP] = members
        server.handlers[QUERY] = lambda r: answer(r, offset="0")
        server.handlers[END] = lambda r: answer(r, offset="100")
        yield server


@pytest.fixture
def lib(mock, driver):
    return Library("c", driver, mock.address)


@pytest.mark.parametrize(
    "failure",
    [
        lambda r: answer(r, Result.SYSTEM_BUSY),
        lambda r: answer(r, offset="-1"),
        answer,
        lambda _: b"",
        lambda _: None,
    ],
    ids=["busy", "negative", "empty", "silent", "hangs-up"],
)
def test_a_failed_query_is_never_taken_for_no_offset(lib, mock, failure):
    mock.handlers[QUERY] = failure
    lib.push("T", options={"mqClientApiTimeout": 200, **FROM_LAST})
    wait_until(lambda: len(mock.seen(QUERY)) >= 2)
    assert not mock.seen(END) + mock.seen(PULL) + mock.seen(COMMIT)
    mock.handlers[QUERY] = lambda r: answer(r, offset="7")
    wait_until(lambda: 7 in offsets(mock))


def test_a_new_group_commits_its_start_at_once(lib, mock):
    mock.handlers[QUERY] = lambda r: answer(r, NOT_FOUND)
    lib.push("T", options={"persistConsumerOffsetInterval": 3_600_000, **FROM_LAST})
    wait_until(lambda: offsets(mock, COMMIT, "commitOffset") == offsets(mock) == [100])


@pytest.mark.parametrize(
    "bad",
    [record(1, b"not zlib", COMPRESSED), record(1, b"sum").replace(b"sum", b"mus"), b"\0\0\0\7"],
    ids=["codec", "checksum", "framing"],
)
def test_an_unreadable_message_holds_its_queue_and_is_logged(lib, mock, driver, bad):
    records = [record(0, b"before"), bad, record(2, b"after")]
    serve(mock, records)
    consumer = lib.push("T", options={"consumeThreadMax": 1, "persistConsumerOffsetInterval": 20})
    wait_until(lambda: offsets(mock).count(1) >= 2 and 1 in offsets(mock, COMMIT, "commitOffset"))
    assert "stuck at offset 1" in driver.log()
    assert max(offsets(mock) + offsets(mock, COMMIT, "commitOffset")) == 1
    records[1] = record(1, b"mended")
    consumer.wait_for(["after"])
    assert consumer.bodies() == ["before", "mended", "after"]


@pytest.mark.parametrize(
    ("limit", "size"), [({"pullThresholdForQueue": 4}, 1), ({"pullThresholdSizeForQueue": 1}, 3e5)]
)
def test_pulls_pause_while_too_much_is_unfinished(lib, mock, limit, size):
    bodies = [str(i) * int(size) for i in range(6)]
    serve(mock, [record(i, body.encode()) for i, body in enumerate(bodies)])
    options = {"consumeThreadMax": 1, "heartbeatBrokerInterval": 20, **limit}
    consumer = lib.push("T", hold=bodies[:1], options=options)
    wait_until(lambda: len(mock.seen(PULL)) >= 2)
    beats = len(mock.seen(Request.HEART_BEAT))
    wait_until(lambda: len(mock.seen(Request.HEART_BEAT)) > beats + 2)
    assert offsets(mock) == [0, 2]
    consumer.call("release")
    consumer.wait_for(bodies)


def test_it_follows_a_suggestion_but_lets_no_slave_move_it(lib, mock):
    with MockServer() as slave:
        route(mock, slave)
        serve(mock, [record(i, b"%d" % i) for i in range(4)], suggest=1)
        slave.handlers[PULL] = lambda r: pulled(r, [], 0, Result.PULL_OFFSET_MOVED, suggest=1)
        consumer = lib.push("T", options={"consumeThreadMax": 1})
        consumer.wait_for("0123")
        assert consumer.bodies() == list("0123")
        assert offsets(slave)[0] == 2
        consumer.stop()


def test_it_tells_its_offsets_and_takes_a_reset_as_a_list(lib, mock):
    def request(code, body=b""):
        count = len(mock.replies)
        mock.connections[0].sendall(Frame(code, {"topic": "T"}, body).encode())
        wait_until(lambda: len(mock.replies) > count)
        return mock.replies[-1]

    lib.push("T")
    assert request(Request.RESET_CONSUMER_CLIENT_OFFSET, b"{").code != 0
    row = {"topic": "T", "brokerName": "a", "queueId": 0, "offset": 9}
    request(Request.RESET_CONSUMER_CLIENT_OFFSET, json.dumps({"offsetTable": [row]}).encode())
    wait_until(lambda: offsets(mock) == [0, 9])
    assert offsets(mock, COMMIT, "commitOffset")[-1] == 9
    status = request(Request.GET_CONSUMER_STATUS_FROM_CLIENT)
    assert b'{{"brokerName":"a","queueId":0,"topic":"T"}:9}' in status.body


def shrink(mock, records, end):
    """Serves the records, and then says that the queue ends at `end`."""

    def pull(request):
        if int(request.fields["queueOffset"]) == 0:
            return pulled(request, records, len(records))
        serve(mock, records[:end])
        return pulled(request, [], end, Result.PULL_OFFSET_MOVED)

    mock.handlers[PULL] = pull


def test_a_queue_that_loses_its_tail_skips_nothing_that_is_left(lib, mock):
    shrink(mock, [record(i, b"%d" % i) for i in range(6)], 4)
    consumer = lib.push("T", hold=["0"], options={"consumeThreadMax": 1})
    wait_until(lambda: mock.seen(COMMIT))
    assert offsets(mock, COMMIT, "commitOffset")[0] == 0
    consumer.call("release")
    consumer.wait_for("0123")


def test_a_run_of_resets_ends_at_the_last(lib, mock):
    lib.push("T", options={"persistConsumerOffsetInterval": 500})
    wait_until(lambda: mock.seen(PULL))
    rows = [{"topic": "T", "brokerName": "a", "queueId": 0, "offset": i} for i in range(1, 1001)]
    body = json.dumps({"offsetTable": rows}).encode()
    mock.connections[0].sendall(Frame(Request.RESET_CONSUMER_CLIENT_OFFSET, {}, body).encode())
    wait_until(lambda: offsets(mock) == [0, 1000])
    assert len(mock.seen(COMMIT)) < 10
    wait_until(lambda: 1000 in offsets(mock, COMMIT, "commitOffset"))
    assert set(offsets(mock, PULL, "commitOffset")) == {0}
