"""Reading the JSON files under config/, and mqadmin handBackStore. No JVM: see test_switch.py."""

import json
import shutil
import socket
import struct
import subprocess
import time

import pytest

from harness import Request, Result, binary
from harness.records import MAGIC_V1, encode_properties, masked_crc, sized
from harness.transactions import COMMIT, HALF, OP, PRODUCERS, QUICK, checked, producer_of

pytestmark = pytest.mark.crocket_only

NOW_MS = int(time.time() * 1000)
TOPICS = b'{"topicConfigTable":{"orders":{"readQueueNums":2,"writeQueueNums":2,"later":[1]}}}'
GROUPS = b"""{"subscriptionGroupTable":{"g":{"retryMaxTimes":3,"attributes":{"new":"1"},"x":true}},
"forbiddenTable":{"g":{"secrets":4,"orders":0}}}"""
OFFSETS = b'{"offsetTable":{\n\t"orders@g":{0:2,1:9},"rmq_sys_OTHER@CID_RMQ_SYS_OTHER":{0:0}}}'
DAMAGED = {"empty": b"", "nuls": bytes(len(OFFSETS)), "cut": OFFSETS[:30], "other": TOPICS}


def config(broker, name):
    return broker.store / "config" / name


def table(broker, name, key):
    return json.loads(config(broker, name).read_text())[key]


def config_files(broker):
    return {path.name: path.read_bytes() for path in (broker.store / "config").iterdir()}


def is_marked(broker):
    return (broker.store / "commitlog" / "crocket.open").exists()


