"""What a send stores and answers, and what it refuses."""

import itertools
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Request, Result, wait_until
from harness.records import BORN_HOST_V6, STORE_HOST_V6, encode_batch, masked_crc
from harness.wire import ONEWAY

TOPIC = "Orders"
PROPERTIES_MAX = 30 * 1024
both_flush_modes = pytest.mark.parametrize("flush", ["ASYNC_FLUSH", "SYNC_FLUSH"])


@pytest.fixture
def producer(client):
    """A connection to a broker that has TOPIC, with four queues."""
    client.create_topic(TOPIC)
    return client


def start_producer(cluster, **settings):
    broker = cluster.broker(**settings)
    producer = broker.connect()
    producer.create_topic(TOPIC)
    return broker, producer


def bodies(client, queue=0):
    return [record.body for record in client.pull_all(TOPIC, queue)]


def message_id(record):
    host, port = record.store_host
    return (
        (socket.inet_aton(host) + struct.pack(">iq", port, record.commit_log_offset)).hex().upper()
    )


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("code", [Request.SEND_MESSAGE, Request.SEND_MESSAGE_V2])
def test_message_is_stored_as_sent_and_the_reply_names_it(broker, producer, code, binary):
    producer.binary = binary
    properties = {"UNIQ_KEY": "ABC123", "TAGS": "订单", "KEYS": "a b", "note": 'say "hi"\n'}
    fields = {"flag": -7, "bornTimestamp": 1234567890123, "reconsumeTimes": 2}
    producer.send(TOPIC, b"first", 3).ok()
    reply = producer.send(TOPIC, b"\x00\xffbody", 3, properties, code, **fields).ok()

    record = producer.pull_all(TOPIC, 3)[1]
    assert reply.fields == {
        "msgId": message_id(record),
        "queueId": "3",
        "queueOffset": "1",
        "transactionId": "ABC123",
        "MSG_REGION": "DefaultRegion",
        "TRACE_ON": "true",
    }
    assert (record.body, record.body_crc) == (b"\x00\xffbody", masked_crc(b"\x00\xffbody"))
    assert (record.flag, record.born_timestamp, record.reconsume_times) == (-7, 1234567890123, 2)
    assert record.born_host == producer.socket.getsockname()
    assert record.store_host == ("127.0.0.1", broker.port)
    added = {"CLUSTER": "DefaultCluster", "MSG_REGION": "DefaultRegion", "TRACE_ON": "true"}
    assert record.properties.items() >= (properties | added).items()


@pytest.mark.crocket_only
def test_message_without_a_unique_key_is_given_its_own(producer):
    replies = producer.pipeline([producer.send_frame(TOPIC) for _ in range(20)])
    keys = [record.properties["UNIQ_KEY"] for record in producer.pull_all(TOPIC)]
    assert keys == [reply.fields["transactionId"] for reply in replies]
    assert len({bytes.fromhex(key) for key in keys}) == 20


@pytest.mark.crocket_only
def test_message_sent_on_loses_what_the_last_broker_added(producer):
    stale = {"POP_CK": "r", "CLUSTER": "Elsewhere", "__CRC32#": "0123456789", "mine": "kept"}
    producer.send(TOPIC, properties=stale).ok()
    producer.send_batch(TOPIC, [(b"entry", stale)]).ok()
    reply = producer.pull(TOPIC).ok()
    assert reply.body.count(b"__CRC32#") == reply.body.count(b"mine\x01kept") == 2
    assert b"POP_CK" not in reply.body
    assert b"Elsewhere" not in reply.body


@pytest.mark.crocket_only
def test_sys_flag_keeps_compression_and_nothing_about_storage(producer):
    zstd = 0x201
    producer.send(TOPIC, b"opaque", sysFlag=zstd | BORN_HOST_V6 | STORE_HOST_V6 | 0x48).ok()
    [record] = producer.pull_all(TOPIC)
    assert (record.sys_flag, record.body) == (zstd, b"opaque")


@pytest.mark.crocket_only
def test_sends_that_name_no_queue_are_spread_over_all(producer):
    replies = [producer.send(TOPIC, queue=-1).ok() for _ in range(8)]
    assert sorted(reply.fields["queueId"] for reply in replies) == list("00112233")


def test_one_way_send_is_stored_and_not_answered(producer):
    frame = producer.send_frame(TOPIC, b"one-way")
    frame.flag = ONEWAY
    producer.write(frame.encode())
    wait_until(lambda: bodies(producer) == [b"one-way"])
    assert not producer.replies


@pytest.mark.parametrize(
    "form",
    [
        {"code": Request.SEND_BATCH_MESSAGE},
        {"code": Request.SEND_MESSAGE, "batch": True},
        pytest.param({"batch": "1"}, marks=pytest.mark.crocket_only),
    ],
)
def test_batch_becomes_one_record_for_each_message(producer, form):
    producer.send(TOPIC).ok()
    messages = [(b"m%d" % n, {"TAGS": f"t{n}"}) for n in range(3)]
    reply = producer.send(TOPIC, encode_batch(messages), **form).ok()
    records = producer.pull_all(TOPIC, offset=1)
    assert [(r.body, {"TAGS": r.properties["TAGS"]}) for r in records] == messages
    assert reply.fields["msgId"] == ",".join(map(message_id, records))
    assert reply.fields["queueOffset"] == "1"


