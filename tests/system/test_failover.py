"""A group that elects its master: who may write, and what survives a change of master."""

import resource
import subprocess

import pytest

from harness.client import GROUP
from harness.codes import Result
from harness.failover import log_end
from harness.paths import binary
from harness.preload import preload_env
from harness.replicas import cut_tail, delete_disk, wait_copied
from harness.waiting import wait_until

pytestmark = pytest.mark.crocket_only

LONG_MS = 60_000
REFUSALS = (Result.SYSTEM_ERROR, Result.SERVICE_NOT_AVAILABLE)


def send(broker, *bodies):
    with broker.connect() as client:
        for body in bodies:
            client.send("t", body).ok()


def held(broker):
    with broker.connect() as client:
        return [record.body for record in client.pull_all("t")]


def assert_all_hold(group, bodies):
    master = group.wait_caught_up()
    for member in group.running():
        wait_copied(master, member, "t")
        assert held(member) == bodies


def wait_refusing(broker, cause):
    """Asks with an invalid topic, so that nothing is stored while it still is the master."""
    with broker.connect() as client:
        wait_until(lambda: cause in (client.send("?").remark or ""), what=f"the cause '{cause}'")
        assert client.send("t").code == Result.SERVICE_NOT_AVAILABLE


def begin_unconfirmed(client, master, body):
    end = log_end(master)
    frame = client.send_frame("t", body, properties={"WAIT": "false"})
    opaque = client.begin(frame.code, frame.fields, frame.body)
    wait_until(lambda: log_end(master) > end, what="the message to be appended")
    return opaque


@pytest.fixture
def started(cluster, namesrv):
    """Starts a group whose members all hold one message."""

    def start(**options):
        group = cluster.failover_group(namesrv, **options)
        group.create_topic("t")
        send(master := group.master(), b"first")
        held(master)  # Makes the consumer group.
        return group, group.wait_caught_up()

    return start


@pytest.mark.threaded
@pytest.mark.parametrize(
    "flush", ["ASYNC_FLUSH", pytest.param("SYNC_FLUSH", marks=pytest.mark.full)]
)
def test_a_killed_master_is_replaced_and_rejoins(started, namesrv, flush):
    group, old = started(flushDiskType=flush)
    ids = {0 if m is old else k + 1: m.advertised for k, m in enumerate(group.members)}
    wait_until(lambda: namesrv.members(group.name) == ids, what="each to have its id")
    wait_refusing(group.followers()[0], f"not the master, which is {old.advertised}")
    old.kill()
    send(group.master(other_than=old), b"second")
    old.start()
    assert_all_hold(group, [b"first", b"second"])


@pytest.mark.threaded
def test_a_master_that_is_cut_off_refuses_and_drops_what_it_never_confirmed(started):
    group, old = started(relayed=True, slaveTimeout=LONG_MS)
    with old.connect() as client:
        group.network.isolate(old, silently=False)
        waiting = begin_unconfirmed(client, old, b"unconfirmed")
        assert held(old) == [b"first"]
        assert client.reply(waiting).code in REFUSALS
        wait_refusing(old, "majority")
        send(group.master(other_than=old), b"second")
        ahead = client.pull("t", offset=2)
        assert (ahead.code, ahead.fields["nextBeginOffset"]) == (Result.PULL_RETRY_IMMEDIATELY, "2")
    group.network.mend()
    assert_all_hold(group, [b"first", b"second"])


def test_a_paused_master_acknowledges_nothing_once_it_is_replaced(started):
    group, old = started()
    with old.connect() as client:
        client.max_offset("t")
        old.pause()
        frame = client.send_frame("t", b"late")
        waiting = client.begin(frame.code, frame.fields, frame.body)
        send(group.master(other_than=old), b"second")
        old.resume()
        assert client.reply(waiting).code in REFUSALS
    assert_all_hold(group, [b"first", b"second"])


def test_a_member_without_its_disk_cannot_lead_until_it_has_caught_up(started):
    group, master = started()
    wiped, behind = group.followers()
    behind.kill()
    send(master, b"on two disks")
    master.kill()
    wiped.kill()
    delete_disk(wiped)
    wiped.start()
    behind.start()
    wait_refusing(behind, "lost data")
    group.start()
    assert_all_hold(group, [b"first", b"on two disks"])


@pytest.mark.full
def test_a_member_with_a_damaged_log_cannot_lead_until_it_has_caught_up(started):
    group, master = started()
    damaged, behind = group.followers()
    behind.kill()
    end = log_end(master)
    send(master, b"on two disks")
    wait_copied(master, damaged, "t")
    damaged.stop()
    master.kill()
    cut_tail(damaged, end)
    damaged.start()
    behind.start()
    wait_refusing(behind, "lost data")
    group.start()
    assert_all_hold(group, [b"first", b"on two disks"])


@pytest.mark.full
def test_a_member_whose_state_file_is_damaged_copies_the_log_again(started):
    group, master = started()
    member = group.followers()[0]
    member.stop()
    state = member.store / "crocket" / "failover"
    state.write_bytes(state.read_bytes()[:-1])
    send(master, b"second")
    member.start()
    wait_until(lambda: member.log().count("following") > 1, what="it to follow again")
    assert "re-seeding" in member.log()
    assert_all_hold(group, [b"first", b"second"])


