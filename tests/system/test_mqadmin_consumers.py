"""mqadmin's commands on running consumers and producers."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Request
from harness.paths import binary
from harness.wire import Frame


def test_consumers_and_their_subscriptions_are_listed(site, behind):
    assert "is online" in site.error("consumerConnection", "-g", behind)
    with site.join("two@2", behind, "paid"), site.join("one@1", behind, "paid"):
        rows = site.rows("consumerConnection", "-g", behind)
        assert [row[0] for row in rows[:3]] == ["#ClientId", "one@1", "two@2"]
        assert [behind, "paid"] in rows
        assert ["MessageModel:", "CLUSTERING"] in rows
        result = site.json("consumerConnection", "-g", behind, "-b", site.a.address)
        assert result["subscriptions"] == [
            {"topic": behind, "expressionType": "TAG", "expression": "paid"}
        ]
        assert "is online" in site.error("consumerConnection", "-g", behind, "-b", site.b.address)


@pytest.mark.parametrize(
    ("ordinal", "version"),
    [(45, "V3_0_15"), (137, "V3_5_8"), (403, "V4_9_5"), (412, "V5_0_0_SNAPSHOT"), (513, "V5_5_0")],
)
def test_producers_are_listed_with_their_versions(site, name, ordinal, version):
    site.a.create_topic("produced", 1)
    listing = ("producerConnection", "-g", name, "-t", "produced")
    assert "no producer of group" in site.error(*listing)
    with site.a.connect(version=ordinal) as producer:
        producer.heartbeat("shop@7", producers=[name]).ok()
        [row] = site.rows(*listing)
        assert (row[:2], row[-1]) == (["0001", "shop@7"], version)
        printed = site.text("producer", "-b", site.a.address)
        assert f"producer group ({name}) instance : clientId=shop@7," in printed
        everyone = site.json("producer", "-b", site.a.address)["producers"]
        [found] = [item for item in everyone if item["group"] == name]
        assert (found["version"], found["clientAddr"]) == (version, row[2])


def running_info(topic, queue, tags="*", **detail):
    key = json.dumps({"brokerName": "a", "queueId": queue, "topic": topic})
    state = {"commitOffset": 4, "lastConsumeTimestamp": int(time.time() * 1000)} | detail
    info = {
        "properties": {"PROP_CONSUME_TYPE": "CONSUME_PASSIVELY", "PROP_CONSUMEORDERLY": "false"},
        "subscriptionSet": [{"topic": topic, "subString": tags}],
        "statusTable": {topic: {"consumeOKTPS": 12.5}},
        "mqTable": "TABLE",
    }
    return json.dumps(info).replace('"TABLE"', f"{{{key}:{json.dumps(state)}}}").encode()


def answering(reports, ask):
    """Calls `ask` while each connection answers one request for its state with its report."""

    def answer(member, report):
        request = member.next_request(Request.GET_CONSUMER_RUNNING_INFO)
        member.write(Frame(code=0, flag=1, opaque=request.opaque, body=report).encode())

    with ThreadPoolExecutor(len(reports)) as pool:
        answers = [pool.submit(answer, *item) for item in reports.items()]
        result = ask()
        for done in answers:
            done.result()
    return result


def test_status_shows_what_each_consumer_holds(site, behind):
    with site.join("one@1", behind) as one, site.join("two@2", behind) as two:
        reports = {one: running_info(behind, 0), two: running_info(behind, 1)}
        status = ("consumerStatus", "-g", behind)
        rows = answering({two: reports[two]}, lambda: site.rows(*status, "-i", "two@2"))
        assert [behind, "a", "1", "4"] in rows
        assert [behind, "0.00", "0.00", "0.00", "12.50", "0.00", "0"] in rows
        rows = answering(reports, lambda: site.rows("consumerProgress", "-g", behind, "-s", "true"))
        assert [row[5] for row in rows[1:3]] == ["one", "two"]

        result = answering(reports, lambda: site.json(*status))
        assert [item["queues"][0]["queueId"] for item in result["consumers"]] == [0, 1]
        findings = ("sameSubscriptions", "queuesOverlap", "stuck")
        assert [result[key] for key in findings] == [True, False, []]

        reports[two] = running_info(behind, 0, "paid", cachedMsgCount=3, lastConsumeTimestamp=1)
        result = answering(reports, lambda: site.json(*status))
        same, overlap, [stuck] = (result[key] for key in findings)
        assert (same, overlap, stuck.split()[0]) == (False, True, "two@2")


def test_a_client_id_cannot_choose_where_its_report_goes(site, behind, tmp_path):
    folder = tmp_path / "one" / "two"
    folder.mkdir(parents=True)
    command = [binary("mqadmin").resolve(), "consumerStatus", "-n", site.namesrv.address, "-g"]
    with site.join("../../up@1", behind) as one, site.join("x" * 250, behind) as two:
        reports = {one: running_info(behind, 0), two: running_info(behind, 1)}
        out = answering(reports, lambda: subprocess.check_output([*command, behind], cwd=folder))
    rows = [line.split() for line in out.decode().splitlines()]
    assert ["Rebalance", "OK"] in rows
    files = sorted(path for path in tmp_path.rglob("*") if path.is_file())
    assert files == [folder / row[-1] for row in rows[1:3]]
    assert [path.name for path in files] == ["%2E.%2F..%2Fup@1", "x" * 200 + "~2"]
    assert files[0].read_text().startswith("#Consumer Properties#\n")


def test_monitoring_reports_the_backlog_of_groups_that_are_online(site, behind):
    command = [binary("mqadmin"), "startMonitoring", "-n", site.namesrv.address]
    with (
        site.join("one@1", behind) as one,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as monitor,
    ):
        try:
            line = answering({one: running_info(behind, 0)}, monitor.stdout.readline)
        finally:
            monitor.kill()
    assert f"consumerGroup={behind}, topic={behind}, undoneMsgsTotal=6," in line