def test_first_send_creates_a_routable_topic(broker, namesrv, client):
    client.send("Fresh", defaultTopicQueueNums=3).ok()
    broker.wait_routable("Fresh")
    [queues] = namesrv.route("Fresh")["queueDatas"]
    assert (queues["writeQueueNums"], queues["perm"]) == (3, 6)


def batch(*messages):
    return {"body": encode_batch(messages), "batch": True}


OVERSIZED = {"k": "v" * (PROPERTIES_MAX - 2)}
REFUSALS = [
    ({"topic": None}, Result.INVALID_PARAMETER, "topic is missing"),
    ({"topic": "../up"}, Result.INVALID_PARAMETER, "../up"),
    ({"topic": "crocket.meta"}, Result.INVALID_PARAMETER, "crocket.meta"),
    ({"topic": "New", "defaultTopic": "None"}, Result.TOPIC_NOT_EXIST, "New"),
    ({"topic": "SCHEDULE_TOPIC_XXXX"}, Result.NO_PERMISSION, "only the broker"),
    ({"topic": "ReadOnly"}, Result.NO_PERMISSION, "not writable"),
    ({"queue": 4}, Result.INVALID_PARAMETER, "queueId 4"),
    ({"queue": 1 << 32}, Result.INVALID_PARAMETER, "32-bit"),
    ({"body": b""}, Result.SYSTEM_ERROR, "empty"),
    ({"body": bytes(65537)}, Result.MESSAGE_ILLEGAL, "maxMessageSize is 65536"),
    ({"properties": OVERSIZED}, Result.MESSAGE_ILLEGAL, "limit is 30720"),
    (batch(b"good", (b"bad", OVERSIZED)), Result.MESSAGE_ILLEGAL, "message 2 of the batch"),
    ({"body": encode_batch([b"a", b"b"])[:-1], "batch": True}, Result.MESSAGE_ILLEGAL, "runs past"),
    (batch(b"a") | {"topic": "%RETRY%g"}, Result.MESSAGE_ILLEGAL, "retry topic"),
    ({"sysFlag": 0x80}, Result.MESSAGE_ILLEGAL, "sysFlag"),
    ({"properties": {"DELAY": "soon"}}, Result.MESSAGE_ILLEGAL, "DELAY"),
    (batch((b"a", {"DELAY": "1"})), Result.MESSAGE_ILLEGAL, "batch cannot be delayed"),
    (batch((b"a", {"TIMER_DELAY_SEC": "9"})), Result.MESSAGE_ILLEGAL, "batch cannot be delayed"),
    (batch(b"a") | {"properties": {"TRAN_MSG": "true"}}, Result.MESSAGE_ILLEGAL, "transactional"),
    ({"properties": {"TIMER_DELAY_MS": "soon"}}, Result.MESSAGE_ILLEGAL, "TIMER_DELAY_MS"),
    ({"properties": {"TIMER_DELAY_SEC": "259201"}}, Result.MESSAGE_ILLEGAL, "timerMaxDelaySec"),
    ({"properties": {"TIMER_DELAY_SEC": 2**62}}, Result.MESSAGE_ILLEGAL, "timerMaxDelaySec"),
    ({"properties": {"TIMER_DELAY_MS": 2**63 - 1}}, Result.MESSAGE_ILLEGAL, "timerMaxDelaySec"),
    ({"properties": {"TIMER_DEL_UNIQKEY": "K"}}, Result.MESSAGE_ILLEGAL, "only the broker"),
    ({"properties": {"TRAN_MSG": "true", "DELAY": "1"}}, Result.MESSAGE_ILLEGAL, "be delayed"),
    ({"properties": {"TRAN_MSG": "true", "UNIQ_KEY": "K" * 257}}, Result.MESSAGE_ILLEGAL, "256"),
    ({"sysFlag": 4}, Result.MESSAGE_ILLEGAL, "TRAN_MSG"),
]


@pytest.mark.crocket_only
@pytest.mark.broker_settings(maxMessageSize=65536)
def test_refused_send_says_why_and_spares_its_neighbours(producer):
    producer.create_topic("ReadOnly", perm=4)
    for send, result, cause in REFUSALS:
        bad = producer.send_frame(**{"topic": TOPIC} | send)
        before, after = (producer.send_frame(TOPIC, b"fine") for _ in range(2))
        replies = producer.pipeline([before, bad, after])
        assert [reply.code for reply in replies] == [Result.SUCCESS, result, Result.SUCCESS], cause
        assert cause in replies[1].remark
    assert bodies(producer) == [b"fine"] * 2 * len(REFUSALS)


