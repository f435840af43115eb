"""mqadmin's commands for dead letters."""

import json
import os
import re
import signal
import subprocess
import time
import uuid
import zlib
from functools import partial

import pytest

from harness import Request, wait_until
from harness.client import consumer_data
from harness.cluster import Cluster
from harness.commands import mqadmin_json, run_mqadmin
from harness.paths import binary
from harness.pops import pop


class Group:
    """A group with a topic of its own, that gives up on every message."""

    def __init__(self, namesrv, broker, pulls=True):
        self.name = f"group-{uuid.uuid4().hex[:8]}"
        self.broker, self.client = broker, broker.connect()
        self.topic = broker.create_topic(f"topic-{self.name}", 1)
        self.retries, self.dlq = f"%RETRY%{self.name}", f"%DLQ%{self.name}"
        self.namesrv = namesrv
        self.client.call(
            Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body={"groupName": self.name}
        ).ok()
        if pulls:
            subscriptions = {self.topic: "*", self.retries: "*"}
            self.client.heartbeat("member", [consumer_data(self.name, subscriptions)]).ok()

    def give_up(self, log_offset):
        before = self.client.max_offset(self.dlq)
        fields = {"group": self.name, "offset": log_offset, "delayLevel": -1, "unitMode": False}
        fields["originTopic"] = self.topic
        self.client.call(Request.CONSUMER_SEND_MSG_BACK, fields).ok()
        wait_until(lambda: self.client.max_offset(self.dlq) > before)

    def fail(self, bodies, **options):
        for body in bodies:
            offset_id = self.client.send(self.topic, body, **options).ok().fields["msgId"]
            self.give_up(int(offset_id[-16:], 16))
        self.broker.wait_routable(self.dlq)

    def ask(self, command, *args, status=0):
        address = self.namesrv.address
        return mqadmin_json(command, "-g", self.name, *args, namesrv_addr=address, status=status)

    def text(self, command, *args):
        return run_mqadmin(
            command, "-g", self.name, *args, namesrv_addr=self.namesrv.address
        ).stdout

    def replayed(self, count):
        wait_until(lambda: self.client.max_offset(self.retries) >= count)
        return self.client.pull_all(self.retries)


@pytest.fixture(scope="module")
def new_group(tmp_path_factory, server):
    with Cluster(tmp_path_factory.mktemp("cluster"), server) as cluster:
        namesrv = cluster.namesrv()
        yield partial(Group, namesrv, cluster.broker(namesrv))


@pytest.fixture
def group(new_group):
    return new_group()


@pytest.fixture
def pop_mode(server):
    """Apache makes %RETRY%group for every group that gives up, so that says nothing there."""
    return [] if server.name == "crocket" else ["--mode", "POP"]


def numbers(count):
    return [b"%d" % n for n in range(count)]


def test_a_replayed_letter_is_the_original_with_no_retries(group):
    properties = {"UNIQ_KEY": "ID1", "KEYS": "a b", "TAGS": "paid", "colour": "red"}
    packed = zlib.compress(b"order")
    group.fail([packed], properties=properties, sysFlag=1, flag=7, bornTimestamp=1234)
    [letter] = group.ask("listDlq")["messages"]
    assert (letter["msgId"], letter["originTopic"], letter["body"]) == ("ID1", group.topic, "order")
    assert group.text("listDlq").splitlines()[1].split()[1:4] == ["0", "ID1", group.topic]
    assert group.text("replayDlq").startswith("Replayed 1 dead letters")
    [copy] = group.replayed(1)
    assert (copy.body, copy.sys_flag & 1, copy.flag, copy.born_timestamp) == (packed, 1, 7, 1234)
    assert copy.reconsume_times == 0
    assert (properties | {"RETRY_TOPIC": group.topic}).items() <= copy.properties.items()
    assert group.client.max_offset(group.topic) == 1
    assert group.ask("listDlq")["messages"] == []
    assert len(group.ask("listDlq", "--all")["messages"]) == 1
    groups = mqadmin_json("listDlq", namesrv_addr=group.namesrv.address)["groups"]
    assert [(g["total"], g["waiting"]) for g in groups if g["group"] == group.name] == [(1, 0)]


def test_a_replay_goes_on_where_the_last_stopped(group):
    group.fail(numbers(40))
    assert [group.ask("replayDlq", *more)["replayed"] for more in (["-m", 35], [], [])] == [
        35,
        5,
        0,
    ]
    assert [r.body for r in group.replayed(40)] == numbers(40)
    assert group.ask("replayDlq", "--again", "-m", 2)["waiting"] == 38
    assert group.ask("listDlq", "-m", 1)["messages"][0]["body"] == "2"


