"""The figures that Apache's admin tools and its dashboard ask a broker for."""

import time

import pytest

from harness import pops
from harness.codes import Request, Result
from harness.transactions import Half
from harness.waiting import wait_until

pytestmark = pytest.mark.crocket_only  # Apache's figures appear only after its next sample.


def ask(client, name, key):
    return client.call(Request.VIEW_BROKER_STATS_DATA, {"statsName": name, "statsKey": key})


def total(client, name, key):
    stats = ask(client, name, key).ok().json()
    assert stats["statsMinute"]["sum"] == stats["statsHour"]["sum"] == stats["statsDay"]["sum"]
    return stats["statsMinute"]["sum"]


@pytest.mark.threaded
def test_statistics_follow_the_traffic_until_a_deletion(broker, client):
    client.create_topic("T")
    for other in [broker.connect() for _ in range(4)]:  # One on each loop.
        other.send_batch("T", [b"a", b"bb", b"ccc"]).ok()
    pulled = client.pull("T", group="g", maxMsgNums=10).ok()
    back = {"offset": pulled.records()[0].commit_log_offset, "group": "g", "delayLevel": 18}
    client.call(Request.CONSUMER_SEND_MSG_BACK, back).ok()
    client.commit_offset("g", "T", 0, 4)
    popped = pops.pop(client, "T", group="p", count=5)
    pops.batch_ack(client, popped[:2]).ok()

    assert total(client, "TOPIC_PUT_NUMS", "T") == 12
    assert ask(client, "TOPIC_PUT_NUMS", "T").json()["statsMinute"]["avgpt"] == 3
    assert total(client, "TOPIC_PUT_NUMS", "SCHEDULE_TOPIC_XXXX") == 1
    assert total(client, "GROUP_GET_NUMS", "T@g") == 10
    assert total(client, "GROUP_GET_SIZE", "T@g") == len(pulled.body)
    assert total(client, "SNDBCK_PUT_NUMS", "T@g") == 1
    assert total(client, "GROUP_GET_NUMS", "T@p") == 5
    assert total(client, "GROUP_ACK_NUMS", "T@p") == 2
    assert total(client, "BROKER_GET_NUMS", "DefaultCluster") == 15
    assert total(client, "TOPIC_PUT_SIZE", "T") == len(client.pull("T", group="all").body)

    progress = client.call(Request.GET_CONSUME_STATS, {"consumerGroup": "g", "topic": "T"}).ok()
    assert 10 / 60 <= progress.json()["consumeTps"] <= 1
    assert b'"consumerOffset":4,' in progress.body
    assert b'"pullOffset":10}' in progress.body

    client.call(Request.DELETE_SUBSCRIPTIONGROUP, {"groupName": "g"}).ok()
    assert ask(client, "GROUP_GET_NUMS", "T@g").remark == (
        "The stats <GROUP_GET_NUMS> <T@g> not exist"
    )
    assert total(client, "GROUP_GET_NUMS", "T@p") == 5
    client.call(Request.DELETE_TOPIC_IN_BROKER, {"topic": "T"}).ok()
    for name, key in [("GROUP_GET_NUMS", "T@p"), ("TOPIC_PUT_NUMS", "T"), ("NO_SUCH", "T")]:
        assert ask(client, name, key).code == Result.SYSTEM_ERROR
    for key in ["@", "T@", "x" * 5000, "x" * 300 + "@" + "y" * 300]:
        assert ask(client, "GROUP_GET_NUMS", key).code == Result.SYSTEM_ERROR
    client.create_topic("T")
    client.send("T").ok()
    assert total(client, "TOPIC_PUT_NUMS", "T") == 1


def test_held_messages_count_where_they_wait_and_again_where_they_arrive(client):
    def runtime():
        return client.call(Request.GET_BROKER_RUNTIME_INFO).ok().json()["table"]

    client.create_topic("T")
    Half(client, b"kept").commit(client).ok()
    Half(client, b"dropped").rollback(client).ok()
    client.send("T", properties={"TIMER_DELAY_MS": "50"}).ok()
    for _ in range(3):
        client.send("T", properties={"TIMER_DELIVER_MS": str(int(time.time() + 3600) * 1000)}).ok()
    wait_until(lambda: total(client, "TOPIC_PUT_NUMS", "T") == 2)
    assert total(client, "TOPIC_PUT_NUMS", "RMQ_SYS_TRANS_HALF_TOPIC") == 2
    wait_until(lambda: (runtime()["timerCongestNum"], runtime()["timerOffsetBehind"]) == ("3", "0"))

    table = runtime()
    assert 4 / 60 - 0.01 <= float(table["timerEnqueueTps"]) <= 0.4
    assert 0 < float(table["timerDequeueTps"]) <= 0.1
    assert int(table["totalMemKBytes"]) > 0
    assert int(table["storeDiskFreeBytes"]) > 0
    for pool in ["send", "pull"]:
        assert table[f"{pool}ThreadPoolQueueSize"] == "0"
        assert table[f"{pool}ThreadPoolQueueHeadWaitTimeMills"] == "0"
    assert table["timerReadBehind"] == table["pageCacheLockTimeMills"] == "0"
