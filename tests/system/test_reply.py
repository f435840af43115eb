"""The broker hands a consumer's reply to the producer that asked."""

import pytest

from harness import Request, Result, wait_until
from harness.records import decode_properties
from harness.wire import RESPONSE, Frame

TOPIC = "DefaultCluster_REPLY_TOPIC"
PROPERTIES = {"MSG_TYPE": "reply", "CORRELATION_ID": "42", "REPLY_TO_CLIENT": "asker"}


@pytest.fixture
def asker(broker):
    connection = broker.connect()
    connection.heartbeat("asker", producers=["askers"]).ok()
    return connection


def begin_reply(client, body=b"pong", properties=PROPERTIES, lettered=True):
    form = Request.SEND_MESSAGE_V2 if lettered else Request.SEND_MESSAGE
    code = Request.SEND_REPLY_MESSAGE_V2 if lettered else Request.SEND_REPLY_MESSAGE
    return client.begin(code, client.send_frame(TOPIC, body, 0, properties, form).fields, body)


def take_push(asker, result=Result.SUCCESS):
    push = asker.next_request(Request.PUSH_REPLY_MESSAGE_TO_CLIENT)
    asker.write(Frame(code=result, opaque=push.opaque, flag=RESPONSE).encode())
    return push


@pytest.mark.crocket_only  # Apache answers with the id of the stored copy.
@pytest.mark.parametrize("lettered", [False, True])
def test_reply_reaches_the_asker_and_is_stored(client, asker, lettered):
    opaque = begin_reply(client, lettered=lettered)
    push = take_push(asker)
    assert (push.body, push.fields["topic"]) == (b"pong", TOPIC)
    assert push.fields["bornHost"] == "{}:{}".format(*client.socket.getsockname())
    properties = decode_properties(push.fields["properties"])
    assert properties.items() >= PROPERTIES.items()
    assert properties["PUSH_REPLY_TIME"].isdigit()
    fields = client.reply(opaque).ok().fields
    assert (fields["msgId"], fields["queueId"], fields["queueOffset"]) == ("0", "0", "0")
    assert [record.body for record in wait_until(lambda: client.pull_all(TOPIC))] == [b"pong"]


@pytest.mark.broker_settings(storeReplyMessageEnable=False)
def test_reply_need_not_be_stored(client, asker):
    opaque = begin_reply(client)
    take_push(asker)
    client.reply(opaque).ok()
    assert client.send(TOPIC).ok().fields["queueOffset"] == "0"


@pytest.mark.crocket_only
def test_empty_reply_is_handed_over(client, asker):
    opaque = begin_reply(client, b"")
    assert take_push(asker).body == b""
    client.reply(opaque).ok()


@pytest.mark.crocket_only
def test_responder_is_told_why_its_reply_did_not_arrive(client, asker):
    def failure(opaque):
        reply = client.reply(opaque)
        assert reply.code == Result.SYSTEM_ERROR
        return reply.remark

    assert "REPLY_TO_CLIENT" in failure(begin_reply(client, properties={}))
    assert "not connected" in failure(begin_reply(client, properties={"REPLY_TO_CLIENT": "gone"}))
    opaque = begin_reply(client)
    take_push(asker, Result.SYSTEM_ERROR)
    assert "refused" in failure(opaque)
    opaque = begin_reply(client)
    asker.next_request(Request.PUSH_REPLY_MESSAGE_TO_CLIENT)
    asker.close()
    assert '"asker"' in failure(opaque)


@pytest.mark.crocket_only
def test_broker_stops_cleanly_with_a_reply_under_way(broker, client, asker):
    begin_reply(client)
    asker.next_request(Request.PUSH_REPLY_MESSAGE_TO_CLIENT)
    broker.restart()
    assert [record.body for record in broker.connect().pull_all(TOPIC)] == [b"pong"]
