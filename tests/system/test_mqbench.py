"""mqbench counts only what a broker really did, and notices what it got wrong."""

import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Request, Result, binary, wait_until
from harness.mock_server import MockServer, answer

TOPIC = "bench"
QUEUES = 4


def command(namesrv, line):
    address = namesrv if isinstance(namesrv, str) else namesrv.address
    return [binary("mqbench"), "-n", address, "-t", TOPIC, *line.split()]


def run(namesrv, line):
    return subprocess.run(command(namesrv, line), capture_output=True, text=True, timeout=60)


def report(namesrv, line, status=0):
    done = run(namesrv, f"{line} --json")
    assert done.returncode == status, done
    return json.loads(done.stdout)


def causes(result):
    return {cause: entry["count"] for cause, entry in result["failures"].items()}


def stored(client):
    return sum(client.max_offset(TOPIC, queue) for queue in range(QUEUES))


def wait_stored(client, count):
    wait_until(lambda: stored(client) >= count, what=f"{count} stored messages")


@pytest.fixture
def topic(broker):
    return broker.create_topic(TOPIC, QUEUES)


@pytest.mark.threaded
def test_consume_finds_exactly_what_produce_was_acknowledged(cluster, namesrv, broker, topic):
    other = cluster.broker(namesrv, brokerName="broker-b")
    other.create_topic(topic, QUEUES)
    sent = report(namesrv, "produce --count 2000 --size 300")
    wait_stored(broker.connect(), 1000)
    wait_stored(other.connect(), 1000)

    read = report(namesrv, "consume --connections 3")

    for result in (sent, read):
        assert (result["messages"], result["body_bytes"], result["failed"]) == (2000, 600_000, 0)
        latencies = [result["latency_ms"][name] for name in ("p50", "p90", "p99", "p999", "max")]
        assert latencies[0] > 0
        assert latencies == sorted(latencies)
    assert read["digest"] == sent["digest"]
    part = report(namesrv, "consume --count 1999")
    assert part["messages"] == 1999
    assert part["digest"] != sent["digest"]


@pytest.mark.broker_settings(enablePropertyFilter=True)
def test_a_filter_finds_exactly_the_marked_messages(namesrv, client, topic):
    sent = report(namesrv, "produce --count 2000 --size 10 --mark 10")
    wait_stored(client, 2000)

    marked = report(namesrv, "consume --sql marked=1")

    assert 100 < marked["messages"] < 300
    assert marked.items() >= sent["marked"].items()
    assert report(namesrv, "consume --sql marked=0")["messages"] == 2000 - marked["messages"]
    assert report(namesrv, "consume --sql marked=2")["messages"] == 0


def test_messages_carry_what_the_java_client_gives_them(namesrv, client, topic):
    assert "messages    64 in" in run(namesrv, "produce --count 64").stdout
    wait_stored(client, 64)

    records = [record for queue in range(QUEUES) for record in client.pull_all(topic, queue)]

    assert {(len(record.body), record.properties["TAGS"]) for record in records} == {
        (1024, "mqbench")
    }
    assert len({record.properties["KEYS"] for record in records}) == 64
    assert len({bytes.fromhex(record.properties["UNIQ_KEY"]) for record in records}) == 64


def test_a_missing_topic_is_created_by_sending_but_not_by_reading(namesrv, broker, client):
    missing = run(namesrv, "consume")
    assert missing.returncode == 1
    assert f"topic {TOPIC} does not exist" in missing.stderr

    assert report(namesrv, "produce --count 40 --connections 1")["messages"] == 40
    wait_stored(client, 40)


def test_refusals_are_counted_by_cause_and_never_as_messages(namesrv, client, topic):
    result = report(namesrv, "produce --count 3 --in-flight 1 --size 4194305", status=1)

    assert (result["messages"], result["failed"], result["latency_ms"]) == (0, 3, {})
    assert causes(result) == {"MESSAGE_ILLEGAL": 3}
    assert stored(client) == 0


def test_consume_reports_a_wrong_body_and_a_foreign_message(namesrv, client, topic):
    report(namesrv, "produce --count 4")
    wait_stored(client, 4)
    (original,) = client.pull_all(topic)
    changed = original.body[:-1] + bytes([original.body[-1] ^ 1])
    client.send(topic, changed, properties={"KEYS": original.properties["KEYS"]}).ok()
    client.send(topic, b"an order").ok()
    wait_stored(client, 6)

    result = report(namesrv, "consume", status=1)

    assert result["messages"] == 4
    assert causes(result) == {"DAMAGED": 1, "FOREIGN": 1}


def test_a_fixed_rate_sends_its_schedule_and_no_sooner(namesrv, topic):
    result = report(namesrv, "produce --rate 200 --seconds 0.5")

    assert result["messages"] == 100
    assert result["seconds"] >= 0.495


