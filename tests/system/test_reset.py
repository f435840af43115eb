"""Offset resets: their targets, late commits, restarts, and the two ways of telling consumers."""

import json
import subprocess
import time

import pytest

from harness import Request, Result, binary, consumer_data, wait_until
from harness.fastjson import object_key

pytestmark = pytest.mark.crocket_only
through_clients = pytest.mark.broker_settings(useServerSideResetOffset=False)


@pytest.fixture
def client(broker):
    """Group g has consumed all 100 messages in queue 0 of topic t. Queue 1 is empty."""
    client = broker.connect()
    broker.create_topic("t", 2)
    client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body={"groupName": "g"}).ok()
    client.fill("t", [b"m"] * 100)
    client.commit_offset("g", "t", 0, 100)
    return client


def reset(client, **fields):
    defaults = {"topic": "t", "group": "g", "timestamp": 0, "isForce": True}
    return client.call(Request.INVOKE_BROKER_TO_RESET_OFFSET, defaults | fields)


def table(*offsets):
    keys = (object_key(brokerName="broker-a", queueId=id, topic="t") for id in (0, 1))
    return {"offsetTable": dict(zip(keys, offsets, strict=False))}


def after_commit(client, offset):
    client.commit_offset("g", "t", 0, offset)
    return client.query_offset("g", "t")


def redirection(reply):
    assert reply.code == Result.PULL_OFFSET_MOVED, reply
    return int(reply.fields["nextBeginOffset"])


def pull(client, offset, **options):
    return client.pull("t", offset=offset, group="g", **options)


def test_the_old_position_never_returns_but_honest_commits_count(client):
    assert reset(client, queueId=0, offset=10).ok().json() == table(10)
    assert after_commit(client, 100) == 10
    assert redirection(pull(client, 100, commitOffset=100)) == 10
    assert after_commit(client, 100) == 10  # As the client drops the queue.
    assert pull(client, 10).ok().records()[0].queue_offset == 10
    assert after_commit(client, 100) == 10
    assert after_commit(client, 42) == 42
    assert after_commit(client, 20) == 20
    client.pull_all("t", offset=42, group="g")
    assert after_commit(client, 100) == 100


def test_a_forward_reset_ignores_commits_of_what_was_fetched_before(client):
    client.commit_offset("g", "t", 0, 5)
    assert reset(client, timestamp=-1).ok().json() == table(100, 0)
    assert redirection(pull(client, 37)) == 100
    assert pull(client, 100).code == Result.PULL_NOT_FOUND
    assert after_commit(client, 37) == 100
    pull(client, 20).ok()  # A seek.
    assert after_commit(client, 37) == 37


def test_a_reset_that_nobody_has_followed_survives_a_kill(broker, client):
    reset(client, queueId=0, offset=10).ok()
    broker.kill()
    client = broker.start().connect()
    assert after_commit(client, 100) == 10
    assert redirection(pull(client, 100)) == 10
    pull(client, 10).ok()
    assert after_commit(client, 30) == 30

    client = broker.restart().connect()
    assert client.query_offset("g", "t") == 30
    pull(client, 30).ok()


def test_an_offline_group_starts_at_the_target_without_a_detour(client):
    reset(client, queueId=0, offset=10).ok()
    assert client.query_offset("g", "t") == 10
    assert pull(client, 10).ok().records()[0].queue_offset == 10
    assert after_commit(client, 11) == 11


def test_every_parked_pull_of_the_group_is_redirected_and_no_other(client):
    ours = [client.begin_pull("t", offset=100, group="g", suspend_ms=60000) for _ in range(2)]
    other = client.begin_pull("t", offset=100, suspend_ms=60000)
    reset(client).ok()
    assert [redirection(client.reply(opaque)) for opaque in ours] == [0, 0]
    client.send("t", b"new").ok()
    assert client.reply(other).ok().records()[0].body == b"new"