def test_replaying_one_letter_skips_no_other(group):
    for n in range(3):
        group.fail([b"%d" % n], properties={"UNIQ_KEY": f"ID{n}"})
    assert group.ask("replayDlq", "-i", "ID2")["waiting"] == 3
    assert group.ask("replayDlq", "-b", group.broker.name, "-o", 0)["waiting"] == 2
    assert [r.body for r in group.replayed(2)] == [b"2", b"0"]
    alive = group.client.send(group.topic).ok().fields["msgId"]
    assert "not among the dead letters" in group.ask("replayDlq", "-i", alive, status=1)["error"]


@pytest.mark.crocket_only  # Apache takes sends to a topic that is not writable.
def test_a_refused_copy_stops_the_replay_at_its_letter(group):
    group.fail(numbers(2))
    group.client.create_topic(group.retries, 1, perm=4)
    refused = group.ask("replayDlq", status=1)
    assert (refused["replayed"], "not writable" in refused["error"]) == (0, True)
    group.client.create_topic(group.retries, 1)
    assert group.ask("replayDlq")["replayed"] == 2


@pytest.mark.crocket_only
def test_a_killed_replay_skips_nothing_and_a_later_letter_waits(group):
    group.fail([b"0"])
    letters = numbers(5000)
    for start in range(1, len(letters), 1000):
        group.client.send_batch(group.dlq, letters[start : start + 1000]).ok()
    command = [binary("mqadmin"), "replayDlq", "-g", group.name, "-n", group.namesrv.address]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as replay:
        while replay.poll() is None and group.client.max_offset(group.retries) < 100:
            pass
        replay.kill()
    begun = group.client.max_offset(group.retries)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as replay:
        while replay.poll() is None and group.client.max_offset(group.retries) < begun + 2:
            pass
        group.client.send(group.dlq, b"later").ok()
    assert replay.returncode == 0
    copies = [r.body for r in group.client.pull_all(group.retries)]
    assert list(dict.fromkeys(copies)) == letters
    assert len(copies) <= len(letters) + 32
    assert [m["body"] for m in group.ask("listDlq")["messages"]] == ["later"]


def test_a_popping_group_pops_its_letter_however_often_it_dies(new_group, pop_mode):
    group = new_group(pulls=False)
    group.client.fill(group.topic, [b"order"], properties={"UNIQ_KEY": "ID1"})
    for attempt in range(3):
        [popped] = wait_until(lambda: pop(group.client, group.topic, group=group.name, initMode=0))
        record = popped.record
        assert (record.body, record.topic, record.reconsume_times) == (b"order", group.topic, 0)
        assert record.properties["UNIQ_KEY"] == "ID1"
        group.give_up(record.commit_log_offset)
        group.broker.wait_routable(group.dlq)
        result = group.ask("replayDlq", *(pop_mode if attempt == 0 else []))
        assert (result["replayedForPop"], result["total"]) == (1, attempt + 1)
    assert group.client.max_offset(group.topic) == 1


def test_an_ordered_group_gets_its_letter_or_the_replay_fails(group, server):
    group.fail([b"order"])
    queue = {"topic": group.topic, "brokerName": group.broker.name, "queueId": 0}
    lock = {"consumerGroup": group.name, "clientId": "member", "mqSet": [queue]}
    group.client.call(Request.LOCK_BATCH_MQ, body=lock).ok()
    if server.name == "crocket":
        assert group.ask("replayDlq")["replayed"] == 1
        assert [r.body for r in group.replayed(1)] == [b"order"]
    else:
        assert "stop the group" in group.ask("replayDlq", status=1)["error"]


def test_a_group_that_pops_in_order_is_refused(new_group, pop_mode):
    group = new_group(pulls=False)
    config = {"groupName": group.name, "consumeMessageOrderly": True}
    group.client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body=config).ok()
    group.fail([b"order"])
    refused = group.ask("replayDlq", *pop_mode, status=1)
    assert ("pops in order" in refused["error"], refused["waiting"]) == (True, 1)


def test_an_export_is_whole_and_overwrites_nothing(group, tmp_path):
    group.fail([b"x" * 5000, b"\xff\xfe"])
    assert group.ask("listDlq")["messages"][0]["bodyTruncated"]
    path = tmp_path / "dead.jsonl"
    assert group.ask("exportDlq", "-f", path)["exported"] == 2
    first, second = map(json.loads, path.read_text().splitlines())
    assert (first["body"], second["bodyBase64"]) == ("x" * 5000, "//4=")
    assert "exists already" in group.ask("exportDlq", "-f", path, status=1)["error"]
    assert "cannot create" in group.ask("exportDlq", "-f", tmp_path / "a/b", status=1)["error"]
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.crocket_only
def test_a_purge_needs_consent_and_can_spare_waiting_letters(group):
    group.fail(numbers(3))
    assert "--yes" in group.ask("purgeDlq", status=1)["error"]
    assert group.ask("purgeDlq", "--dryRun", "--yes")["purged"] == 3
    group.ask("replayDlq", "-m", 1)
    assert group.ask("purgeDlq", "--replayed", "--yes")["purged"] == 1
    assert [m["body"] for m in group.ask("listDlq", "--all")["messages"]] == ["1", "2"]
    assert group.text("purgeDlq", "--yes").startswith("Purged 2 ")
    group.fail([b"new"])
    assert group.ask("replayDlq", "--again")["replayed"] == 1
    assert [r.body for r in group.replayed(2)] == [b"0", b"new"]


