"""mqadmin checkStore and repairStore, on stores that real brokers wrote and then read."""

import hashlib
import struct
import subprocess
import zlib

import pytest

from harness import SERVERS, Request, binary, wait_until

pytestmark = pytest.mark.crocket_only

TOPIC = "orders"
SEGMENT = 256 << 10
SMALL_FILES = {"mappedFileSizeCommitLog": SEGMENT, "mappedFileSizeConsumeQueue": 2000}
COUNT = 400


def mqadmin(*args, status=0):
    command = [binary("mqadmin"), *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def fill_and_stop(broker):
    """Returns the records of queue 0, which span four segments."""
    client = broker.connect()
    client.create_topic(TOPIC, 2)
    bodies = (b"%04d" % n * 500 for n in range(COUNT))
    client.fill(TOPIC, bodies, properties={"KEYS": "k", "TAGS": "paid"})
    records = client.pull_all(TOPIC)
    broker.stop()
    return records


def overwrite(path, position, data=b"\xee" * 8):
    with path.open("r+b") as file:
        file.seek(position)
        file.write(data)


def hurt(broker, record):
    base, position = divmod(record.commit_log_offset, SEGMENT)
    overwrite(broker.store / "commitlog" / f"{base * SEGMENT:020}", position + 200)


def fingerprint(store):
    """Index files are large and sparse, so their times stand for their content."""
    return {
        path: (
            path.stat().st_mtime_ns,
            path.is_file()
            and path.parent.name != "index"
            and hashlib.sha256(path.read_bytes()).digest(),
        )
        for path in store.rglob("*")
    }


def offsets(broker, **options):
    return [record.queue_offset for record in broker.connect().pull_all(TOPIC, **options)]


@pytest.fixture
def broker(cluster):
    return cluster.broker(**SMALL_FILES)


def test_a_running_broker_keeps_the_tools_out_and_its_kill_is_no_damage(broker):
    for command in ("checkStore", "repairStore"):
        assert "another broker is using" in mqadmin(command, broker.store, status=1)
    broker.kill()
    output = mqadmin("checkStore", broker.store)
    assert "was not clean" in output and "No damage found" in output


def test_a_directory_that_is_no_store_is_refused_untouched(tmp_path):
    mqadmin("repairStore", tmp_path, status=1)
    mqadmin("checkStore", tmp_path / "absent", status=1)
    mqadmin("checkStore", status=2)
    assert not list(tmp_path.iterdir())


def test_check_and_a_dry_run_name_the_loss_and_change_nothing(broker):
    records = fill_and_stop(broker)
    hurt(broker, records[7])
    with (broker.store / "commitlog" / f"{SEGMENT:020}").open("r+b") as file:
        file.truncate(5000)
    before = fingerprint(broker.store)
    for output in (
        mqadmin("checkStore", broker.store, status=1),
        mqadmin("repairStore", broker.store, "--dryRun"),
    ):
        assert f"log offsets {records[7].commit_log_offset} to" in output
        assert "queue 0 of orders: offsets 7 to 7" in output
        assert "has 5000 bytes" in output
    assert fingerprint(broker.store) == before


def test_a_broker_asks_for_a_repair_until_it_has_had_one(broker):
    records = fill_and_stop(broker)
    hurt(broker, records[7])
    kept = [n for n in range(COUNT) if n != 7]
    client = broker.start().connect()
    client.pull(TOPIC, 0, 7)
    wait_until(lambda: "mqadmin repairStore" in broker.log(), what="the advice")
    broker.stop()
    assert "before starting Apache" in broker.log()
    assert "before starting Apache" in mqadmin("handBackStore", broker.store)

    mqadmin("repairStore", broker.store)
    (saved,) = (broker.store / "crocket/lost").iterdir()
    assert len(saved.read_bytes()) == records[7].size and b"\xee" * 8 in saved.read_bytes()
    before = fingerprint(broker.store)
    assert "No damage found" in mqadmin("repairStore", broker.store)
    assert fingerprint(broker.store) == before
    known = len(broker.log())
    assert offsets(broker.start()) == kept
    broker.stop()
    assert "repairStore" not in broker.log()[known:]


def test_a_damaged_index_is_found_and_rebuilt(broker):
    fill_and_stop(broker)
    (index,) = (broker.store / "index").iterdir()
    overwrite(index, 4000)
    assert "its slots do not match" in mqadmin("checkStore", broker.store, status=1)
    mqadmin("repairStore", broker.store)
    mqadmin("checkStore", broker.store)
    query = {"topic": TOPIC, "key": "k", "maxNum": 5, "beginTimestamp": 0, "endTimestamp": 1 << 62}
    assert len(broker.start().connect().call(Request.QUERY_MESSAGE, query).ok().records()) == 5


def test_the_config_file_names_the_logs_directories(cluster, tmp_path):
    broker = cluster.broker(storePathCommitLog=f"{tmp_path}/a,{tmp_path}/b", **SMALL_FILES)
    fill_and_stop(broker)
    assert "storePathCommitLog" in mqadmin("repairStore", broker.store, status=1)
    assert "No damage found" in mqadmin("checkStore", broker.store, "-c", broker.config_path)


def test_without_checkpoints_or_the_logs_start_metadata_comes_from_the_exports(broker):
    records = fill_and_stop(broker)
    broker.start().connect().commit_offset("test-group", TOPIC, 0, 300)
    broker.restart().kill()
    for name in ("crocket/checkpoint", "crocket/checkpoint.old", f"commitlog/{0:020}"):
        (broker.store / name).unlink()
    assert broker.spawn().wait_exit() != 0
    assert "mqadmin repairStore" in broker.log()
    mqadmin("repairStore", broker.store)
    kept = [record.queue_offset for record in records if record.commit_log_offset >= SEGMENT]
    assert offsets(broker.start(), offset=kept[0]) == kept
    assert broker.connect().query_offset("test-group", TOPIC) == 300


@pytest.mark.parametrize(
    ("writer", "reader"),
    [
        pytest.param("crocket", "apache-5.5.0", marks=pytest.mark.early),
        pytest.param("crocket", "apache-4.9.5", marks=pytest.mark.full),
        pytest.param("apache-5.5.0", "apache-5.5.0", marks=pytest.mark.full),
        pytest.param("apache-4.9.5", "apache-4.9.5", marks=pytest.mark.full),
    ],
)
def test_apache_recovers_a_repaired_log_to_its_end_and_pulls_past_the_gaps(cluster, writer, reader):
    first = cluster.broker(server=SERVERS[writer], **SMALL_FILES)
    records = fill_and_stop(first)
    assert "No damage found" in mqadmin("checkStore", first.store)
    lost = {0, 7, 8, 300, COUNT - 1}
    for n in lost:
        hurt(first, records[n])
    (first.store / "commitlog" / f"{SEGMENT:020}").unlink()
    lost |= {r.queue_offset for r in records if r.commit_log_offset // SEGMENT == 1}
    mqadmin("repairStore", first.store)
    mqadmin("checkStore", first.store)

    (first.store / "abort").touch()
    (first.store / "checkpoint").write_bytes(bytes(4096))
    apache = cluster.broker(server=SERVERS[reader], storePathRootDir=first.store, **SMALL_FILES)
    kept = [n for n in range(COUNT) if n not in lost]
    assert offsets(apache, subscription="paid") == kept
    # Without a filter, a gap within a segment repeats a neighbour for each lost message.
    assert offsets(apache) == sorted([*kept, 1, 9, 9, 301, COUNT - 2])
    client = apache.connect()
    client.fill(TOPIC, [b"new"])
    assert [record.body for record in client.pull_all(TOPIC, offset=COUNT)] == [b"new"]


@pytest.mark.broker_settings(**SMALL_FILES)
def test_a_checkpoint_that_ends_the_log_at_a_segments_last_byte_gives_way_to_its_backup(broker):
    records = fill_and_stop(broker)
    checkpoint, log_end_at = broker.store / "crocket/checkpoint", 40
    content = bytearray(checkpoint.read_bytes()[:-4])
    struct.pack_into(">q", content, log_end_at, records[-1].commit_log_offset | (SEGMENT - 1))
    checkpoint.write_bytes(content + struct.pack(">I", zlib.crc32(content)))

    client = broker.start().connect()
    assert "no log can end at offset" in broker.log()
    client.send(TOPIC, b"after", queue=0).ok()
    assert [r.body for r in client.pull_all(TOPIC)] == [*(r.body for r in records), b"after"]
