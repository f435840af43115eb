"""mqadmin, run as a user runs it."""

import re
import time
import zlib

import pytest

from harness import Request, wait_until
from harness.commands import mqadmin_json
from harness.commands import run_mqadmin as run

TOPIC = "orders"
COMMANDS = ["updateTopic", "topicList", "clusterList", "sendMessage", "consumeMessage"]


@pytest.fixture
def mqadmin(namesrv, broker):
    return lambda *args, **options: run(*args, namesrv_addr=namesrv.address, **options)


def rows(done):
    return [line.split() for line in done.stdout.splitlines()[1:]]


def bodies(done):
    return re.findall(r"^MSGID: .* BODY: (.*)$", done.stdout, re.MULTILINE)


def topic_config(broker):
    return broker.connect().call(Request.GET_TOPIC_CONFIG, {"topic": TOPIC}).ok().json()


def order_conf(namesrv):
    fields = {"namespace": "ORDER_TOPIC_CONFIG", "key": TOPIC}
    return namesrv.connect().call(Request.GET_KV_CONFIG, fields).ok().fields["value"]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_is_listed_and_has_help(command):
    assert command in run("help").stdout
    assert "--namesrvAddr" in run("help", command).stdout
    assert run(command.upper(), "-h").stdout == run("help", command).stdout


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        ("", "Usage"),
        ("topicLst", "did you mean topicList?"),
        ("updateTopic --topik t", "did you mean --topic?"),
        ("updateTopic -c c", "-t (--topic) is required"),
        ("updateTopic -t t", "either -b or -c"),
        ("updateTopic -t t -b b -c c", "either -b or -c"),
        ("updateTopic -t t -c c -r many", '"many" is not an integer in 0..65536'),
        ("updateTopic -t t -c c -o yes", "neither true nor false"),
        ("updateTopic -t t -t u", "given twice"),
        ("sendMessage -t t -p", "-p needs a value"),
        ("sendMessage -t t -p two words", '"words" is not a flag'),
        ("sendMessage -t t -p x -i 1", "-i needs -b"),
        ("consumeMessage -t t -s 2024-02-30#00:00:00:000", "yyyy-MM-dd#HH:mm:ss:SSS"),
    ],
)
def test_a_mistake_is_explained_and_exits_2(args, complaint):
    done = run(*args.split(), status=2)
    assert complaint in done.stderr
    assert done.stdout == ""


def test_a_missing_or_unreachable_name_server_exits_1(cluster):
    assert "NameServer" in run("topicList", status=1).stderr
    address = cluster.namesrv(start=False).address
    assert address in run("topicList", "-n", address, status=1).stderr


def test_update_topic_reaches_every_master_of_the_cluster(cluster, namesrv, broker, mqadmin):
    second = cluster.broker(namesrv, brokerName="broker-b")
    done = mqadmin("updateTopic", "-c", "DefaultCluster", "--topic", TOPIC, "--readQueueNums=3")
    for each in (broker, second):
        assert f"create topic to {each.address} success." in done.stdout
        config = topic_config(each)
        assert (config["readQueueNums"], config["writeQueueNums"], config["perm"]) == (3, 8, 6)
    wait_until(lambda: TOPIC in mqadmin("topicList").stdout.splitlines())


def test_update_topic_on_one_broker_needs_no_name_server(broker):
    run("updateTopic", "-b", broker.address, "-t", TOPIC, "-p", 4, "-a", "+message.type=FIFO")
    config = topic_config(broker)
    assert (config["perm"], config["attributes"]) == (4, {"message.type": "FIFO"})


def test_an_ordered_topic_is_recorded_on_every_name_server(cluster):
    namesrvs = [cluster.namesrv(), cluster.namesrv()]
    brokers = [cluster.broker(*namesrvs, brokerName=name) for name in "ab"]
    update = ["updateTopic", "-n", ";".join(n.address for n in namesrvs), "-t", TOPIC, "-o", "true"]
    run(*update, "-c", "DefaultCluster", "-w", 2)
    assert [order_conf(namesrv) for namesrv in namesrvs] == ["a:2;b:2"] * 2
    run(*update, "-b", brokers[0].address, "-w", 5)
    assert [order_conf(namesrv) for namesrv in namesrvs] == ["a:5;b:2"] * 2


