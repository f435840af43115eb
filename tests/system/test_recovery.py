"""What a broker serves after it was killed and its files were harmed."""

import shutil
import time

import pytest

from harness import Request, Result, wait_until

pytestmark = pytest.mark.crocket_only
FIRST_FILE = "0" * 20
ENTRY_BYTES = 20


@pytest.fixture
def client(broker):
    client = broker.connect()
    client.create_topic("t", 1)
    client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body={"groupName": "g"}).ok()
    return client


def fill(client, count, prefix=b"old", **fields):
    """Returns all that the queue then holds."""
    client.fill("t", [b"%s-%d" % (prefix, number) for number in range(count)], **fields)
    return client.pull_all("t")


def overwrite_log(broker, offset, data):
    with (broker.store / "commitlog" / FIRST_FILE).open("r+b") as segment:
        segment.seek(offset)
        segment.write(data)


def end_of(record):
    return record.commit_log_offset + record.size


def checkpoint_and_kill(broker):
    broker.restart().kill()


def test_an_offset_past_a_shortened_log_is_lowered_so_that_new_messages_arrive(broker, client):
    records = fill(client, 100)
    client.commit_offset("g", "t", 0, 100)
    checkpoint_and_kill(broker)
    overwrite_log(broker, records[90].commit_log_offset, bytes(1 << 20))

    client = broker.start().connect()
    fill(client, 20, b"new")
    assert client.query_offset("g", "t") == 90
    broker.kill()

    client = broker.start().connect()
    arrived = client.pull_all("t", offset=client.query_offset("g", "t"), group="g")
    assert [record.body for record in arrived] == [b"new-%d" % number for number in range(20)]
    overshoot = client.pull("t", offset=115)
    assert (overshoot.code, overshoot.fields["nextBeginOffset"]) == (
        Result.PULL_OFFSET_MOVED,
        "110",
    )


@pytest.mark.parametrize("zeroed", [1, 30, 60])
def test_a_last_record_with_torn_properties_is_dropped_and_reported(broker, client, zeroed):
    client.pull("t")  # Creates its group now, so that a message is the log's last record.
    records = fill(client, 3, properties={"note": "n" * 100})
    broker.kill()
    overwrite_log(broker, end_of(records[2]) - zeroed, bytes(zeroed))

    client = broker.start().connect()
    assert f"torn record at log offset {records[2].commit_log_offset}" in broker.log()
    after = fill(client, 1, b"new")
    assert after[:2] == records[:2]
    assert [(record.queue_offset, record.body) for record in after[2:]] == [(2, b"new-0")]
    broker.kill()
    assert broker.start().connect().pull_all("t") == after


def queue_files(broker):
    return sorted((broker.store / "consumequeue" / "t" / "0").iterdir())


def add_empty_segment(broker):
    last = max(path for path in (broker.store / "commitlog").iterdir() if path.name.isdigit())
    base = int(last.name) + broker.settings["mappedFileSizeCommitLog"]
    last.with_name(f"{base:020}").touch()


HARMS = {
    "empty next segment": add_empty_segment,
    "empty last queue file": lambda broker: queue_files(broker)[-1].write_bytes(b""),
    "missing last queue file": lambda broker: queue_files(broker)[-1].unlink(),
    "missing first queue file": lambda broker: queue_files(broker)[0].unlink(),
    "missing middle queue file": lambda broker: queue_files(broker)[1].unlink(),
    "missing queues": lambda broker: shutil.rmtree(broker.store / "consumequeue"),
}


def served_once_rebuilt(client):
    """A pull that meets a damaged queue file is refused until that has been rebuilt."""
    records, offset = [], 0

    def has_reached_the_end():
        nonlocal offset
        reply = client.pull("t", offset=offset)
        if "being rebuilt" in reply.remark:
            return False
        records.extend(reply.records())
        offset = int(reply.fields["nextBeginOffset"])
        return reply.code == Result.PULL_NOT_FOUND

    wait_until(has_reached_the_end)
    return records


@pytest.mark.broker_settings(mappedFileSizeConsumeQueue=40 * ENTRY_BYTES)
@pytest.mark.parametrize("harm", HARMS)
def test_an_empty_or_missing_file_costs_no_message_and_moves_none(broker, client, harm):
    fill(client, 100)
    records = fill(broker.restart().connect(), 5, b"tail")
    broker.kill()
    HARMS[harm](broker)

    client = broker.start().connect()
    assert served_once_rebuilt(client) == records
    assert client.send("t").ok().fields["queueOffset"] == "105"


@pytest.mark.parametrize("checkpointed", [False, True])
def test_a_recreated_topic_has_only_its_own_messages_after_a_kill(broker, client, checkpointed):
    fill(client, 100)
    client.commit_offset("g", "t", 0, 100)
    if checkpointed:
        client = broker.restart().connect()
    client.call(Request.DELETE_TOPIC_IN_BROKER, {"topic": "t"}).ok()
    client.create_topic("t", 1)
    records = fill(client, 5, b"new")
    broker.kill()

    client = broker.start().connect()
    assert [record.queue_offset for record in records] == list(range(5))
    assert client.query_offset("g", "t") == 0
    assert client.pull_all("t", group="g") == records


@pytest.mark.parametrize("checkpointed", [False, True])
def test_damage_in_the_middle_is_reported_and_both_sides_are_served(broker, client, checkpointed):
    records = fill(client, 100)
    (checkpoint_and_kill if checkpointed else type(broker).kill)(broker)
    start, end = records[40].commit_log_offset, end_of(records[42])
    overwrite_log(broker, start + 10, b"\xff" * (end - start - 20))

    client = broker.start().connect()
    assert served_once_rebuilt(client) == records[:40] + records[43:]
    assert f"damaged from offset {start} to {end}" in broker.log()
    assert client.send("t").ok().fields["queueOffset"] == "100"


def test_a_second_broker_is_kept_out_until_the_first_has_died(cluster, broker, client):
    records = fill(client, 3)
    second = cluster.broker(start=False, storePathRootDir=broker.store)
    assert second.spawn().wait_exit() != 0
    assert f"another broker is using the store {broker.store}" in second.log()
    assert client.pull_all("t") == records
    broker.kill()
    assert second.start().connect().pull_all("t") == records


def test_offsets_by_time_are_exact_to_the_millisecond_after_a_kill(broker, client):
    for _ in range(10):
        times = [record.store_timestamp for record in fill(client, 4)]
        wait_until(lambda last=times[-1]: time.time() * 1000 > last + 2)
    broker.kill()

    client = broker.start().connect()
    for time_ms in {stored + step for stored in times for step in (-1, 0, 1)}:
        fields = {"topic": "t", "queueId": 0, "timestamp": time_ms}
        reply = client.call(Request.SEARCH_OFFSET_BY_TIMESTAMP, fields).ok()
        assert int(reply.fields["offset"]) == sum(stored < time_ms for stored in times)