@pytest.mark.crocket_only
@pytest.mark.broker_settings(brokerPermission=4)
def test_read_only_broker_refuses_logs_why_and_creates_nothing(broker, client):
    reply = client.send(TOPIC)
    assert reply.code == Result.NO_PERMISSION
    assert "brokerPermission is 4" in reply.remark
    assert reply.remark in broker.log()
    assert client.call(Request.GET_TOPIC_CONFIG, {"topic": TOPIC}).code == Result.TOPIC_NOT_EXIST


@pytest.mark.crocket_only
def test_message_at_both_limits_is_delivered(producer):
    body, properties = bytes(range(256)) * (4 << 12), {"k": "v" * (PROPERTIES_MAX - 3)}
    producer.send(TOPIC, body, properties=properties).ok()
    [record] = producer.pull_all(TOPIC)
    assert (record.body, record.properties["k"]) == (body, properties["k"])


@pytest.mark.crocket_only
def test_segments_roll_without_splitting_a_record_or_a_batch(cluster):
    segment = 16384
    _, producer = start_producer(cluster, mappedFileSizeCommitLog=segment)
    groups = [[b"%d.%d" % (n, m) * 150 for m in range(1 + n % 5)] for n in range(100)]
    frames = [producer.send_frame(TOPIC, **batch(*group)) for group in groups]
    for reply in producer.pipeline(frames):
        ids = reply.ok().fields["msgId"].split(",")
        assert len({int(each[16:], 16) // segment for each in ids}) == 1
    assert producer.send_batch(TOPIC, [bytes(1000)] * 20).code == Result.MESSAGE_ILLEGAL
    assert producer.send(TOPIC, bytes(segment)).code == Result.MESSAGE_ILLEGAL
    assert bodies(producer) == list(itertools.chain(*groups))


@pytest.mark.crocket_only
@both_flush_modes
def test_every_acknowledged_message_survives_a_kill_in_mid_flow(cluster, flush):
    broker, producer = start_producer(cluster, flushDiskType=flush, mappedFileSizeCommitLog=1 << 18)
    acknowledged = []

    def body(number):
        return b"%06d" % number * 100

    def send_until_killed():
        for first in itertools.count(0, 50):
            frames = [producer.send_frame(TOPIC, body(first + n)) for n in range(50)]
            acknowledged.extend(reply.ok() for reply in producer.pipeline(frames))

    with ThreadPoolExecutor() as pool:
        sending = pool.submit(send_until_killed)
        try:
            wait_until(lambda: len(acknowledged) >= 1500 or sending.done())
        finally:
            broker.kill()
        assert isinstance(sending.exception(), ConnectionError)

    client = broker.start().connect()
    records = client.pull_all(TOPIC)
    assert [record.body for record in records] == [body(n) for n in range(len(records))]
    ids = [reply.fields["msgId"] for reply in acknowledged]
    assert list(map(message_id, records[: len(ids)])) == ids
    assert client.send(TOPIC).ok().fields["queueOffset"] == str(len(records))


@pytest.mark.threaded
@pytest.mark.crocket_only
@both_flush_modes
def test_racing_producers_each_keep_their_order_in_a_new_topic(cluster, flush):
    broker = cluster.broker(flushDiskType=flush, mappedFileSizeCommitLog=1 << 17)
    clients = [broker.connect() for _ in range(16)]

    def produce(number):
        client, placed = clients[number], []
        for first in range(0, 200, 20):
            sent = [b"%d:%d" % (number, first + n) for n in range(20)]
            replies = client.pipeline([client.send_frame(TOPIC, b, number % 2) for b in sent])
            placed += zip((int(r.ok().fields["queueOffset"]) for r in replies), sent, strict=True)
        assert placed == sorted(placed)
        return placed

    with ThreadPoolExecutor(len(clients)) as pool:
        results = list(pool.map(produce, range(len(clients))))
    for queue in range(2):
        expected = sorted(itertools.chain(*results[queue::2]))
        assert list(enumerate(bodies(clients[0], queue))) == expected


@pytest.mark.threaded
@pytest.mark.crocket_only
def test_producer_that_reads_no_replies_is_paused_alone_and_loses_nothing(cluster):
    broker, other = start_producer(cluster, eventLoops=1)
    deaf = broker.connect()
    # A reply repeats the unique key, so a long one soon fills every buffer on the way.
    frame = deaf.send_frame(TOPIC, properties={"UNIQ_KEY": "K" * 30000})
    data, sent = frame.encode(), 0
    deaf.socket.settimeout(1)
    with pytest.raises(TimeoutError):
        while sent < 256 << 20:
            sent += deaf.socket.send(data[sent % len(data) :])

    other.send(TOPIC, queue=1).ok()
    whole = sent // len(data)
    assert other.max_offset(TOPIC) < whole
    while deaf.reply(frame.opaque).ok().fields["queueOffset"] != str(whole - 1):
        pass
    assert other.max_offset(TOPIC) == whole
