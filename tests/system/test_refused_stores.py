"""A store that Crocket cannot serve is refused, by name and untouched."""

import json
import struct
import zlib

import pytest

pytestmark = pytest.mark.crocket_only
SEGMENT_SIZE = 1 << 16
FIRST_FILE = "0" * 20
APACHE_STORE = {
    "lock": b"lock",
    "abort": b"",
    "abort.bak": b"",
    "checkpoint": bytes(4096),
    f"commitlog/{FIRST_FILE}": bytes(SEGMENT_SIZE),
    "compaction/position-checkpoint": b"{}",
    "config/topicQueueMapping.json": b'{"topicQueueMappingInfoMap":{}}',
    "rocksdbstore/CURRENT": b"MANIFEST-000005\n",
    "rocksdbstore/000004.log": b"",
}
NEWER_FORMAT = b"crocket\n" + struct.pack(">I", 2)


def topic_with(attribute, value):
    topics = {"topicConfigTable": {"orders": {"attributes": {attribute: value}}}}
    return json.dumps(topics).encode()


# The file that gives it away, its content, and what the refusal has to say.
REFUSALS = [
    ("consumequeue/CURRENT", b"x", ["queues in RocksDB", "storeType=default"]),
    ("consumequeue_rocksdb/CURRENT", b"x", ["queues in RocksDB", "consumequeue_rocksdb"]),
    ("config/topics/CURRENT", b"x", ["metadata in RocksDB", "rocksDBConfigToJson"]),
    ("config/users/CURRENT", b"x", ["access rules in RocksDB", "config/users"]),
    ("kvStore/CURRENT", b"x", ["POP state in RocksDB", "exportPopRecord"]),
    ("rocksdbstore/000009.sst", b"x", ["RocksDB", "000009.sst"]),
    ("rocksdbstore/000004.log", b"x", ["RocksDB", "000004.log"]),
    ("dledger-n0/currterm", b"x", ["DLedger", "dledger-n0", "drain"]),
    (f"batchconsumequeue/orders/0/{FIRST_FILE}", b"x", ["batch queues", "orders"]),
    (f"compaction/compactionLog/orders/0/{FIRST_FILE}", b"x", ["compacted queues", "orders"]),
    (f"consumequeue/%LMQ%a/0/{FIRST_FILE}", b"x", ["LMQ", "%LMQ%a"]),
    ("config/topics.json", topic_with("queue.type", "BatchCQ"), ["batch queues", "orders"]),
    ("config/topics.json", topic_with("cleanup.policy", "COMPACTION"), ["compacted", "orders"]),
    ("config/topics.json", b'{"topicConfigTable":', ["topics.json is damaged", "backup"]),
    (
        "config/topicQueueMapping.json",
        b'{"topicQueueMappingInfoMap":{"orders":{}}}',
        ["static topics", "orders"],
    ),
    (f"commitlog/{FIRST_FILE}", bytes(4096), ["4096 bytes", "mappedFileSizeCommitLog=65536"]),
    (f"commitlog/{FIRST_FILE}", bytes(70000), ["70000 bytes", "mappedFileSizeCommitLog=65536"]),
    (f"consumequeue/a/0/{FIRST_FILE}", bytes(200), ["200 bytes", "mappedFileSizeConsumeQueue"]),
    (f"consumequeue/.a/0/{FIRST_FILE}", b"", ["impossible topic", "move that file away"]),
    (f"consumequeue/a/0/{6 * 10**18:020}", b"", ["impossible topic or offset", "06000000"]),
    (
        "crocket/checkpoint",
        NEWER_FORMAT + struct.pack(">I", zlib.crc32(NEWER_FORMAT)),
        ["format 2", "newer release"],
    ),
]


def broker_on(cluster, files):
    broker = cluster.broker(start=False, mappedFileSizeCommitLog=SEGMENT_SIZE)
    for name, content in files.items():
        (broker.store / name).parent.mkdir(parents=True, exist_ok=True)
        (broker.store / name).write_bytes(content)
    return broker


def contents(store):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in store.rglob("*")
    }


def assert_refused(broker, words):
    before = contents(broker.store)
    assert broker.spawn().wait_exit() == 1
    assert [word for word in words if word not in broker.log()] == []
    assert contents(broker.store) == before


@pytest.mark.parametrize(("name", "content", "words"), REFUSALS, ids=[row[0] for row in REFUSALS])
def test_what_cannot_be_served_is_refused_untouched(cluster, name, content, words):
    assert_refused(broker_on(cluster, {**APACHE_STORE, name: content}), words)


def test_queues_without_their_log_are_refused_untouched(cluster, tmp_path):
    broker = broker_on(cluster, {**APACHE_STORE, f"consumequeue/a/0/{FIRST_FILE}": b""})
    broker.settings["storePathCommitLog"] = tmp_path / "elsewhere"
    assert_refused(broker, ["no log", "storePathCommitLog"])
    assert not (tmp_path / "elsewhere").exists()


def test_what_every_store_of_apache_5_has_is_no_reason_to_refuse(cluster):
    broker = broker_on(cluster, APACHE_STORE).start()
    broker.connect().send("orders").ok()
    broker.stop()
    assert (broker.store / "rocksdbstore/CURRENT").exists()
    assert not (broker.store / "abort").exists()
