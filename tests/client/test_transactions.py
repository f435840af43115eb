"""libcrocket's transactional producer."""

import struct

import pytest

from harness import Frame, Request, wait_until
from harness.mock_server import MockServer, stored
from harness.records import MAGIC_V1, masked_crc, sized
from harness.transactions import PRODUCERS, QUICK, Half
from harness.wire import ONEWAY
from interop.actors import Library
from interop.driver import ClientError

# Apache checks a decided transaction again unless it has recorded the verdict by then.
CHECKS_SOON = QUICK | {"transactionCheckMax": 1000, "transactionOpBatchInterval": 100}


def message(body, local, check, **fields):
    properties = {"local": local, "check": check, **fields.pop("properties", {})}
    return {"topic": "T", "body": body, "properties": properties, **fields}


def delivered(client, count, topic="T"):
    wait_until(lambda: client.max_offset(topic) >= count, 60, "the commits")
    return client.pull_all(topic)


def check_of(body, properties):
    rest = struct.pack(">Ii", MAGIC_V1, masked_crc(body)) + bytes(72)
    rest += sized("i", body) + sized("b", b"T") + sized("h", properties.encode())
    fields = {"tranStateTableOffset": "0", "commitLogOffset": "0"}
    record = struct.pack(">i", len(rest) + 4) + rest
    return Frame(Request.CHECK_TRANSACTION_STATE, fields, record, flag=ONEWAY).encode()


def test_a_verdict_reaches_the_broker_even_just_before_the_close(lib, broker, client):
    broker.create_topic("T", 1)
    producer = lib.start("transaction")
    verdicts = ["rollback", "unknown", "commit"]
    receipts = producer.call("send", messages=[message(word, word, "unknown") for word in verdicts])
    producer.stop()
    [record] = delivered(client, 1)
    assert (record.body, record.properties["UNIQ_KEY"]) == (b"commit", receipts[2]["id"])
    assert record.properties["PGROUP"] == producer.group


@pytest.mark.threaded
@pytest.mark.broker_settings(**CHECKS_SOON)
def test_a_check_has_the_message_as_it_was_sent(lib, broker, client):
    broker.create_topic("space%T", 1)
    producer = lib.start("transaction", options={"namespace": "space"})
    large = "compressed " * 1000
    messages = [message("no", "unknown", "rollback"), message(large, "unknown", "commit", tag="a")]
    _, receipt = producer.call("send", messages=messages)
    check = next(event for event in producer.wait_for(["no", large]) if event["body"] == large)
    assert (check["topic"], check["tag"], check["id"]) == ("T", "a", receipt["id"])
    ids = {record.properties["UNIQ_KEY"] for record in delivered(client, 1, "space%T")}
    assert ids == {receipt["id"]}


@pytest.mark.broker_settings(**CHECKS_SOON)
def test_a_producer_that_has_sent_nothing_answers_for_one_that_died(lib, broker, client):
    broker.create_topic("T", 1)
    Half(client, b"orphan", more={"check": "commit"})
    lib.start("transaction", group=PRODUCERS)
    assert delivered(client, 1)[0].body == b"orphan"


@pytest.mark.threaded
@pytest.mark.broker_settings(**CHECKS_SOON)
def test_a_transaction_that_is_still_running_is_not_checked(lib, broker, client):
    broker.create_topic("T", 1)
    producer = lib.start("transaction")
    slow = message("slow", "commit", "rollback", properties={"local_ms": "600"})
    producer.call("send", messages=[message("witness", "unknown", "unknown"), slow])
    assert delivered(client, 1)[0].body == b"slow"
    producer.wait_for(["witness"])  # The broker does make checks.


@pytest.mark.crocket_only  # No real server takes part.
def test_a_check_that_overtakes_the_reply_to_the_half_is_passed_over(driver):
    def check_first(request):
        own = request.fields["i"]
        other = own.replace("UNIQ_KEY\x01", "UNIQ_KEY\x01other")
        return check_of(b"slow", own) + check_of(b"witness", other) + stored(request)

    with MockServer() as mock:
        mock.handlers[Request.SEND_MESSAGE_V2] = check_first
        producer = Library("c", driver, mock.address).start("transaction")
        producer.call("send", messages=[message("slow", "commit", "rollback")])
        producer.wait_for(["witness"])
        assert [event["body"] for event in producer.events] == ["witness"]


@pytest.mark.crocket_only
@pytest.mark.broker_settings(**CHECKS_SOON)
def test_checks_are_answered_after_the_broker_restarts(lib, broker):
    broker.create_topic("T", 1)
    producer = lib.start("transaction")
    producer.call("send", messages=[message("first", "commit", "commit")])
    delivered(broker.connect(), 1)
    client = broker.restart().connect()
    Half(client, b"second", more={"check": "commit", "PGROUP": producer.group})
    assert [record.body for record in delivered(client, 2)] == [b"first", b"second"]


@pytest.mark.crocket_only  # By default, Apache 5 answers SEND_OK without a slave.
@pytest.mark.broker_settings(brokerRole="SYNC_MASTER")
def test_nothing_is_executed_for_a_message_that_is_not_replicated(lib, broker, client):
    broker.create_topic("T", 1)
    with pytest.raises(ClientError, match=r"BUSY: .* could not replicate .* rolled back"):
        lib.start("transaction").call("send", messages=[message("lone", "commit", "commit")])
    assert client.max_offset("T") == 0


def test_a_transaction_needs_a_checker_and_takes_no_delay(lib):
    with pytest.raises(ClientError, match=r"INVALID: .*crk_options_set_checker"):
        lib.start("transaction", no_checker=True).call("send", messages=[message("x", "a", "b")])
    producer = lib.start("transaction")
    for delay in ({"delay_level": 1}, {"delivery_time": 2**41}):
        with pytest.raises(ClientError, match=r"INVALID: .*cannot be delayed"):
            producer.call("send", messages=[message("x", "commit", "commit", **delay)])