@pytest.mark.full
def test_a_master_that_finds_its_log_damaged_makes_way_and_is_healed(started):
    group, old = started()
    send(old, b"rotten", b"last")
    group.wait_caught_up()
    with min((old.store / "commitlog").iterdir()).open("r+b") as segment:
        segment.seek(segment.read().index(b"rotten") - 80)
        segment.write(bytes(90))
    with old.connect() as client:
        client.pull("t")
    group.master(other_than=old)
    wait_until(lambda: "re-seeding" in old.log(), what="it to start again empty")
    assert_all_hold(group, [b"first", b"rotten", b"last"])


@pytest.mark.full
@pytest.mark.threaded
def test_a_master_does_not_pass_on_damage_while_another_member_has_the_record(started):
    group, old = started()
    behind = group.followers()[0]
    behind.stop()
    send(old, b"rotten", b"last")
    group.wait_caught_up()
    with min((old.store / "commitlog").iterdir()).open("r+b") as segment:
        segment.seek(segment.read().index(b"rotten") - 80)
        segment.write(bytes(90))
    behind.start()
    wait_until(lambda: "re-seeding" in old.log(), what="it to start again empty")
    assert_all_hold(group, [b"first", b"rotten", b"last"])
    assert "being copied is damaged" not in behind.log()


@pytest.mark.full
def test_a_master_whose_disk_fails_makes_way(started):
    group, old = started()
    send(old, large := bytes(100_000))
    group.wait_caught_up()
    resource.prlimit(old.pid, resource.RLIMIT_FSIZE, (len(large), len(large)))
    with old.connect() as client:
        assert client.send("t", b"unwritten").code in REFUSALS
    send(group.master(other_than=old), b"second")
    old.kill()
    old.start()
    assert_all_hold(group, [b"first", large, b"second"])


@pytest.mark.full
@pytest.mark.threaded
@pytest.mark.parametrize(("call", "flush"), [("write", "ASYNC_FLUSH"), ("sync", "SYNC_FLUSH")])
def test_a_master_whose_disk_hangs_is_replaced_and_rejoins(started, tmp_path, call, flush):
    env = preload_env(tmp_path, "hanging_disk")
    group, old = started(env=env, flushDiskType=flush, syncFlushTimeout=1000)
    hang = old.store / f"hang-{call}"
    hang.touch()
    with old.connect() as client:
        frame = client.send_frame("t", b"stuck")
        waiting = client.begin(frame.code, frame.fields, frame.body)
        try:
            send(new := group.master(other_than=old), b"second")
        finally:
            hang.unlink()
        assert client.reply(waiting).code in REFUSALS
    assert "disk hangs" in old.log()
    # What was written before the sync hung may have reached the others.
    assert held(new) in ([b"first", b"second"], [b"first", b"stuck", b"second"])
    assert_all_hold(group, held(new))


@pytest.mark.threaded
def test_a_master_that_is_stopped_hands_over_with_the_latest_offsets(started):
    group, old = started()
    with old.connect() as client:
        for offset in (0, 1):
            client.commit_offset(GROUP, "t", 0, offset)
    old.stop()
    assert "handed over" in old.log()
    with group.master(other_than=old).connect() as client:
        assert client.query_offset(GROUP, "t") == 1


@pytest.mark.full
def test_five_members_outlast_two_and_refuse_after_three(started):
    group, master = started(size=5)
    bodies = [b"first"]
    for body in (b"second", b"third"):
        master.kill()
        master = group.master(other_than=master)
        send(master, body)
        bodies.append(body)
    group.followers()[0].kill()
    wait_refusing(master, "majority")
    group.start()
    assert_all_hold(group, bodies)


@pytest.mark.full
@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_whole_group_restarts_and_needs_only_a_majority(started, end):
    group, _ = started()
    for member in group.members:
        getattr(member, end)()
    for member in group.members[1:]:
        member.start()
    send(group.master(), b"second")
    assert_all_hold(group, [b"first", b"second"])


@pytest.mark.parametrize(
    "key", ["haSecret", pytest.param("brokerClusterName", marks=pytest.mark.full)]
)
def test_a_member_whose_setting_differs_names_it_in_its_refusals(started, key):
    group, master = started(haSecret="the secret of the group")
    odd = group.followers()[0]
    odd.kill()
    odd.settings[key] = "not_that_of_the_others"
    odd.start()
    wait_refusing(odd, f"differ in {key}")
    wait_refusing(odd, "no majority")
    send(master, b"second")


def test_a_member_leaves_its_group_only_when_told_to(started):
    group, master = started()
    for member in group.members:
        member.kill()
    for tool in ("repairStore", "handBackStore"):
        command = [binary("mqadmin"), tool, master.store]
        refused = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
        assert (refused.returncode, "belongs to a failover group" in refused.stderr) == (1, True)
    master.settings["enableDLegerCommitLog"] = False
    assert master.spawn().wait_exit() == 1
    assert "belongs to a failover group" in master.log()
    (master.store / "crocket" / "failover").unlink()
    master.start()
    send(master, b"alone")
    assert held(master) == [b"first", b"alone"]
