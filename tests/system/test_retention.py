"""Deleting old messages, and living with a full disk."""

import contextlib
import os
import time

import pytest

from harness import wait_until
from harness.codes import Request, Result
from harness.small_disk import small_disk

pytestmark = pytest.mark.crocket_only

KIB, MIB = 1 << 10, 1 << 20
SEGMENT = 256 * KIB
BODY = 16 * KIB
SMALL = {
    "mappedFileSizeCommitLog": SEGMENT,
    "cleanResourceInterval": 50,
    "maxHashSlotNum": 16,
    "maxIndexNum": 21,
}
APACHE_LEVELS = dict.fromkeys(
    ["diskMaxUsedSpaceRatio", "diskSpaceCleanForciblyRatio", "diskSpaceWarningLevelRatio"]
)


def body(number):
    return b"%08d" % number + b"x" * BODY


def fill(client, count, first=0):
    client.fill("T", map(body, range(first, first + count)))


def assert_holds(client, first, end):
    assert [r.body for r in client.pull_all("T", offset=first)] == [*map(body, range(first, end))]


def segments(directory):
    return sorted(directory.glob("0*"))


def age(path, hours):
    then = time.time() - hours * 3600
    os.utime(path, (then, then))


def hours_from_now(*offsets):
    return ";".join(f"{(time.localtime().tm_hour + offset) % 24:02}" for offset in offsets)


def start(cluster, **settings):
    broker = cluster.broker(**SMALL | {"deleteWhen": hours_from_now(12)} | settings)
    client = broker.connect()
    client.create_topic("T", 1)
    return broker, client


def send_until_refused(client, first=0):
    """Returns the next message's number, and the reason given."""
    for number in range(first, first + 2000):
        if (reply := client.send("T", body(number))).code != Result.SUCCESS:
            assert reply.code == Result.SERVICE_NOT_AVAILABLE
            return number, reply.remark
    raise AssertionError("no send was refused")


def wait_for_send(client, number):
    wait_until(
        lambda: client.send("T", body(number)).code == Result.SUCCESS, what="sends to resume"
    )


def test_segments_expire_by_their_mtime_in_the_chosen_hours(cluster):
    broker, client = start(cluster, fileReservedTime="168 ", deleteWhen=hours_from_now(0, 1))
    fill(client, 50)
    first, second, *_ = segments(broker.store / "commitlog")
    age(second, 167)
    age(first, 169)
    wait_until(lambda: not first.exists(), what="the first segment to go")
    broker.restart()
    assert second.exists()
    client = broker.connect()
    low = client.min_offset("T")
    assert low == SEGMENT // BODY - 1
    reply = client.pull("T", offset=0)
    assert reply.code == Result.PULL_OFFSET_MOVED
    assert int(reply.fields["nextBeginOffset"]) == int(reply.fields["minOffset"]) == low
    assert_holds(client, low, 50)


def test_deleting_on_request_counts_what_groups_had_not_consumed(cluster):
    broker, client = start(cluster, fileReservedTime=0, mappedFileSizeConsumeQueue=200)
    fill(client, 50)
    wait_until(lambda: len(list(broker.store.glob("index/*"))) == 3, what="three index files")
    for group, offset in {"slow": 5, "done": 50}.items():
        client.pull("T", group=group).ok()
        client.commit_offset(group, "T", 0, offset)
    assert client.min_offset("T") == 0
    client.call(Request.DELETE_EXPIRED_COMMITLOG).ok()
    queue = broker.store / "consumequeue/T/0"
    wait_until(lambda: len(segments(queue)) == 1 and "deleted" in broker.log(), what="deletion")
    lost = client.min_offset("T") - 5
    assert f"deleted {lost} messages of topic T that group slow had not consumed" in broker.log()
    assert "group done had not" not in broker.log()
    table = client.call(Request.GET_BROKER_RUNTIME_INFO).ok().json()["table"]
    assert table["unconsumedMessagesDeleted"] == str(lost)

    wait_until(
        lambda: len(list((broker.store / "index").iterdir())) == 1, what="the index to shrink"
    )

    (stray := queue / ("0" * 20)).write_bytes(bytes(200))
    client.call(Request.CLEAN_EXPIRED_CONSUMEQUEUE).ok()
    wait_until(lambda: not stray.exists(), what="the stray queue file to go")


