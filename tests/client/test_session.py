"""What every handle stands on: routes, heartbeats and the log, against mock servers."""

import random
import re
import resource
import signal
import struct
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import Frame, Request, Result, wait_until
from harness.mock_server import MockServer, answer, route_body, stored
from harness.wire import frame_bytes
from interop.actors import Library
from interop.driver import ClientError

pytestmark = pytest.mark.crocket_only  # Mocks are the same whatever the server.

ROUTE = Request.GET_ROUTEINFO_BY_TOPIC
SEND = Request.SEND_MESSAGE_V2
BEAT = Request.HEART_BEAT
FRAME_SIZE_MAX = 16 << 20
ONCE = {"retryTimesWhenSendFailed": 0}


@pytest.fixture
def mocks():
    """`mocks()` starts a server."""
    with ExitStack() as cleanup:
        yield lambda: cleanup.enter_context(MockServer())


@pytest.fixture
def mock(mocks):
    return mocks()


@pytest.fixture
def lib(mock, driver):
    return Library("c", driver, mock.address)


def silent(_):
    return b""


def route_to(broker):
    return lambda request: answer(request, body=route_body(a=broker.address))


def test_a_producer_introduces_itself_before_it_sends_and_takes_leave(lib, mock, driver):
    producer = lib.producer(group="shop", options={"namespace": "ns"})
    assert not mock.connections
    producer.send("T", ["one", "two"])
    producer.stop()
    codes = [request.code for request in mock.requests]
    assert codes == [ROUTE, BEAT, SEND, SEND, Request.UNREGISTER_CLIENT]
    assert mock.requests[0].fields == {"topic": "ns%T"}
    beat = mock.requests[1].json()
    assert beat["producerDataSet"] == [{"groupName": "ns%shop"}]
    assert re.fullmatch(rf"[\d.:a-f]+@{driver.pid}#\d+", beat["clientID"])
    assert mock.requests[-1].fields == {"clientID": beat["clientID"], "producerGroup": "ns%shop"}
    assert driver.log() == ""


def test_each_handle_has_an_id_of_its_own_unless_it_is_named(lib, mock):
    for options in ({}, {}, {"instanceName": "till-7"}):
        lib.producer(options=options).send("T", ["m"])
    ids = [beat.json()["clientID"] for beat in mock.seen(BEAT)]
    assert len(set(ids)) == 3
    assert ids[2].endswith("@till-7")


def test_heartbeats_repeat_and_follow_the_route(lib, mock, mocks):
    first, second = mocks(), mocks()
    mock.handlers[ROUTE] = route_to(first)
    producer = lib.producer(options={"heartbeatBrokerInterval": 20, "pollNameServerInterval": 20})
    producer.send("T", ["m"])
    wait_until(lambda: len(first.seen(BEAT)) >= 3)
    mock.handlers[ROUTE] = route_to(second)
    wait_until(lambda: second.seen(BEAT) and first.seen(Request.UNREGISTER_CLIENT))
    producer.send("T", ["m"])
    assert (len(first.seen(SEND)), len(second.seen(SEND))) == (1, 1)


def test_a_lost_connection_is_followed_by_a_heartbeat_on_a_new_one(lib, mock):
    lib.producer().send("T", ["m"])
    mock.hang_up()
    wait_until(lambda: len(mock.seen(BEAT)) == 2)
    assert len(mock.connections) == 2


def test_a_connection_that_stays_silent_is_replaced(lib, mock, mocks):
    broker = mocks()
    mock.handlers[ROUTE] = route_to(broker)
    broker.handlers[BEAT] = silent
    options = {"heartbeatBrokerInterval": 20, "mqClientApiTimeout": 500}
    lib.producer(options=options).send("T", ["m"], mode="oneway")
    wait_until(lambda: len(broker.connections) >= 2)
    assert len(broker.seen(BEAT)) >= 3


FAILING_NAME_SERVERS = {
    "silent": silent,
    "hangs up": lambda _: None,
    "not ready": lambda request: answer(request, Result.SYSTEM_ERROR),
    "just restarted": lambda request: answer(request, Result.TOPIC_NOT_EXIST),
    "no route in the body": lambda request: answer(request, body=b"<html>"),
    "no remoting": lambda _: b"HTTP/1.1 400 Bad Request\r\n\r\n",
}


