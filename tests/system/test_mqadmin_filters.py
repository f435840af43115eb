"""mqadmin's commands for filter scripts."""

import json
import subprocess

import pytest

from harness import binary, wait_until

pytestmark = pytest.mark.crocket_only

TOPIC = "orders"
SCRIPT = "-- 大单\nreturn function(m)\n  return tonumber(m.body) % 10 == 0\nend\n"
EVERYWHERE = "-c DefaultCluster -s tens"


@pytest.fixture
def add_broker(cluster, namesrv):
    socket = cluster.filtersrv().socket_path
    return lambda name: cluster.broker(
        namesrv, brokerName=name, enablePropertyFilter=True, filterServerSocket=socket
    )


@pytest.fixture
def broker(add_broker):
    return add_broker("broker-a")


@pytest.fixture
def mqadmin(namesrv, tmp_path):
    def run(line, script=SCRIPT, status=0):
        (tmp_path / "s.lua").write_bytes(script.encode() if isinstance(script, str) else script)
        command = [binary("mqadmin"), *line.split(), "-n", namesrv.address]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert done.returncode == status, done.stderr
        return done

    return run


def rows(done):
    return [line.split() for line in done.stdout.splitlines()[1:]]


def store(broker, bodies, queue=0):
    client = broker.connect()
    for body in bodies:
        client.send(TOPIC, str(body).encode(), queue=queue).ok()
    wait_until(lambda: client.max_offset(TOPIC, queue) == len(bodies))


def test_a_script_is_stored_listed_and_deleted_on_every_master(mqadmin, broker, add_broker):
    other = add_broker("broker-b")
    mqadmin(f"updateFilter {EVERYWHERE} -f s.lua", script="\ufeff" + SCRIPT)

    listed = sorted(row[:3] for row in rows(mqadmin("filterList -c DefaultCluster")))
    size = str(len(SCRIPT.encode()))
    assert listed == sorted([each.address, "tens", size] for each in (broker, other))
    assert mqadmin(f"filterList {EVERYWHERE}").stdout == SCRIPT

    assert json.loads(mqadmin(f"filterList {EVERYWHERE} --json").stdout)["source"] == SCRIPT
    scripts = json.loads(mqadmin("filterList -c DefaultCluster --json").stdout)["scripts"]
    assert [(script["name"], script["size"]) for script in scripts] == [("tens", int(size))] * 2

    mqadmin(f"updateFilter -b {other.address} -s tens -f s.lua", script=SCRIPT + "-- newer")
    assert "different versions" in mqadmin(f"filterList {EVERYWHERE}", status=1).stderr

    mqadmin(f"deleteFilter -b {other.address} -s tens")
    assert broker.address in mqadmin(f"deleteFilter {EVERYWHERE}").stdout
    assert rows(mqadmin("filterList -c DefaultCluster")) == []
    assert "no script tens" in mqadmin(f"deleteFilter {EVERYWHERE}", status=1).stderr


def test_a_script_that_does_not_load_leaves_the_old_one(mqadmin, broker):
    mqadmin(f"updateFilter {EVERYWHERE} -f s.lua")

    refused = mqadmin(f"updateFilter {EVERYWHERE} -f s.lua", script="\n\nreturn +", status=1)

    assert ":3:" in refused.stderr
    assert mqadmin(f"filterList {EVERYWHERE}").stdout == SCRIPT


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (b"\n", "s.lua is empty"),
        (SCRIPT.encode("utf-16"), "s.lua:1: this is not UTF-8"),
        (b"\nreturn 'caf\xe9'", "s.lua:2: this is not UTF-8"),
        (b"-" * 65537, "larger than 65536 bytes"),
    ],
    ids=["empty", "utf-16", "latin-1", "large"],
)
def test_a_file_that_holds_no_script_is_refused(mqadmin, script, cause):
    assert cause in mqadmin(f"updateFilter {EVERYWHERE} -f s.lua", script=script, status=1).stderr


def test_a_file_or_a_stored_script_is_tried_on_each_queue(mqadmin, broker):
    broker.create_topic(TOPIC, 3)
    store(broker, range(70))
    store(broker, [1, 20], queue=2)

    *tried, summary = rows(mqadmin(f"testFilter -t {TOPIC} -f s.lua"))

    matches = [(int(row[1]), int(row[2])) for row in tried if row[3] == "true"]
    assert matches == [*((0, offset) for offset in range(0, 70, 10)), (2, 1)]
    assert " ".join(summary) == "8 of 72 messages matched."
    assert "tens" in mqadmin(f"testFilter -t {TOPIC} -s tens", status=1).stderr

    mqadmin(f"updateFilter {EVERYWHERE} -f s.lua")
    part = rows(mqadmin(f"testFilter -t {TOPIC} -s tens -b broker-a -i 0 -o 9 -c 2"))
    assert [row[2:4] for row in part[:-1]] == [["9", "false"], ["10", "true"]]


def test_a_trial_ends_at_the_message_on_which_the_script_fails(mqadmin, broker):
    broker.create_topic(TOPIC, 1)
    store(broker, [10, "ten", 20])

    done = mqadmin(f"testFilter -t {TOPIC} -f s.lua", status=1)

    assert [row[2:4] for row in rows(done)] == [["0", "true"]]
    assert "queue 0 of broker-a: offset 1: " in done.stderr
    assert "arithmetic" in done.stderr
    result = json.loads(mqadmin(f"testFilter -t {TOPIC} -f s.lua --json", status=1).stdout)
    assert [(m["queueOffset"], m["matched"]) for m in result["messages"]] == [(0, True)]
    assert "arithmetic" in result["error"]
