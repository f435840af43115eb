"""The queue locks of ordered consumers."""

import pytest

from harness import Request, Result, consumer_data, wait_until


def lock_body(client_id, queue_ids, group="g"):
    queues = [{"topic": "t", "brokerName": "b", "queueId": queue} for queue in queue_ids]
    return {"consumerGroup": group, "clientId": client_id, "mqSet": queues}


def granted(reply):
    return {queue["queueId"] for queue in reply.ok().json()["lockOKMQSet"]}


def lock(client, *args, **options):
    return granted(client.call(Request.LOCK_BATCH_MQ, body=lock_body(*args, **options)))


def test_a_queue_has_one_holder_in_each_group_until_it_unlocks(client):
    body = lock_body("a", [0])
    reply = client.call(Request.LOCK_BATCH_MQ, body=body)
    assert reply.ok().json() == {"lockOKMQSet": body["mqSet"]}
    assert lock(client, "b", [0, 1]) == {1}
    assert lock(client, "a", [0, 1]) == {0}
    assert lock(client, "b", [0], group="other") == {0}

    client.call(Request.UNLOCK_BATCH_MQ, body=lock_body("b", [0])).ok()
    assert lock(client, "b", [0]) == set()
    client.call(Request.UNLOCK_BATCH_MQ, body=lock_body("a", [0])).ok()
    assert lock(client, "b", [0]) == {0}


@pytest.mark.threaded
def test_a_lock_outlives_its_connection(broker, client):
    with broker.connect() as holder:
        holder.heartbeat("a", [consumer_data("g", {"t": "*"})]).ok()
        assert lock(holder, "a", [0]) == {0}
    wait_until(lambda: client.consumer_ids("g") == [])
    assert lock(client, "b", [0]) == set()
    assert lock(client, "a", [0]) == {0}


@pytest.mark.threaded
def test_racing_clients_never_share_a_queue(broker):
    queues = range(500)
    rivals = [broker.connect() for _ in range(8)]
    calls = [
        (rival, rival.begin(Request.LOCK_BATCH_MQ, body=lock_body(f"c{number}", queues)))
        for number, rival in enumerate(rivals)
    ]
    won = [queue for rival, opaque in calls for queue in granted(rival.reply(opaque))]
    assert sorted(won) == list(queues)


@pytest.mark.crocket_only
def test_a_bad_request_names_its_fault_and_locks_nothing(client):
    faults = {
        "clientId": lock_body("", [0]),
        "consumerGroup": lock_body("a", [0], group="g" * 256),
        "queueId": lock_body("a", [0, 2**31]),
    }
    for cause, body in faults.items():
        reply = client.call(Request.LOCK_BATCH_MQ, body=body)
        assert reply.code == Result.INVALID_PARAMETER
        assert cause in reply.remark
    assert lock(client, "b", [0]) == {0}