@pytest.mark.parametrize("fault", ["down", *FAILING_NAME_SERVERS])
def test_a_failing_name_server_is_passed_over_and_not_asked_again(lib, mock, mocks, fault):
    failing = mocks()
    if fault == "down":
        failing.stop()
    else:
        failing.handlers[ROUTE] = FAILING_NAME_SERVERS[fault]
    producer = lib.producer(namesrv=f"{failing.address};{mock.address}", options=ONCE)
    producer.send("T", ["m"])
    producer.send("U", ["m"])
    assert [request.fields["topic"] for request in mock.seen(ROUTE)] == ["T", "U"]
    assert len(failing.requests) == (fault != "down")


def test_a_route_outlasts_its_name_servers(lib, mock, mocks, driver):
    broker = mocks()
    mock.handlers[ROUTE] = route_to(broker)
    producer = lib.producer(options={"pollNameServerInterval": 10})
    producer.send("T", ["m"])
    mock.stop()
    wait_until(lambda: "libcrocket WARN no NameServer gave the route of topic T" in driver.log())
    producer.send("T", ["m"])
    with pytest.raises(ClientError, match=f"CRK_ERR_NETWORK: .*{mock.address}"):
        producer.send("U", ["m"])
    assert driver.log().count("topic T") == 1


def test_an_unknown_topic_goes_to_brokers_that_would_create_it(lib, mock):
    known = set()

    def route(request):
        if request.fields["topic"] not in known:
            return answer(request, Result.TOPIC_NOT_EXIST)
        return answer(request, body=route_body(8, a=mock.address))

    mock.handlers[ROUTE] = route
    producer = lib.producer()
    with pytest.raises(ClientError, match=r"CRK_ERR_NO_ROUTE: .*topic T .*autoCreateTopicEnable"):
        producer.send("T", ["m"])
    known.add("TBW102")
    producer.send("T", ["m"] * 8)
    assert {send.fields["e"] for send in mock.seen(SEND)} == {"0", "1", "2", "3"}


BAD_REPLIES = {
    "a negative length": (lambda _: b"\xff" * 64, "NETWORK"),
    "a huge length": (lambda _: struct.pack(">II", FRAME_SIZE_MAX + 1, 2), "NETWORK"),
    "a header past the end": (lambda _: struct.pack(">II", 8, 4000) + b"{}{}", "NETWORK"),
    "deep nesting": (lambda _: frame_bytes(b'{"a":' + b"[" * 100_000), "NETWORK"),
    "half a frame": (lambda request: stored(request)[:20], "TIMEOUT"),
    "another's opaque": (lambda _: stored(Frame(SEND, opaque=-7)), "TIMEOUT"),
    "nothing in it": (answer, "PROTOCOL"),
    "a negative result": (lambda request: answer(request, -10), "PROTOCOL"),
    "the largest body": (lambda r: answer(r, body=b"\0" * (FRAME_SIZE_MAX - 200)), "PROTOCOL"),
    "a huge remark": (lambda request: answer(request, 9999, remark="%s%n" * 500_000), "REFUSED"),
}


@pytest.mark.parametrize("code", [ROUTE, SEND], ids=["route", "send"])
@pytest.mark.parametrize("fault", BAD_REPLIES)
def test_a_bad_reply_fails_one_call_and_harms_nothing(lib, mock, driver, code, fault):
    driver.call("log.capture")
    handler, status = BAD_REPLIES[fault]
    good, mock.handlers[code] = mock.handlers[code], handler
    timeout = 200 if status == "TIMEOUT" else 15000
    producer = lib.producer(
        options=ONCE | {"sendMsgTimeout": timeout, "mqClientApiTimeout": timeout}
    )
    with pytest.raises(ClientError, match=f"CRK_ERR_{status}: "):
        producer.send("T", ["m"])
    mock.handlers[code] = good
    mock.hang_up()
    wait_until(lambda: succeeds(producer))
    assert driver.log() == ""


