"""The producer, against brokers that are busy, slow, silent or gone."""

import threading
import time
from itertools import count, pairwise

import pytest

from harness import wait_until
from harness.codes import Request, Result
from harness.mock_server import MockServer, answer, route_body, stored
from interop.actors import Library, numbered
from interop.driver import ClientError

pytestmark = pytest.mark.crocket_only  # No real server takes part.
SEND = Request.SEND_MESSAGE_V2


@pytest.fixture
def a():
    with MockServer() as server:
        yield server


@pytest.fixture
def b():
    with MockServer() as server:
        yield server


@pytest.fixture
def start(a, b, driver):
    """Starts a producer for which every topic has one queue on each of `a` and `b`."""
    with MockServer() as namesrv:
        route = route_body(a=a.address, b=b.address)
        namesrv.handlers[Request.GET_ROUTEINFO_BY_TOPIC] = lambda r: answer(r, body=route)
        library = Library("c", driver, namesrv.address)
        yield lambda **options: library.producer(options=options)


ON_A = {"order_key": "b"}  # Its hash is even.


def refusing(code):
    return lambda request: answer(request, code, remark="not now")


def unreplicated(request):
    return answer(request, Result.SLAVE_NOT_AVAILABLE, msgId="0", queueId="0", queueOffset="7")


def silent(_):
    return b""


def post(producer, bodies, mode="async", **fields):
    messages = [{"topic": "T", "body": body, **fields} for body in bodies]
    producer.call("post", mode=mode, messages=messages)


def statuses(producer):
    return [event["status"] for event in producer.events]


@pytest.mark.parametrize("fault", [refusing(Result.SERVICE_NOT_AVAILABLE), lambda _: None, silent])
def test_a_retry_goes_to_another_broker_with_the_same_id(start, a, b, fault):
    a.handlers[SEND] = fault
    options = {"sendMsgMaxTimeoutPerRequest": 200} if fault is silent else {}
    receipts = start(retryTimesWhenSendFailed=1, **options).send("T", ["x", "y"], "async")
    assert {receipt["broker"] for receipt in receipts} == {"b"}
    assert a.seen(SEND)[0].fields["i"] in {request.fields["i"] for request in b.seen(SEND)}


@pytest.mark.parametrize("choice", [ON_A, {"queue": 0}])
def test_a_send_by_key_or_callback_never_moves(start, a, b, choice):
    a.handlers[SEND] = refusing(Result.SERVICE_NOT_AVAILABLE)
    with pytest.raises(ClientError, match=r"CRK_ERR_BUSY: .*attempt 3: broker a: .*not now"):
        start().send("T", ["x"], **choice)
    assert (len(a.seen(SEND)), len(b.seen(SEND))) == (3, 0)


def test_a_refusal_is_not_retried(start, a, b):
    a.handlers[SEND] = b.handlers[SEND] = refusing(Result.MESSAGE_ILLEGAL)
    with pytest.raises(ClientError, match=r"CRK_ERR_REFUSED: .*MESSAGE_ILLEGAL: not now"):
        start().send("T", ["x"])
    assert len(a.seen(SEND) + b.seen(SEND)) == 1


def test_flow_control_gets_growing_pauses(start, a, b):
    times = []

    def busy_thrice(request):
        times.append(time.monotonic())
        return stored(request) if len(times) > 3 else answer(request, Result.SYSTEM_BUSY)

    a.handlers[SEND] = b.handlers[SEND] = busy_thrice
    start(retryTimesWhenSendFailed=3).send("T", ["x"])
    for (before, after), least in zip(pairwise(times), [0.07, 0.14, 0.28], strict=True):
        assert after - before >= least


def test_a_later_message_never_overtakes_one_that_is_retried(start, a):
    turns = count()
    a.handlers[SEND] = lambda r: answer(r, Result.SYSTEM_BUSY) if next(turns) == 1 else stored(r)
    producer = start()
    post(producer, "123", **ON_A)
    producer.send("T", ["4"], **ON_A)
    assert b"".join(request.body for request in a.seen(SEND)) == b"12234"


def test_sends_behind_a_silent_broker_time_out_together(start, a):
    a.handlers[SEND] = silent
    producer = start(sendMsgTimeout=300)
    post(producer, numbered("m", 1000), **ON_A)
    producer.call("flush")  # One after the other they would take five minutes.
    assert statuses(producer) == ["CRK_ERR_TIMEOUT"] * 1000