def test_a_fixed_rate_charges_the_wait_for_a_slot_to_latency(namesrv, topic):
    """All are due at once and go one by one, so the last has waited for the whole run."""
    result = report(namesrv, "produce --rate 100000000 --count 200 --connections 1 --in-flight 1")

    assert result["messages"] == 200
    assert result["latency_ms"]["max"] == pytest.approx(result["seconds"] * 1000, abs=0.01)


def test_a_schedule_that_cannot_be_kept_is_counted_as_not_sent(namesrv, topic):
    line = "produce --rate 100000000 --seconds 1 --timeout 0.2 --connections 1 --in-flight 1"
    result = report(namesrv, line, status=1)

    assert causes(result)["NOT_SENT"] > 0
    assert result["messages"] + result["failed"] == 100_000_000


def test_an_interrupt_ends_the_run_with_a_report(namesrv, client, topic):
    line = "produce --rate 100 --seconds 60 --json"
    with subprocess.Popen(command(namesrv, line), stdout=subprocess.PIPE) as process:
        wait_stored(client, 1)
        process.send_signal(signal.SIGINT)
        messages = json.load(process.stdout)["messages"]

    assert process.returncode == 0
    assert 0 < messages < 6000
    wait_stored(client, messages)
    assert stored(client) == messages


def test_a_broker_that_dies_ends_the_run_as_a_failure(namesrv, broker, client, topic):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(report, namesrv, "produce --rate 100 --seconds 50", status=1)
        wait_stored(client, 1)
        broker.kill()

        assert set(causes(running.result())) == {"CONNECTION"}


def test_a_name_server_that_is_down_is_passed_over(cluster, namesrv, topic):
    down = cluster.namesrv(start=False)

    assert report(f"{down.address};{namesrv.address}", "produce --count 1")["messages"] == 1
    alone = run(down, "produce --count 1")
    assert alone.returncode == 1
    assert "no NameServer answered" in alone.stderr
    assert down.address in alone.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "say produce or consume"),
        ("publish", '"publish" is neither'),
        ("produce --count 0", '--count: "0" is not an integer'),
        ("produce --seconds nan", '--seconds: "nan" is not a number'),
        ("produce --rate", "--rate needs a value"),
        ("produce --speed 1", "unknown option --speed"),
        ("produce -t a/b", "a/b"),
        ("produce --size 16000000", "more than 1 GiB"),
        ("produce --mark 101", '--mark: "101" is not an integer in 1..100'),
        ("produce --sql a=1", "--sql is for consume"),
        ("consume --rate 5", "--rate is for produce only"),
    ],
)
def test_a_bad_command_line_is_named(cluster, line, cause):
    done = run(cluster.namesrv(start=False), line)

    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


@pytest.mark.crocket_only
def test_timers_are_awaited_and_an_early_or_missing_one_fails(namesrv, client, topic):
    report(namesrv, "produce --count 8 --delay 0.3")
    assert report(namesrv, "consume --timers --count 8")["messages"] == 8

    timer = client.pull_all(topic)[0]
    never = {"KEYS": timer.properties["KEYS"], "MQBENCH_DUE_MS": str(1 << 42)}
    client.fill(topic, [timer.body], properties=never)

    read = report(namesrv, "consume --timers --count 12 --timeout 1", status=1)
    assert (read["messages"], causes(read)) == (8, {"EARLY": 1, "MISSING": 3})


def test_following_times_only_new_messages_sent_at_a_rate(namesrv, client, topic):
    def follow(group, count, produce, status):
        with ThreadPoolExecutor(1) as pool:
            line = f"consume --follow -g {group} --count {count}"
            reading = pool.submit(report, namesrv, line, status)
            wait_until(lambda: client.consumer_ids(group), what="the consumer to join")
            return report(namesrv, f"produce --count {count} {produce}"), reading.result()

    _, unscheduled = follow("first", 5, "", status=1)
    sent, read = follow("second", 10, "--rate 1000", status=0)

    assert causes(unscheduled) == {"FOREIGN": 5}
    assert (read["messages"], read["digest"]) == (10, sent["digest"])
    assert 0 < read["latency_ms"]["p50"] <= read["latency_ms"]["max"] < 60_000


def test_a_pull_that_is_put_off_is_asked_again(namesrv, client, topic):
    report(namesrv, "produce --count 1")
    wait_stored(client, 1)
    found = client.pull(topic).ok()
    later = {"nextBeginOffset": "0", "minOffset": "0", "maxOffset": "1"}
    with MockServer() as mock:
        mock.handlers |= {
            Request.GET_MIN_OFFSET: lambda request: answer(request, offset="0"),
            Request.GET_MAX_OFFSET: lambda request: answer(request, offset="1"),
            Request.PULL_MESSAGE: lambda request: (
                answer(request, Result.PULL_RETRY_IMMEDIATELY, **later)
                if len(mock.seen(Request.PULL_MESSAGE)) < 3
                else answer(request, body=found.body, **found.fields)
            ),
        }

        assert report(mock.address, "consume")["messages"] == 1