def succeeds(producer, topic="T"):
    try:
        return producer.send(topic, ["m"])
    except ClientError:
        return None


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (route_body(2**31 - 1, a="127.0.0.1:x"), "queues"),
        (route_body(**{"b" * 256: "127.0.0.1:x"}), "name"),
        (route_body(**{f"b{n}": "127.0.0.1:x" for n in range(4097)}), "4096 brokers"),
    ],
    ids=["queues", "name", "brokers"],
)
def test_a_route_beyond_the_limits_is_refused(lib, mock, body, cause):
    mock.handlers[ROUTE] = lambda request: answer(request, body=body)
    with pytest.raises(ClientError, match=f"CRK_ERR_PROTOCOL: .*{cause}"):
        lib.producer().send("T", ["m"])


@pytest.mark.threaded
def test_a_reply_cut_off_or_damaged_anywhere_is_survived(lib, mock, mocks, driver):
    driver.call("log.capture")
    broker = mocks()
    mock.handlers[ROUTE] = route_to(broker)
    chance = random.Random(1)

    def damaged(request):
        data = bytearray(stored(request))
        if chance.random() < 0.3:
            del data[chance.randrange(len(data)) :]
        else:
            data[chance.randrange(len(data))] = chance.choice(data)
        broker.connections[-1].sendall(data)

    broker.handlers[SEND] = damaged
    producer = lib.producer(options=ONCE)
    outcomes = [bool(succeeds(producer)) for _ in range(100)]
    assert set(outcomes) == {True, False}
    broker.handlers[SEND] = stored
    wait_until(lambda: succeeds(producer))
    assert driver.log() == ""


def test_writing_to_a_broker_that_has_gone_raises_no_signal(lib, mock, driver):
    ignored = re.search(r"SigIgn:\s+(\w+)", Path(f"/proc/{driver.pid}/status").read_text())
    assert not int(ignored[1], 16) >> (signal.SIGPIPE - 1) & 1
    mock.handlers[BEAT] = lambda _: None
    producer = lib.producer(options=ONCE | {"compressMsgBodyOverHowmuch": 2**30})
    with pytest.raises(ClientError, match="CRK_ERR_NETWORK"):
        producer.send("T", ["x" * 4_000_000])


def test_a_request_that_the_handle_does_not_know_is_answered_so(lib, mock):
    lib.producer().send("T", ["m"])
    mock.connections[0].sendall(Frame(31000, opaque=5).encode())
    [reply] = wait_until(lambda: mock.replies)
    assert (reply.code, reply.opaque) == (Result.REQUEST_CODE_NOT_SUPPORTED, 5)


@pytest.mark.full
def test_a_broker_that_asks_and_never_reads_is_cut_off(lib, mock):
    def pester(_):
        requests = Frame(31000).encode() * 10_000
        for _ in range(1000):
            mock.connections[0].sendall(requests)

    mock.handlers[SEND] = pester
    producer = lib.producer(
        options=ONCE | {"sendMsgTimeout": 100_000, "mqClientApiTimeout": 100_000}
    )
    with pytest.raises(ClientError, match=r"CRK_ERR_NETWORK: .*reads nothing"):
        producer.send("T", ["m"])


def test_the_log_goes_to_the_callback_with_a_servers_text_on_one_line(lib, mock, driver):
    driver.call("log.capture", least=2)
    mock.handlers[BEAT] = lambda request: answer(request, Result.NO_PERMISSION, remark="a\nb")
    lib.producer().send("T", ["m"])
    [event] = wait_until(lambda: driver.events["log"])
    assert event["level"] == 2
    assert event["line"].endswith(f"{mock.address} failed: NO_PERMISSION: a\\x0ab")
    assert driver.log() == ""


def test_running_out_of_descriptors_is_an_error_that_passes(lib, driver):
    producer = lib.producer()
    limits = resource.prlimit(driver.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(driver.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    with pytest.raises(ClientError, match=r"(?i)too many open files"):
        lib.producer()
    with pytest.raises(ClientError, match=r"(?i)CRK_ERR_NETWORK: .*too many open files"):
        producer.send("T", ["m"])
    resource.prlimit(driver.pid, resource.RLIMIT_NOFILE, limits)
    producer.send("T", ["m"])
