"""A slave follows a stand-in for Apache's master. The real ones: interop/test_their_master.py."""

from pathlib import Path

import pytest

from harness import Request, wait_until
from harness.clock import now_ms
from harness.mock_master import MockMaster
from harness.records import decode_records

pytestmark = pytest.mark.crocket_only

SEGMENT = 64 << 10
TIMERS = "rmq_sys_wheel_timer"


@pytest.fixture
def master(namesrv):
    with MockMaster(namesrv, SEGMENT) as mock:
        yield mock


@pytest.fixture
def slave(cluster, namesrv, master):
    settings = {"brokerRole": "SLAVE", "brokerId": 1, "slaveReadEnable": True}
    return cluster.broker(namesrv, start=False, mappedFileSizeCommitLog=SEGMENT, **settings)


def fill(master, count, text="message"):
    bodies = [f"{text} {number}".encode().ljust(3000) for number in range(count)]
    for body in bodies:
        master.append("T", body)
    return bodies


def wait_copied(master, client):
    wait_until(lambda: master.reports[-1:] == [len(master.log)], what="the whole log's report")
    wait_until(lambda: "T" in topics_of(client), what="the topic")


def topics_of(client):
    return client.call(Request.GET_ALL_TOPIC_CONFIG).ok().json()["topicConfigTable"]


def offsets_of(client):
    table = client.call(Request.GET_ALL_CONSUMER_OFFSET).ok().json()["offsetTable"]
    return {key: list(row.values()) for key, row in table.items() if key.endswith("@G")}


def bodies_of(client, offset=0):
    return [record.body for record in client.pull_all("T", offset=offset, group="G")]


@pytest.mark.threaded
def test_the_whole_history_is_copied_and_copying_resumes_after_a_kill(master, slave):
    bodies = fill(master, 70)
    wait_copied(master, slave.start().connect())
    assert master.reports[0] == 1
    assert master.reports == sorted(master.reports)  # A handshake would be a huge one.
    slave.kill()

    end, count = len(master.log), len(master.reports)
    bodies += fill(master, 30)
    client = slave.start().connect()
    wait_copied(master, client)
    assert master.reports[count] == end
    assert bodies_of(client) == bodies
    assert (slave.store / "commitlog" / f"{0:020}").read_bytes() == master.log[:SEGMENT]


@pytest.mark.threaded
def test_offsets_and_deletions_wait_for_the_log_that_they_speak_of(master, slave):
    master.topics.add("doomed")
    master.append("doomed", b"gone with its topic")
    fill(master, 5)
    master.offsets["T@G"] = {0: 5}
    client = slave.start().connect()
    wait_until(lambda: offsets_of(client) == {"T@G": [5]}, what="the first offsets")
    assert client.max_offset("doomed") == 1

    master.sends_up_to = len(master.log)
    fill(master, 5)
    master.offsets["T@G"] = {0: 10}
    master.topics = {"T", "new"}
    master.groups = {"G", "H"}
    polls = master.requests.count(Request.GET_BROKER_RUNTIME_INFO)
    wait_until(lambda: master.requests.count(Request.GET_BROKER_RUNTIME_INFO) >= polls + 2)
    assert {"new", "doomed"} <= topics_of(client).keys()
    client.call(Request.GET_SUBSCRIPTIONGROUP_CONFIG, {"group": "H"}).ok()
    assert offsets_of(client) == {"T@G": [5]}

    master.sends_up_to = None
    wait_until(lambda: offsets_of(client) == {"T@G": [10]}, what="the held offsets")
    wait_until(lambda: "doomed" not in topics_of(client), what="the deletion")
    assert client.max_offset("doomed") == 0


def test_a_promoted_slave_delivers_only_what_the_master_had_not(master, slave):
    real, slot_ms = {"REAL_TOPIC": "T", "REAL_QID": "0"}, now_ms() // 1000 * 1000 - 9000
    for number, state in enumerate(("done", "pending")):
        master.append("SCHEDULE_TOPIC_XXXX", f"delay {state}".encode(), DELAY="1", **real)
        due = str(slot_ms + number * 2000)
        master.append(TIMERS, f"timer {state}".encode(), TIMER_OUT_MS=due, **real)
    master.delay_offsets, master.timer_check = {1: 1}, (slot_ms + 1000, 2)
    master.offsets["T@G"] = {0: 0}
    client = slave.start().connect()
    wait_until(lambda: offsets_of(client), what="the cursors")

    client = slave.promote(messageDelayLevel="1s").connect()
    wait_until(lambda: client.max_offset("T") >= 2, what="the deliveries")
    assert sorted(bodies_of(client)) == [b"delay pending", b"timer pending"]


@pytest.mark.parametrize(
    ("more", "cause"), [(1, "and the master's at only"), (9, "has another record")]
)
def test_a_diverged_slave_reports_nothing_until_it_is_reseeded(master, slave, more, cause):
    bodies = fill(master, 5)
    common_end = len(master.log)
    lost = fill(master, 3, "lost")
    wait_copied(master, slave.start().connect())
    slave.stop()

    del master.log[common_end:]
    master.queue_ends["T"] = 5
    bodies += fill(master, more, "other")
    master.reports.clear()
    client = slave.start().connect()
    wait_until(lambda: cause in slave.log(), what="the divergence to be found")
    assert master.reports == []

    tail = Path(client.call(Request.RESEED_SLAVE).ok().fields["savedFile"]).read_bytes()
    assert [record.body for record in decode_records(tail)] == lost
    wait_until(lambda: master.reports, what="the copying to resume")
    client = slave.connect()
    wait_copied(master, client)
    assert bodies_of(client) == bodies


def test_a_slave_that_retention_has_passed_begins_again_at_the_oldest_segment(master, slave):
    bodies = fill(master, 5)
    wait_copied(master, slave.start().connect())
    slave.stop()

    bodies += fill(master, 70)
    master.min_offset = 2 * SEGMENT
    slave.start()
    wait_until(lambda: master.reports[-1] == len(master.log), what="the copy")
    client = slave.connect()
    wait_copied(master, client)
    first = client.min_offset("T")
    assert client.pull("T", offset=first, group="G").records()[0].commit_log_offset == 2 * SEGMENT
    assert bodies_of(client, first) == bodies[first:]


def test_a_damaged_record_is_neither_copied_nor_reported(master, slave):
    fill(master, 2)
    good_end = len(master.log)
    fill(master, 2)
    master.log[good_end + 200] ^= 1
    client = slave.start().connect()
    wait_until(lambda: "cannot copy the master's log" in slave.log(), what="the complaint")
    assert client.max_offset("T") == 2
    assert max(master.reports) <= good_end


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (
            {"mappedFileSizeCommitLog": 2 * SEGMENT},
            "mappedFileSizeCommitLog is 65536 on the master",
        ),
        ({"haSecret": "a secret of the group"}, "cannot prove haSecret"),
    ],
)
def test_a_master_that_cannot_be_followed_is_not_dialled(master, slave, settings, cause):
    slave.restart(**settings)
    wait_until(lambda: cause in slave.log(), what="the refusal")
    assert master.reports == []