def hand_back(*words):
    command = [binary("mqadmin"), "handBackStore", *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def encode_record(topic, queue_offset, log_offset, body=b"body", properties=None, commits=None):
    """`commits` is the log offset of a half message."""
    sys_flag = 0 if commits is None else COMMIT
    time_and_host = struct.pack(">q4Bi", NOW_MS, 127, 0, 0, 1, 10911)
    rest = struct.pack(
        ">IiiiqqI", MAGIC_V1, masked_crc(body), 0, 0, queue_offset, log_offset, sys_flag
    )
    rest += time_and_host * 2 + struct.pack(">iq", 0, commits or 0)
    rest += sized("i", body) + sized("B", topic.encode())
    rest += sized("H", encode_properties(properties or {}).encode())
    return struct.pack(">i", 4 + len(rest)) + rest


def write_log(broker, topics):
    """One record for each topic named, as Apache would have written them."""
    log = b""
    for number, topic in enumerate(topics):
        log += encode_record(topic, topics[:number].count(topic), len(log))
    write_segment(broker, log)


def write_segment(broker, log):
    path = broker.store / "commitlog" / ("0" * 20)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as segment:
        segment.write(log)
        segment.truncate(broker.settings["mappedFileSizeCommitLog"])


@pytest.fixture
def theirs(cluster):
    """A broker, not yet started, whose store is Apache's: three messages, two of them consumed."""
    broker = cluster.broker(start=False)
    write_log(broker, ["orders"] * 3)
    config(broker, "").mkdir()
    config(broker, "topics.json").write_bytes(TOPICS)
    config(broker, "subscriptionGroup.json").write_bytes(GROUPS)
    config(broker, "consumerOffset.json").write_bytes(OFFSETS)
    return broker


@pytest.fixture
def ours(theirs):
    theirs.start().stop()
    return theirs


@pytest.mark.parametrize("flush", ["ASYNC_FLUSH", "SYNC_FLUSH"])
def test_an_import_survives_a_kill_with_its_unknown_fields(theirs, flush):
    config(theirs, "consumerFilter.json").write_bytes(b"not ours")
    theirs.restart(flushDiskType=flush).kill()
    for name in ("topics.json", "subscriptionGroup.json", "consumerOffset.json"):
        config(theirs, name).unlink(missing_ok=True)
    client = theirs.start().connect()
    assert len(client.pull_all("orders", group="g")) == 3
    theirs.stop()
    assert table(theirs, "topics.json", "topicConfigTable")["orders"]["later"] == [1]
    group = table(theirs, "subscriptionGroup.json", "subscriptionGroupTable")["g"]
    assert (group["retryMaxTimes"], group["attributes"], group["x"]) == (3, {"new": "1"}, True)
    assert table(theirs, "subscriptionGroup.json", "forbiddenTable") == {"g": {"secrets": 4}}
    assert table(theirs, "consumerOffset.json", "offsetTable") == {
        "orders@g": {"0": 2, "1": 0},  # Queue 1 is empty, so its offset was lowered.
        "rmq_sys_OTHER@CID_RMQ_SYS_OTHER": {"0": 0},
    }
    assert config(theirs, "consumerFilter.json").read_bytes() == b"not ours"


@pytest.mark.parametrize("damage", DAMAGED)
def test_a_damaged_file_falls_back_on_its_backup(theirs, damage):
    config(theirs, "consumerOffset.json").write_bytes(DAMAGED[damage])
    config(theirs, "consumerOffset.json.bak").write_bytes(OFFSETS)
    assert theirs.start().connect().query_offset("g", "orders") == 2
    assert f"last good copy, {config(theirs, 'consumerOffset.json.bak')}" in theirs.log()
    theirs.stop()
    assert b"orders@g" in config(theirs, "consumerOffset.json.bak").read_bytes()
    assert config(theirs, "consumerOffset.json.rejected").read_bytes() == DAMAGED[damage]


@pytest.mark.parametrize("damage", DAMAGED)
@pytest.mark.parametrize("copies", [[""], [".bak"], ["", ".bak"]])
def test_with_no_good_copy_the_start_stops_until_it_is_repaired(theirs, damage, copies):
    path = config(theirs, "consumerOffset.json")
    path.unlink()
    for suffix in copies:
        path.with_name(path.name + suffix).write_bytes(DAMAGED[damage])
    before = config_files(theirs)
    assert theirs.spawn().wait_exit() == 1
    assert str(path) in theirs.log()
    assert "restore the file from a backup" in theirs.log()
    assert config_files(theirs) == before
    assert not is_marked(theirs)
    path.write_bytes(OFFSETS)
    assert theirs.start().connect().query_offset("g", "orders") == 2


def test_a_damaged_file_stops_the_start_of_a_store_without_messages_too(theirs):
    shutil.rmtree(theirs.store / "commitlog")
    config(theirs, "consumerOffset.json").write_bytes(DAMAGED["cut"])
    assert theirs.spawn().wait_exit() == 1
    assert "restore the file from a backup" in theirs.log()


def test_starting_without_offsets_is_never_silent(theirs):
    config(theirs, "consumerOffset.json").unlink()
    assert "starting with no consumer offsets" in theirs.start().log()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("topics.json", TOPICS.replace(b":2,", b":-2,"), "topic orders: readQueueNums"),
        ("subscriptionGroup.json", GROUPS.replace(b":3", b':"few"'), "group g: retryMaxTimes"),
        ("consumerOffset.json", OFFSETS.replace(b"0:2", b"0:2.5"), "orders@g: 0:2.5 is not"),
    ],
)
def test_a_bad_value_stops_the_start_and_is_named(ours, name, content, cause):
    config(ours, name).write_bytes(content)
    before = config_files(ours)
    assert ours.spawn().wait_exit() == 1
    assert cause in ours.log()
    assert config_files(ours) == before
    assert not is_marked(ours)


def test_only_the_file_edited_after_a_clean_stop_is_imported(ours):
    config(ours, "consumerOffset.json").write_text('\ufeff{"offsetTable":{"orders@h":{0:1}}}\r\n')
    earlier = len(ours.log())
    client = ours.start().connect()
    assert client.query_offset("h", "orders") == 1
    assert ours.log()[earlier:].count("imported") == 1
    ours.stop()
    assert table(ours, "consumerOffset.json", "offsetTable") == {"orders@h": {"0": 1}}


def test_an_edit_removes_groups_but_never_a_topic(ours):
    config(ours, "topics.json").write_text('{"topicConfigTable":{"new":{"perm":4}}}')
    config(ours, "subscriptionGroup.json").write_text('{"subscriptionGroupTable":{}}')
    client = ours.start().connect()
    assert len(client.pull_all("orders")) == 3
    assert "keeping topic orders" in ours.log()
    assert client.send("new").code == Result.NO_PERMISSION
    groups = client.call(Request.GET_ALL_SUBSCRIPTIONGROUP_CONFIG).ok().json()
    assert "g" not in groups["subscriptionGroupTable"]
    assert groups["forbiddenTable"] == {}