def test_an_unreplicated_message_is_stored_again_only_on_request(start, a, b):
    a.handlers[SEND] = unreplicated
    receipts = start().send("T", ["x", "y"])
    assert {receipt["durability"] for receipt in receipts} == {"SEND_OK", "SLAVE_NOT_AVAILABLE"}
    careful = start(retryAnotherBrokerWhenNotStoreOK=True)
    assert {receipt["durability"] for receipt in careful.send("T", ["x", "y"])} == {"SEND_OK"}

    b.handlers[SEND] = refusing(Result.MESSAGE_ILLEGAL)
    post(careful, "xy")
    careful.call("flush")
    [kept] = [event for event in careful.events if event["status"] == "CRK_OK"]
    assert (kept["broker"], kept["offset"]) == ("a", 7)


@pytest.mark.parametrize(("avoids", "attempts"), [(False, 5), (True, 1)])
def test_a_broker_that_failed_is_avoided_on_request(start, a, avoids, attempts):
    a.handlers[SEND] = refusing(Result.SYSTEM_ERROR)
    start(sendLatencyFaultEnable=avoids).send("T", ["x"] * 10)
    assert len(a.seen(SEND)) == attempts


def test_a_failure_refreshes_the_route(driver, a, b):
    def moved(request):
        route = route_body(a=b.address)
        a.handlers[Request.GET_ROUTEINFO_BY_TOPIC] = lambda r: answer(r, body=route)
        return answer(request, Result.SERVICE_NOT_AVAILABLE)

    a.handlers[SEND] = moved
    producer = Library("c", driver, a.address).producer(options={"retryTimesWhenSendFailed": 9})
    producer.send("T", ["x"], order_key="k")
    assert len(b.seen(SEND)) == 1


@pytest.mark.parametrize(
    "limit", [{"backPressureForAsyncSendNum": 2}, {"backPressureForAsyncSendSize": 5000}]
)
def test_a_full_buffer_refuses_until_there_is_room(start, limit):
    producer = start(sendMsgTimeout=500, **limit)
    producer.call("hold", held=True)
    post(producer, ["its callback is stuck"])
    wait_until(lambda: producer.events)
    post(producer, ["x" * 1500] * 2)
    with pytest.raises(ClientError, match=r"CRK_ERR_BUFFER_FULL: .*with 2 messages"):
        post(producer, ["x" * 1500])
    producer.call("hold", held=False)
    post(producer, ["x" * 1500] * 10)
    producer.call("flush")
    assert statuses(producer) == ["CRK_OK"] * 13


def test_one_way_sends_count_until_they_are_written(start, a):
    reading = threading.Event()
    a.handlers[SEND] = lambda _: b"" if reading.wait() else None
    producer = start(compressMsgBodyOverHowmuch=1 << 30)
    try:
        producer.send("T", ["x" * 4_000_000] * 4, "oneway", **ON_A)
        with pytest.raises(ClientError, match="CRK_ERR_TIMEOUT"):
            producer.call("flush", timeout_ms=100)
    finally:
        reading.set()
    producer.stop()
    assert len(a.seen(SEND)) == 4


@pytest.mark.threaded
def test_closing_fails_whatever_is_left(start, a, b):
    a.handlers[SEND] = silent
    b.handlers[SEND] = refusing(Result.SYSTEM_BUSY)
    producer = start(retryTimesWhenSendFailed=1000)
    post(producer, ["blocked"], "sync", **ON_A)
    wait_until(lambda: a.seen(SEND))
    post(producer, ["unanswered", "in line"], **ON_A)
    post(producer, ["backing off"], order_key="a")
    wait_until(lambda: b.seen(SEND))
    with pytest.raises(ClientError, match="CRK_ERR_TIMEOUT"):
        producer.call("stop", timeout_ms=20)
    assert statuses(producer) == ["CRK_ERR_CLOSED"] * 4


def test_a_silent_name_server_holds_up_neither_a_send_nor_the_close(driver, a):
    a.handlers[Request.GET_ROUTEINFO_BY_TOPIC] = silent
    library = Library("c", driver, a.address)
    hasty = library.producer(options={"sendMsgTimeout": 50, "mqClientApiTimeout": 600_000})
    with pytest.raises(ClientError, match=r"CRK_ERR_TIMEOUT: .*waited for a NameServer"):
        hasty.send("T", ["x"])
    patient = library.producer(options={"mqClientApiTimeout": 600_000})
    post(patient, ["x"])
    with pytest.raises(ClientError, match="CRK_ERR_TIMEOUT"):
        patient.call("stop", timeout_ms=0)
    assert statuses(patient) == ["CRK_ERR_CLOSED"]
