"""Messages that consumers send back: retries and dead letters."""

import os
import zlib

import pytest

from harness import Request, Result, wait_until

SCHEDULE, RETRY, DLQ = "SCHEDULE_TOPIC_XXXX", "%RETRY%g", "%DLQ%g"
COMPRESSED = 0x301

pytestmark = pytest.mark.broker_settings(messageDelayLevel="0s 1h 0s 0s 0s")


@pytest.fixture
def failed(client):
    client.create_topic("T", 1)
    client.fill("T", [b"order"], properties={"TAGS": "paid", "UNIQ_KEY": "AB12"}, flag=7)
    return client.pull_all("T")[0]


def send_back(client, record, level=0, **fields):
    header = {"offset": record.commit_log_offset, "group": "g", "delayLevel": level}
    return client.call(Request.CONSUMER_SEND_MSG_BACK, header | {"originTopic": "T"} | fields)


def arrival(client, topic, offset=0, queue=0):
    wait_until(lambda: client.max_offset(topic, queue) > offset, what=f"a message in {topic}")
    return client.pull(topic, queue, offset).ok().records()[0]


def set_group(client, **config):
    client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body={"groupName": "g"} | config).ok()


def test_retries_step_through_the_levels_and_end_as_a_dead_letter(broker, client, failed):
    set_group(client, retryMaxTimes=4)
    record = failed
    for retry, level in enumerate("3455"):
        send_back(client, record).ok()
        record = arrival(client, RETRY, retry)
        assert (record.reconsume_times, record.properties["DELAY"]) == (retry + 1, level)
    send_back(client, record).ok()
    broker.wait_routable(DLQ)
    dead = arrival(client, DLQ)
    assert (dead.body, dead.flag, dead.born_timestamp) == (b"order", 7, failed.born_timestamp)
    kept = {"TAGS": "paid", "UNIQ_KEY": "AB12", "RETRY_TOPIC": "T"}
    kept["ORIGIN_MESSAGE_ID"] = f"7F000001{broker.port:08X}{failed.commit_log_offset:016X}"
    assert dead.properties.items() >= kept.items()
    assert client.max_offset(RETRY) == 4


@pytest.mark.parametrize("fields", [{"delayLevel": -1}, {"maxReconsumeTimes": 0}])
def test_a_consumer_can_give_up_sooner_than_its_group(client, failed, fields):
    send_back(client, failed, **fields).ok()
    assert arrival(client, DLQ).reconsume_times == 1


def test_a_consumer_can_choose_the_level(client, failed):
    send_back(client, failed, 2).ok()
    waiting = arrival(client, SCHEDULE, queue=1)
    assert waiting.properties.items() >= {"REAL_TOPIC": RETRY, "REAL_QID": "0"}.items()
    assert client.max_offset(RETRY) == 0


@pytest.mark.crocket_only
def test_a_groups_policy_and_queues_apply(client, failed):
    policy = {"type": "CUSTOMIZED", "customizedRetryPolicy": {"next": [60_000]}}
    set_group(client, groupRetryPolicy=policy, retryQueueNums=2)
    for _ in range(2):
        send_back(client, failed).ok()
    assert {r.properties["REAL_QID"] for r in client.pull_all(SCHEDULE, 1)} == {"0", "1"}


@pytest.mark.crocket_only
def test_a_group_without_retry_queues_gets_dead_letters(client, failed):
    set_group(client, retryQueueNums=0)
    send_back(client, failed).ok()
    assert arrival(client, DLQ).body == b"order"


@pytest.mark.crocket_only
@pytest.mark.parametrize("inherited", [{"DELAY": "1"}, {"TIMER_DELIVER_MS": "1"}])
def test_a_dead_letter_keeps_its_compressed_body_and_inherits_no_delay(client, inherited):
    body = zlib.compress(b"order" * 1000)
    client.send("T", body, properties=inherited, sysFlag=COMPRESSED).ok()
    send_back(client, arrival(client, "T"), -1).ok()
    [dead] = client.pull_all(DLQ)
    assert (dead.body, dead.sys_flag) == (body, COMPRESSED)
    assert not dead.properties.keys() & {*inherited, "REAL_TOPIC", "REAL_QID"}


@pytest.mark.crocket_only
@pytest.mark.threaded
@pytest.mark.parametrize("flush", ["ASYNC_FLUSH", "SYNC_FLUSH"])
def test_a_message_read_from_disk_is_sent_back_for_good(broker, failed, flush):
    broker.stop()
    for path in broker.store.glob("co*/**/0000*"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    client = broker.restart(flushDiskType=flush).connect()
    send_back(client, failed, -1).ok()
    assert client.max_offset(DLQ) == 1
    send_back(client, failed).ok()
    broker.kill()
    client = broker.start().connect()
    assert arrival(client, RETRY).body == arrival(client, DLQ).body == b"order"


@pytest.mark.crocket_only
def test_a_bad_send_back_is_refused_with_its_cause(broker, client, failed):
    send_back(client, failed, 2).ok()
    waiting = arrival(client, SCHEDULE, queue=1)
    client.create_topic("%RETRY%closed", 1, perm=4)
    for fields, code, cause in [
        ({"offset": failed.commit_log_offset + 1}, Result.SYSTEM_ERROR, "no message begins"),
        ({"offset": -1}, Result.SYSTEM_ERROR, "no message begins"),
        ({"offset": 1 << 62}, Result.SYSTEM_ERROR, "no message begins"),
        ({"offset": waiting.commit_log_offset}, Result.NO_PERMISSION, "cannot be sent back"),
        ({"delayLevel": "soon"}, Result.INVALID_PARAMETER, "delayLevel"),
        ({"group": "../g"}, Result.SUBSCRIPTION_GROUP_NOT_EXIST, "../g"),
        ({"group": "closed"}, Result.NO_PERMISSION, "not writable"),
    ]:
        reply = send_back(client, failed, **fields)
        assert (reply.code, cause in reply.remark) == (code, True), reply
    client = broker.restart(brokerPermission=4).connect()
    assert send_back(client, failed).code == Result.NO_PERMISSION