def test_a_cap_deletes_as_the_log_grows_without_waiting_for_the_interval(cluster):
    broker, client = start(
        cluster,
        maxStoreSize=32 * MIB,
        cleanResourceInterval=3_600_000,
        mappedFileSizeCommitLog=4 * MIB,
    )
    for _ in range(48):
        wait_until(lambda: client.send("T", bytes(MIB)).code == Result.SUCCESS, what="room")
    wait_until(lambda: len(segments(broker.store / "commitlog")) < 8, what="the log to shrink")
    assert len(client.pull_all("T", offset=client.min_offset("T"))) >= 6
    assert "whatever their age: maxStoreSize" in broker.log()


def test_a_cap_that_may_not_delete_refuses_sends_until_segments_expire(cluster):
    broker, client = start(cluster, maxStoreSize=4 * SEGMENT, cleanFileForciblyEnable=False)
    sent, reason = send_until_refused(client)
    assert "maxStoreSize" in reason
    assert_holds(client, 0, sent)

    def resumed():
        for path in segments(broker.store / "commitlog"):
            with contextlib.suppress(FileNotFoundError):
                age(path, 73)
        return client.send("T", body(sent)).code == Result.SUCCESS

    wait_until(resumed, what="sends to resume")


def test_a_floor_that_cannot_be_met_refuses_sends_from_the_start(cluster):
    _, client = start(cluster, diskMinFreeSpace=1 << 62)
    sent, reason = send_until_refused(client)
    assert sent == 0
    assert "diskMinFreeSpace" in reason


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk") as disk:
        yield disk


def start_on(disk, cluster, **settings):
    return start(cluster, prefix=disk.prefix, storePathRootDir=disk.path / "store", **settings)


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_full_disk_refuses_sends_but_serves_restarts_and_recovers(disk, cluster, end):
    broker, client = start_on(disk, cluster, cleanFileForciblyEnable=False)
    fill(client, 40)
    disk.fill()
    sent, reason = send_until_refused(client, 40)
    assert "No space left on device" in reason
    assert_holds(client, 0, sent)
    client.pull("T", group="g").ok()
    client.commit_offset("g", "T", 0, 7)
    log = disk.outside / "store/commitlog"
    wait_until(lambda: any(b"T@g" in p.read_bytes() for p in segments(log)[2:4]), what="a save")

    getattr(broker, end)()
    disk.fill()
    client = broker.start().connect()
    assert_holds(client, 0, sent)
    assert client.query_offset("g", "T") == 7
    sent, _ = send_until_refused(client, sent)

    disk.free()
    wait_for_send(client, sent)
    fill(client, 40, sent + 1)
    assert_holds(client, 0, sent + 41)


def test_sends_stop_at_the_warning_level_before_the_disk_is_full(disk, cluster):
    _, client = start_on(disk, cluster, cleanFileForciblyEnable=False, **APACHE_LEVELS)
    (disk.outside / "ballast").write_bytes(bytes(13 * MIB // 2))
    wait_until(lambda: "% full" in (client.send("T").remark or ""), what="a refusal")
    disk.free()
    wait_for_send(client, 0)


def test_a_disk_that_something_else_has_filled_is_cleaned_by_force(disk, cluster):
    broker, client = start_on(disk, cluster, **APACHE_LEVELS)
    fill(client, 200)
    broker.kill()
    disk.fill()
    client = broker.start().connect()
    wait_for_send(client, 200)
    assert "whatever their age: diskSpaceCleanForciblyRatio" in broker.log()
    client = broker.restart(cleanFileForciblyEnable=False).connect()
    assert 0 < client.min_offset("T") < 150
    assert_holds(client, client.min_offset("T"), 201)


def test_a_log_directory_on_a_nearly_full_disk_is_passed_over(disk, cluster, tmp_path):
    if os.statvfs(tmp_path).f_bavail < os.statvfs(tmp_path).f_blocks // 10:
        pytest.skip("needs a second disk that is under 90% full")
    (disk.outside / "ballast").write_bytes(bytes(15 * MIB // 2))
    paths = f"{disk.path}/log,{tmp_path}/log"
    _, client = start(
        cluster, prefix=disk.prefix, storePathCommitLog=paths, diskSpaceCleanForciblyRatio=92
    )
    fill(client, 100)
    assert [path.name for path in segments(disk.outside / "log")] in ([], ["0" * 20])
    assert os.statvfs(disk.outside).f_bavail > 0
    assert_holds(client, 0, 100)