@pytest.mark.crocket_only
def test_a_purge_can_spare_what_came_after_an_export(group, tmp_path):
    group.fail(numbers(2))
    [queue] = group.ask("exportDlq", "-f", tmp_path / "dead")["queues"]
    group.fail([b"later"])
    exported = ("-b", queue["brokerName"], "--before", queue["maxOffset"])
    assert "2 of them not replayed" in group.text("purgeDlq", *exported, "--dryRun")
    assert [group.ask("purgeDlq", *exported, "--yes")["purged"] for _ in range(2)] == [2, 0]
    assert [m["body"] for m in group.ask("listDlq", "--all")["messages"]] == ["later"]


@pytest.mark.crocket_only
def test_letters_out_of_reach_are_not_taken_for_none(cluster, namesrv, tmp_path):
    first, second = (cluster.broker(namesrv, brokerName=name) for name in ("a", "b"))
    group = Group(namesrv, first)
    group.fail([b"order"])
    second.create_topic(group.dlq, 1, perm=2)
    refused = group.ask("exportDlq", "-f", tmp_path / "dead", status=1)
    assert "not readable on broker b" in refused["error"]
    assert group.ask("listDlq", "-b", "a")["total"] == 1
    first.stop()
    second.stop()
    wait_until(lambda: not namesrv.members("a") and not namesrv.members("b"))
    for command in ("listDlq", "consumerProgress"):
        for flags in ([], ["-g", group.name]):
            failed = mqadmin_json(command, *flags, namesrv_addr=namesrv.address, status=1)
            assert "no broker is registered" in failed["error"]


@pytest.mark.crocket_only
def test_a_slow_replay_shows_progress_apart_from_its_result(group):
    group.fail([b"0"])
    for _ in range(5):
        group.client.send_batch(group.dlq, numbers(1000)).ok()
    screen, terminal = os.openpty()
    command = [binary("mqadmin"), "replayDlq", "-g", group.name, "-n", group.namesrv.address]
    with subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE, stderr=terminal) as replay:
        os.close(terminal)
        while replay.poll() is None and group.client.max_offset(group.retries) < 2:
            pass
        replay.send_signal(signal.SIGSTOP)
        time.sleep(0.3)  # What makes a job slow is the time that passes.
        replay.send_signal(signal.SIGCONT)
        assert json.loads(replay.communicate()[0])["replayed"] == 5001
    with open(screen, "rb", buffering=0) as shown:
        assert re.match(rb"\d+ of 5001 letters replayed\r\x1b\[K", shown.read(4096))


@pytest.mark.crocket_only
@pytest.mark.parametrize("command", ["deleteTopic", "deleteSubGroup"])
def test_the_place_goes_with_a_deleted_topic(group, command):
    group.fail(numbers(2))
    group.ask("replayDlq")
    subject = ("-t", group.dlq) if command == "deleteTopic" else ("-g", group.name)
    run_mqadmin(command, *subject, "-c", "DefaultCluster", namesrv_addr=group.namesrv.address)
    group.fail(numbers(3))
    listed = group.ask("listDlq")
    assert (listed["total"], listed["waiting"]) == (3, 3)


@pytest.mark.crocket_only
def test_a_failed_rewind_does_not_advise_dropping_again(cluster, namesrv):
    master, _ = cluster.group(namesrv)
    group = Group(namesrv, master)
    group.fail(numbers(2))
    group.ask("replayDlq")
    master.stop()
    wait_until(lambda: 0 not in namesrv.members(master.name))
    flags = ("-g", group.name, "--again")
    failed = run_mqadmin("replayDlq", *flags, namesrv_addr=namesrv.address, status=1)
    assert "without --again" not in failed.stderr


def test_a_group_without_letters_says_so(group):
    assert group.ask("listDlq")["total"] == 0
    assert "has no dead letters" in group.ask("replayDlq", status=1)["error"]


@pytest.mark.crocket_only
def test_the_place_outlasts_a_restart_where_groups_are_not_made_on_demand(cluster, namesrv):
    group = Group(namesrv, cluster.broker(namesrv, autoCreateSubscriptionGroup=False))
    group.fail(numbers(3))
    group.ask("replayDlq", "-m", 2)
    group.broker.restart().wait_routable(group.dlq)
    assert group.ask("replayDlq")["replayed"] == 1
    copies = group.broker.connect().pull_all(group.retries, group=group.name)
    assert [r.body for r in copies] == numbers(3)