def test_refusals_exit_1_with_their_cause(broker, mqadmin):
    broker.create_topic(TOPIC)
    for args, cause in [
        ("updateTopic -t t -c DefaultClustr", "did you mean DefaultCluster?"),
        ("updateTopic -t a/b -c DefaultCluster", "a/b"),
        ("consumeMessage -t absent", "absent does not exist"),
        (f"sendMessage -t {TOPIC} -p x -b {broker.name} -i 9", "no queue 9"),
    ]:
        assert cause in mqadmin(*args.split(), status=1).stderr


def test_topic_list_can_show_who_consumes(broker, client, mqadmin):
    broker.create_topic(TOPIC)
    client.commit_offset("TOOLS_CONSUMER", TOPIC, 0, 0)
    assert ["DefaultCluster", TOPIC, "TOOLS_CONSUMER"] in rows(mqadmin("topicList", "-c"))


def test_cluster_list_shows_each_broker_and_its_totals(broker, client, mqadmin):
    client.fill(broker.create_topic(TOPIC), [b"x"] * 3)
    (row,) = rows(mqadmin("clusterList"))
    assert row[:4] == ["DefaultCluster", broker.name, "0", broker.address]
    assert row[-1] == "true"
    (totals,) = rows(mqadmin("clusterList", "-m", "-c", "DefaultCluster"))
    assert int(totals[2]) + int(totals[4]) == 3


def test_a_sent_message_comes_back_with_its_id_tag_and_keys(broker, mqadmin):
    sent = mqadmin("sendMessage", "-t", TOPIC, "-p", "héllo wörld", "-c", "paid", "-k", "k1 k2")
    ((name, queue, result, msg_id),) = rows(sent)
    assert (name, result) == (broker.name, "SEND_OK")
    broker.wait_routable(TOPIC)
    wait_until(lambda: broker.connect().max_offset(TOPIC, int(queue)))
    done = mqadmin("consumeMessage", "-t", TOPIC)
    assert bodies(done) == ["héllo wörld"]
    for part in (f"MSGID: {msg_id} ", f"queueId={queue},", "TAGS=paid", "KEYS=k1 k2"):
        assert part in done.stdout


def test_consume_message_narrows_by_queue_offset_count_and_time(broker, client, mqadmin):
    broker.create_topic(TOPIC)
    client.fill(TOPIC, [b"%d" % n for n in range(50)], queue=1)
    early_ms = client.pull_all(TOPIC, 1)[-1].store_timestamp
    wait_until(lambda: time.time() * 1000 > early_ms + 1)
    client.fill(TOPIC, [zlib.compress(b"late")], queue=2, sysFlag=1)
    early = [str(n) for n in range(50)]

    def consume(*args):
        return bodies(mqadmin("consumeMessage", "-t", TOPIC, *args))

    assert consume() == [*early, "late"]
    assert consume("-c", 40) == early[:40]
    assert consume("-b", broker.name, "-i", 1, "-o", 48) == ["48", "49"]
    assert consume("-s", early_ms + 1) == ["late"]
    assert consume("-e", early_ms, "-s", "2001-02-03#04:05:06:007") == early
    assert client.query_offset("TOOLS_CONSUMER", TOPIC, 1, setZeroIfNotFound=False) is None


def test_set_consume_mode_reaches_a_cluster_or_one_broker(mqadmin, broker, client):
    client.create_topic(TOPIC)
    common = ("setConsumeMode", "-t", TOPIC, "-m", "POP")
    done = mqadmin(*common, "-g", "g", "-c", "DefaultCluster")
    assert f"set consume mode to {broker.address} success." in done.stdout
    mqadmin(*common, "-g", "h", "-b", broker.address, "-q", 3)
    reply = client.call(Request.GET_ALL_MESSAGE_REQUEST_MODE).ok().json()
    modes = reply["messageRequestModeMap"][TOPIC]
    assert [(m["mode"], m["popShareQueueNum"]) for m in modes.values()] == [("POP", 0), ("POP", 3)]


@pytest.mark.crocket_only
def test_the_store_commands_give_json(broker, client):
    broker.create_topic(TOPIC)
    client.send(TOPIC, b"kept").ok()
    broker.stop()
    checked = mqadmin_json("checkStore", broker.store)
    assert (checked["damaged"], checked["cleanStop"]) == (False, True)
    assert checked["logEnd"] > 0
    assert f"Read {checked['recordCount']} records" in run("checkStore", broker.store).stdout
    assert mqadmin_json("repairStore", broker.store)["repaired"] is False
    assert mqadmin_json("handBackStore", broker.store)["store"] == str(broker.store)