def test_a_second_reset_replaces_one_that_is_under_way(client):
    reset(client, queueId=0, offset=10).ok()
    assert redirection(pull(client, 100)) == 10
    reset(client, queueId=0, offset=50).ok()
    assert redirection(pull(client, 10)) == 50
    pull(client, 50).ok()
    assert [after_commit(client, offset) for offset in (10, 100, 60)] == [50, 50, 60]


def test_a_reset_by_time_is_exact_to_the_millisecond(client):
    last_ms = client.pull_all("t")[-1].store_timestamp
    wait_until(lambda: time.time() * 1000 > last_ms + 2)
    client.fill("t", [b"later"])
    later_ms = client.pull_all("t")[-1].store_timestamp
    for time_ms, offset in ((last_ms + 1, 100), (later_ms, 100), (later_ms + 1, 101), (0, 0)):
        assert reset(client, timestamp=time_ms).ok().json() == table(offset, 0)
        assert client.query_offset("g", "t") == offset


def test_a_refused_reset_names_the_cause_and_moves_nothing(client):
    for fields, cause in (
        ({"topic": "none"}, "topic none does not exist"),
        ({"group": "none"}, "group none does not exist"),
        ({"queueId": 2}, "no queue 2"),
        ({"queueId": 0, "offset": 102}, "0 to 100"),
        ({"queueId": 0, "offset": -2}, "0 to 100"),
        ({"offset": 5}, "needs a queueId"),
        ({"timestamp": "soon"}, "timestamp"),
    ):
        reply = reset(client, **fields)
        assert reply.code != 0
        assert cause in reply.remark
    assert after_commit(client, 99) == 99


@through_clients
def test_each_member_is_told_in_its_own_dialect(broker, client):
    assert reset(client).code == Result.CONSUMER_NOT_ONLINE
    java, cpp = broker.connect(), broker.connect(language="CPP")
    for name, member in (("java", java), ("cpp", cpp)):
        member.heartbeat(name, [consumer_data("g", {"t": "*"})]).ok()
    reset(client, queueId=0, offset=10).ok()
    assert java.next_request(Request.RESET_CONSUMER_CLIENT_OFFSET).json() == table(10)
    assert json.loads(cpp.next_request(Request.RESET_CONSUMER_CLIENT_OFFSET).body) == {
        "offsetTable": [{"brokerName": "broker-a", "offset": 10, "queueId": 0, "topic": "t"}]
    }
    assert after_commit(java, 100) == 10
    assert reset(client, timestamp=-1, isForce=False).ok().json() == table(10, 0)


@pytest.mark.parametrize("mode", ["server", pytest.param("clients", marks=through_clients)])
def test_mqadmin_resets_an_offline_group(namesrv, broker, client, mode):
    def mqadmin(*flags):
        command = [binary("mqadmin"), "resetOffsetByTime", "-n", namesrv.address, "-g", "g"]
        done = subprocess.run([*command, "-t", "t", *flags], capture_output=True, text=True)
        rows = [line.split() for line in done.stdout.splitlines()[1:] if line[0] != "#"]
        return done.returncode, [row[1:] for row in rows]

    assert mqadmin("-s", "2020-01-01#00:00:00:000") == (0, [["0", "0"], ["1", "0"]])
    assert client.query_offset("g", "t") == 0
    assert mqadmin("-s", "now", "-c", "DefaultCluster") == (0, [["0", "100"], ["1", "0"]])
    one_queue = ("-s", "now", "-b", broker.address, "-q", "0", "-o")
    assert mqadmin(*one_queue, "7") == (0, [["consumer", "offset", "to", "7"]])
    assert mqadmin(*one_queue, "500") == (1, [])
    assert mqadmin("-s", "now", "-c", "other") == (1, [])
    assert mqadmin("-s", "now", "-o", "3") == (2, [])
    assert client.query_offset("g", "t") == 7