def test_an_edit_after_a_kill_is_set_aside_with_a_warning(ours):
    ours.start().kill()
    edit = b'{"offsetTable":{"orders@g":{0:1}}}'
    config(ours, "consumerOffset.json").write_bytes(edit)
    assert ours.start().connect().query_offset("g", "orders") == 2
    assert "consumerOffset.json has changed, but the last stop was not clean" in ours.log()
    assert config(ours, "consumerOffset.json.rejected").read_bytes() == edit


@pytest.mark.parametrize("damage", DAMAGED)
def test_damage_after_a_clean_stop_is_mended_from_the_log(ours, damage):
    config(ours, "consumerOffset.json").write_bytes(DAMAGED[damage])
    config(ours, "consumerOffset.json.bak").unlink()
    assert ours.start().connect().query_offset("g", "orders") == 2
    assert "last good copy, which is in the log" in ours.log()


def test_a_failed_start_after_a_kill_still_keeps_apache_out(ours):
    ours.start().kill()
    with socket.create_server(("127.0.0.1", ours.port)):
        assert ours.spawn().wait_exit() == 1
    assert is_marked(ours)


@pytest.mark.parametrize("with_config", [False, True])
def test_hand_back_exports_what_a_killed_broker_had_only_in_its_log(ours, with_config):
    ours.start().connect().create_topic("late")
    ours.kill()
    shutil.rmtree(ours.store / "config")
    result = hand_back(ours.store, *(["-c", ours.config_path] if with_config else []))
    assert result.returncode == 0, result.stderr
    assert not is_marked(ours)
    assert set(table(ours, "topics.json", "topicConfigTable")) == {"orders", "late"}
    assert table(ours, "consumerOffset.json", "offsetTable")["orders@g"]["0"] == 2
    assert len(ours.start().connect().pull_all("orders")) == 3


def test_a_repair_after_a_kill_still_keeps_apache_out(ours):
    ours.start().kill()
    with (ours.store / "commitlog" / ("0" * 20)).open("r+b") as segment:
        segment.write(bytes(8))
    subprocess.run([binary("mqadmin"), "repairStore", ours.store], timeout=60)
    assert list((ours.store / "crocket" / "lost").iterdir())
    assert is_marked(ours)


def test_hand_back_refuses_a_running_broker_and_a_wrong_directory(ours, tmp_path):
    running, wrong = hand_back(ours.start().store), hand_back(tmp_path / "typo")
    assert (running.returncode, wrong.returncode, hand_back().returncode) == (1, 1, 2)
    assert "another broker is using" in running.stderr
    assert is_marked(ours)
    assert "has no commitlog" in wrong.stderr
    assert not (tmp_path / "typo").exists()


def test_of_apaches_halves_and_their_copies_only_the_undecided_are_checked(theirs):
    log, topics = bytearray(), []

    def add(topic, body, properties, commits=None):
        log_offset = len(log)
        log.extend(encode_record(topic, topics.count(topic), log_offset, body, properties, commits))
        topics.append(topic)
        return log_offset

    def half(name, **more):
        properties = {
            "UNIQ_KEY": name,
            "PGROUP": PRODUCERS,
            "REAL_TOPIC": "orders",
            "REAL_QID": "0",
        }
        return add(HALF, name.encode(), properties | more)

    half("op names the original")
    original = half("commit names the original")
    half("undecided")
    half("undecided", TRANSACTION_CHECK_TIMES="4")
    half("op names the original", TRANSACTION_CHECK_TIMES="1")
    half("commit names the original", TRANSACTION_CHECK_TIMES="1")
    half("listed first")
    half("listed second")
    add("orders", b"op lost", {}, commits=half("op lost"))
    add("orders", b"commit names the original", {}, commits=original)
    add(OP, b"0,", {"TAGS": "d"})
    add(OP, b"6,7,", {"TAGS": "d"})
    write_segment(theirs, log)
    cursors = {f"{HALF}@CID_RMQ_SYS_TRANS": {"0": 2}, f"{OP}@CID_RMQ_SYS_TRANS": {"0": 1}}
    config(theirs, "consumerOffset.json").write_text(json.dumps({"offsetTable": cursors}))

    producer = producer_of(theirs.restart(**QUICK, transactionCheckMax=1000))
    checks = [checked(producer) for _ in range(2)]
    seen = [(check.queue_offset, check.properties["TRANSACTION_CHECK_TIMES"]) for check in checks]
    assert seen == [(3, "5"), (3, "6")]
    assert [op.body for op in producer.pull_all(OP, offset=2)] == [b"4", b"5", b"6", b"7", b"8"]
