"""What each request demands of its caller, under both versions of access control."""

import re
import struct
from dataclasses import replace

import pytest

from harness import pops
from harness.access import ADMIN, INNER, Login, SigningClient, account, acl1_settings, acl2_settings
from harness.client import consumer_data
from harness.cluster import Cluster
from harness.codes import Request, Result
from harness.paths import ROOT
from harness.records import sized
from harness.transactions import COMMIT, HALF, QUICK, Half, checked
from harness.waiting import wait_until
from harness.wire import frame_bytes

pytestmark = pytest.mark.crocket_only

USER = Login("ordinary", "ordinary-secret")
WRONG = Login(ADMIN.name, "guessed-secret")
SECRETS = [login.secret for login in (ADMIN, INNER, USER, WRONG)]
DENIAL = re.compile("AclException|access denied")


def codes(names):
    return {Request[name] for name in names.split()}


# These lists are written by hand, so that a new row is held to be closed until it is named here.
OPEN_ON_NAMESERVER = codes("""
    GET_ROUTEINFO_BY_TOPIC GET_BROKER_CLUSTER_INFO GET_BROKER_MEMBER_GROUP GET_TOPICS_BY_CLUSTER
    GET_ALL_TOPIC_LIST_FROM_NAMESERVER GET_SYSTEM_TOPIC_LIST_FROM_NS GET_UNIT_TOPIC_LIST
    GET_HAS_UNIT_SUB_TOPIC_LIST GET_HAS_UNIT_SUB_UNUNIT_TOPIC_LIST GET_KV_CONFIG
    GET_KVLIST_BY_NAMESPACE""")
FOR_ANY_USER = codes("CHECK_CLIENT_CONFIG GET_SYSTEM_TOPIC_LIST_FROM_BROKER")
# ACL 1.0 has no way to grant or withhold these.
CLUSTER_REPORTS = codes("""
    GET_ALL_CONSUMER_OFFSET GET_PRODUCER_CONNECTION_LIST LIST_FILTER_SCRIPTS VIEW_BROKER_STATS_DATA
    GET_ALL_MESSAGE_REQUEST_MODE GET_BROKER_RUNTIME_INFO GET_BROKER_HA_STATUS GET_BROKER_CONFIG
    CONTROLLER_GET_METADATA_INFO CONTROLLER_GET_SYNC_STATE_DATA GET_BROKER_EPOCH_CACHE
    GET_REPLICATION_INFO GET_ALL_DELAY_OFFSET GET_TIMER_CHECK_POINT GET_TIMER_METRICS
    GET_BROKER_CONSUME_STATS GET_ALL_PRODUCER_INFO GET_ALL_TOPIC_CONFIG
    GET_ALL_SUBSCRIPTIONGROUP_CONFIG AUTH_GET_USER AUTH_LIST_USER AUTH_GET_ACL AUTH_LIST_ACL""")
ON_TOPIC = codes("""
    SEND_MESSAGE SEND_MESSAGE_V2 SEND_BATCH_MESSAGE SEND_REPLY_MESSAGE SEND_REPLY_MESSAGE_V2
    RECALL_MESSAGE END_TRANSACTION QUERY_MESSAGE VIEW_MESSAGE_BY_ID GET_MAX_OFFSET GET_MIN_OFFSET
    SEARCH_OFFSET_BY_TIMESTAMP GET_EARLIEST_MSG_STORETIME""")
ON_GROUP = codes("UNREGISTER_CLIENT GET_CONSUMER_LIST_BY_GROUP")
ON_BOTH = codes("""
    PULL_MESSAGE LITE_PULL_MESSAGE POP_MESSAGE PEEK_MESSAGE NOTIFICATION POLLING_INFO ACK_MESSAGE
    BATCH_ACK_MESSAGE CHANGE_MESSAGE_INVISIBLETIME CONSUMER_SEND_MSG_BACK QUERY_CONSUMER_OFFSET
    UPDATE_CONSUMER_OFFSET HEART_BEAT LOCK_BATCH_MQ UNLOCK_BATCH_MQ QUERY_ASSIGNMENT""")


def table(path):
    source = (ROOT / "src" / path).read_text()
    rows = re.findall(r"^    ROW\(\s*REQ_(\w+)", source, re.MULTILINE)
    assert len(rows) == len(re.findall(r"[({]\s*REQ_\w+,", source)) > 0
    return codes(" ".join(rows))


def offset_of(reply):
    return int(reply.ok().fields["msgId"][-16:], 16)


class Site:
    """USER may use the topics and groups whose names are in MINE, and no others."""

    MINE = ("mine", "mine2")

    def __init__(self, cluster, version, **more):
        self.cluster, self.version = cluster, version
        self.denial = Result.SYSTEM_ERROR if version == 1 else Result.NO_PERMISSION
        rights = [f"{name}=PUB|SUB" for name in self.MINE] + ["theirs=DENY"]
        user = account(USER, defaultTopicPerm="DENY", defaultGroupPerm="DENY")
        user |= {"topicPerms": [*rights, f"{HALF}=SUB"], "groupPerms": rights}
        self.settings = (
            acl1_settings(cluster.home / "acl.yml", user) if version == 1 else acl2_settings()
        )
        self.namesrv = cluster.namesrv(**self.settings)
        self.audit_path = cluster.home / "audit.log"
        self.broker = cluster.broker(
            self.namesrv, auditLogFile=self.audit_path, logLevel="DEBUG", **self.settings, **more
        )
        self.clients = []
        self.admin, self.user = self.connect(ADMIN), self.connect(USER)
        if version == 2:
            self.admin.create_user(USER).ok()
            for name in self.MINE:
                self.admin.grant(USER.name, f"Topic:{name}", "Pub", "Sub").ok()
                self.admin.grant(USER.name, f"Group:{name}", "Sub").ok()
            self.admin.grant(USER.name, f"Topic:{HALF}", "Sub").ok()
        for topic in (*self.MINE, "theirs"):
            self.admin.create_topic(topic, 1)

    def connect(self, login, address=None, **options):
        self.clients.append(SigningClient(address or self.broker.address, **options))
        return self.clients[-1].signed_as(login)

    def denies(self, reply):
        denied = bool(DENIAL.search(reply.remark or ""))
        assert not denied or reply.code == self.denial, reply
        assert not [secret for secret in SECRETS if secret.encode() in reply.encode()]
        return denied

    def audited(self, pattern):
        return wait_until(lambda: re.search(pattern, self.audit_path.read_text()), what=pattern)

    def close(self):
        for client in self.clients:
            client.close()


@pytest.fixture(scope="module", params=[1, 2], ids=["acl1", "acl2"])
def site(request, tmp_path_factory, server):
    with Cluster(tmp_path_factory.mktemp("permissions"), server) as cluster:
        site = Site(cluster, request.param)
        yield site
        site.close()


def naming(site, topic, group):
    """Gives each request a header and a body that name these in every place where any does."""
    offset = offset_of(site.admin.send(topic))
    half = Half(site.admin, b"half", topic)
    fields = dict.fromkeys(["topic", "b"], topic)
    groups = ["group", "groupName", "consumerGroup", "srcGroup", "destGroup", "compareGroup"]
    fields |= dict.fromkeys(groups, group) | half.fields(COMMIT)
    fields |= {"offset": offset, "delayLevel": 1, "msgId": f"7F00000100000001{offset:016X}"}
    pair = {"topic": topic, "topicName": topic, "consumerGroup": group, "groupName": group}
    body = pair | dict.fromkeys(["mqSet", "topicConfigList", "groupConfigList"], (pair,))
    body |= {"consumerDataSet": [consumer_data(group, {topic: "*"})]}
    return fields, body | {"acks": [{"c": group, "t": topic}]}


def admitted(site, client, requests, fields=None, body=None):
    return {code for code in requests if not site.denies(client.call(code, fields, body or {}))}


def test_every_request_is_closed_to_all_but_those_who_may_make_it(site):
    # It needs a discarded half to get as far as its check, and has a test of its own.
    resume = {Request.RESUME_CHECK_HALF_MESSAGE}
    rows = table("broker/requests.c")
    for address in (site.broker.address, site.broker.vip_address):
        for login in (None, WRONG, Login("nobody", "no-secret")):
            client = site.connect(login, address)
            assert admitted(site, client, rows, *naming(site, "mine", "mine")) == set()

        user = site.connect(USER, address)
        open_to_all = FOR_ANY_USER | (CLUSTER_REPORTS if site.version == 1 else set())
        theirs = naming(site, "theirs", "theirs")
        assert admitted(site, user, rows - resume, *theirs) == open_to_all
        everyday = ON_TOPIC | ON_GROUP | ON_BOTH
        assert admitted(site, user, everyday, *naming(site, "mine", "theirs")) == ON_TOPIC
        assert admitted(site, user, everyday, *naming(site, "theirs", "mine")) == ON_GROUP
        assert admitted(site, user, everyday, *naming(site, "mine", "mine")) == everyday
        changes = {code for code in rows - everyday if re.search("UPDATE|DELETE|RESET", code.name)}
        assert admitted(site, user, changes, *naming(site, "mine", "mine")) == set()

        assert admitted(site, site.connect(ADMIN, address), rows) == rows

    rows = table("namesrv/namesrv.c")
    for login in (None, WRONG, USER):
        client = site.connect(login, site.namesrv.address)
        assert admitted(site, client, rows) == OPEN_ON_NAMESERVER
    assert admitted(site, site.connect(ADMIN, site.namesrv.address), rows) == rows
    site.broker.wait_routable("mine")


def test_a_slave_checks_before_it_stands_in(site):
    slave = site.cluster.broker(brokerRole="SLAVE", brokerId=1, brokerName="lone", **site.settings)
    rows = table("broker/requests.c")
    assert admitted(site, site.connect(None, slave.address), rows) == set()
    assert site.connect(ADMIN, slave.address).send("mine").code == Result.SERVICE_NOT_AVAILABLE
    slave.stop()


def test_a_message_is_viewed_by_its_real_topic_whatever_is_claimed(site):
    def view(topic, properties):
        offset = offset_of(site.admin.send(topic, properties=properties))
        return site.user.call(Request.VIEW_MESSAGE_BY_ID, {"offset": offset, "topic": "mine"})

    for held in ({}, {"DELAY": "9"}, {"TIMER_DELAY_SEC": "999"}):
        assert site.denies(view("theirs", held | {"REAL_TOPIC": "mine"}))
        view("mine", held).ok()


def test_anothers_message_cannot_be_sent_back_into_ones_own_group(site):
    def send_back(topic):
        fields = {"group": "mine2", "originTopic": "mine", "delayLevel": -1}
        fields["offset"] = offset_of(site.admin.send(topic, topic.encode()))
        return site.user.call(Request.CONSUMER_SEND_MSG_BACK, fields)

    assert site.denies(send_back("theirs"))
    send_back("mine").ok()
    assert [r.body for r in site.user.pull_all("%DLQ%mine2", group="mine2")] == [b"mine"]


def test_anothers_transaction_cannot_be_ended(site):
    half = Half(site.admin, b"half", "theirs")
    assert site.denies(half.commit(site.user, topic="mine"))
    assert site.denies(half.rollback(site.user))
    line = re.compile('denied user="ordinary" .* request=END_TRANSACTION cause=.*theirs')
    # An earlier test may have used up the denials that this second's log takes.
    wait_until(
        lambda: site.denies(half.rollback(site.user)) and line.search(site.audit_path.read_text())
    )
    half.commit(site.admin).ok()


def test_anothers_message_cannot_be_pushed_to_ones_own_consumer(site):
    consumer = site.connect(USER)
    consumer.heartbeat("direct", [consumer_data("mine", {"mine": "*"})]).ok()

    def begin(topic):
        fields = {"consumerGroup": "mine", "clientId": "direct", "topic": "mine"}
        fields["msgId"] = site.admin.send(topic, topic.encode()).fields["msgId"]
        return site.user.begin(Request.CONSUME_MESSAGE_DIRECTLY, fields)

    assert site.denies(site.user.reply(begin("theirs")))
    begin("mine")
    assert consumer.next_request(Request.CONSUME_MESSAGE_DIRECTLY).records()[0].body == b"mine"
    consumer.close()


def test_a_discarded_half_is_resumed_by_its_real_topic(cluster):
    site = Site(cluster, 2, transactionCheckMax=1, **QUICK)
    site.admin.grant(USER.name, "Topic:mine2", "Update").ok()
    site.admin.heartbeat("silent", producers=["test-producer"]).ok()
    for topic in ("theirs", "mine2"):
        Half(site.admin, topic.encode(), topic)
    wait_until(lambda: site.admin.max_offset("TRANS_CHECK_MAX_TIME_TOPIC") == 2)
    for record in site.admin.pull_all("TRANS_CHECK_MAX_TIME_TOPIC"):
        fields = {"topic": "mine2", "msgId": f"7F00000100000001{record.commit_log_offset:016X}"}
        reply = site.user.call(Request.RESUME_CHECK_HALF_MESSAGE, fields)
        assert site.denies(reply) if record.body == b"theirs" else reply.ok()
    site.close()


def test_a_check_shows_a_half_only_to_a_producer_that_may_send_to_its_topic(cluster):
    site = Site(cluster, 2, transactionCheckMax=1000, **QUICK)
    site.user.heartbeat("intruder", producers=["test-producer"]).ok()
    for topic in ("theirs", "mine"):
        Half(site.admin, topic.encode(), topic)
    assert [checked(site.user).body for _ in range(3)] == [b"mine"] * 3
    site.admin.heartbeat("owner", producers=["test-producer"]).ok()
    wait_until(lambda: checked(site.admin).body == b"theirs")
    site.close()


def test_retry_and_dead_letter_topics_are_their_groups(site):
    for topic in ("%RETRY%theirs", "%RETRY%theirs+mine", "%RETRY%mine_mine2", "%DLQ%theirs"):
        assert site.denies(site.user.send(topic, producerGroup="mine"))
        assert site.denies(site.user.pull(topic, group="mine"))
        assert site.denies(pops.pop_reply(site.user, topic, group="mine"))
        assert site.denies(site.user.heartbeat("c", [consumer_data("mine", {topic: "*"})]))
    site.user.send("%RETRY%mine", producerGroup="CLIENT_INNER_PRODUCER").ok()
    site.user.pull("%RETRY%mine", group="mine").ok()


def test_only_an_admin_reads_where_all_topics_messages_are_held(site):
    Half(site.admin, b"half", "theirs")
    assert site.denies(site.user.pull(HALF, group="mine"))
    site.admin.pull(HALF).ok()
    entries = {"topic": HALF, "queueId": 0, "index": 0, "count": 1}
    if site.version == 2:
        site.admin.grant(USER.name, f"Topic:{HALF}", "Sub", "Get").ok()
    assert site.denies(site.user.call(Request.QUERY_CONSUME_QUEUE, entries))
    site.admin.call(Request.QUERY_CONSUME_QUEUE, entries).ok()


def test_a_made_up_receipt_brings_back_no_retry_of_a_group_with_a_longer_name(site):
    site.admin.send("%RETRY%mine_mine2", b"secret", properties={"RETRY_TOPIC": "theirs"}).ok()
    site.admin.send("mine2", b"own").ok()
    [own] = wait_until(lambda: pops.pop(site.user, "mine2", group="mine"))
    pops.change_invisible_time(site.user, replace(own, kind=1, offset=0), 0)
    wait_until(lambda: "not given another group's retry" in site.broker.log())
    pops.change_invisible_time(site.user, own, 0)
    [again] = wait_until(lambda: pops.pop(site.user, "mine2", group="mine"))
    assert again.body == b"own"
    pops.ack(site.user, again).ok()


def test_a_receipt_cannot_pass_off_the_end_of_a_groups_name_as_a_topics(site):
    user = Login("wide-reader", "wide-secret")
    if site.version == 1:
        rights = {"defaultTopicPerm": "SUB", "groupPerms": "mine=SUB"}
        fields = account(user, **rights)
        site.admin.call(Request.UPDATE_AND_CREATE_ACL_CONFIG, fields).ok()
    else:
        site.admin.create_user(user).ok()
        site.admin.grant(user.name, "Topic:*", "Sub").ok()
        site.admin.grant(user.name, "Group:mine", "Sub").ok()
    client = site.connect(user)
    receipt = {"consumerGroup": "mine", "queueId": 0, "offset": 0, "extraInfo": "0 1 1 0"}
    for code in (Request.CHANGE_MESSAGE_INVISIBLETIME, Request.ACK_MESSAGE):
        for topic, denied in (("%RETRY%mine_too+theirs", True), ("%RETRY%mine+a_b", False)):
            reply = client.call(code, receipt | {"topic": topic, "invisibleTime": 0})
            assert site.denies(reply) == denied


def test_no_pop_hands_out_a_retry_that_would_not_come_again(site):
    site.admin.send("%RETRY%ops_audit", properties={"RETRY_TOPIC": "theirs"}).ok()
    reply = pops.pop_reply(site.admin, "%RETRY%ops_audit", group="ops")
    assert reply.code == Result.NO_PERMISSION
    assert "only by popping their own topic" in reply.remark
    assert pops.pop_reply(site.admin, "%RETRY%ops_audit", group="ops_audit").ok().records()


def test_an_ordinary_accounts_whitelist_lets_it_make_no_admin(cluster):
    settings = acl1_settings(cluster.home / "acl.yml", account(USER, whiteRemoteAddress="127.*"))
    client = SigningClient(cluster.broker(**settings).address)
    new_admin = {"accessKey": "newcomer", "secretKey": "new-secret", "admin": "true"}
    for login in (USER, Login(USER.name, WRONG.secret)):
        client.signed_as(login).call(Request.GET_BROKER_RUNTIME_INFO).ok()
        reply = client.call(Request.UPDATE_AND_CREATE_ACL_CONFIG, new_admin)
        assert "only an admin can change accounts" in (reply.remark or "")
    client.close()


def test_a_send_is_checked_by_the_field_that_places_it(site):
    before = site.admin.max_offset("theirs")
    assert site.denies(site.user.call(Request.SEND_MESSAGE, {"topic": "theirs", "b": "mine"}, b"x"))
    assert site.denies(site.user.call(310, {"topic": "mine", "b": "theirs"}, b"x"))
    site.user.send("mine", properties={"REAL_TOPIC": "theirs", "REAL_QID": "0"}).ok()
    for signed, extra in (("mine", "theirs"), ("theirs", "mine")):
        for place in (0, 99):
            frame = site.user.frame(Request.SEND_MESSAGE_V2, {"b": signed}, b"x")
            pairs = list(frame.fields.items())
            pairs.insert(place, ("b", extra))
            fields = b"".join(sized("h", k.encode()) + sized("i", v.encode()) for k, v in pairs)
            head = struct.pack(">hbhiii", frame.code, 0, frame.version, frame.opaque, 0, 0)
            site.user.write(frame_bytes(head + sized("i", fields), frame.body, encoding=1))
            site.user.reply(frame.opaque)
    assert site.admin.max_offset("theirs") == before


def test_any_user_may_answer_on_the_clusters_reply_topic(site):
    fields = {"b": "DefaultCluster_REPLY_TOPIC"}
    assert "REPLY_TO_CLIENT" in site.user.call(Request.SEND_REPLY_MESSAGE_V2, fields, b"x").remark


def test_changes_are_audited_with_their_outcome(site):
    site.admin.create_topic("audited", 1)
    who = r'user="administrator" from=127\.0\.0\.1:\d+'
    site.audited(rf'Z audit outcome=done {who} request=UPDATE_AND_CREATE_TOPIC topic="audited"\n')
    site.admin.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body={"groupName": 'a"\nb'})
    site.audited(rf'outcome=failed result=\d+ {who} .* groupName="a\\x22\\x0ab"\n')
    assert site.audit_path.stat().st_mode & 0o077 == 0

    fields = {"namespace": "n", "key": "k", "value": "v"}
    site.connect(ADMIN, site.namesrv.address).call(Request.PUT_KV_CONFIG, fields).ok()
    wait_until(lambda: re.search(f"outcome=done {who} request=PUT_KV_CONFIG", site.namesrv.log()))


def test_a_flood_of_denials_is_counted(cluster):
    site = Site(cluster, 2)
    stranger = site.connect(None)
    stranger.pipeline([stranger.send_frame("mine") for _ in range(2000)])
    site.close()
    site.broker.stop()
    text = site.audit_path.read_text()
    left_out = sum(map(int, re.findall(r"left_out=(\d+)", text)))
    assert left_out > 0
    assert left_out + text.count("outcome=denied") == 2000


def test_no_reply_or_log_holds_a_secret(site):
    secret = WRONG.secret
    namesrv = site.connect(ADMIN, site.namesrv.address)
    change = f"initAuthenticationUser=\\\n  {secret}=x\n".encode()
    new_account = {"accessKey": "newcomer", "secretKey": secret}
    replies = [
        site.admin.create_user(Login("newcomer", secret)),
        site.admin.call(Request.UPDATE_AND_CREATE_ACL_CONFIG, new_account),
        site.admin.call(Request.UPDATE_BROKER_CONFIG, body=change),
        namesrv.call(Request.UPDATE_NAMESRV_CONFIG, body=change),
        namesrv.call(Request.GET_NAMESRV_CONFIG).ok(),
        site.connect(Login(secret, USER.name)).send("mine"),
    ]
    asked = {"username": ADMIN.name, "subject": f"User:{USER.name}"}
    for code in CLUSTER_REPORTS | codes(
        "GET_BROKER_CLUSTER_ACL_CONFIG GET_BROKER_CLUSTER_ACL_INFO"
    ):
        replies.append(site.admin.call(code, asked))
    site.audited('request=UPDATE_BROKER_CONFIG settings="initAuthenticationUser"')
    logs = [
        site.broker.log(),
        site.broker.stdout(),
        site.namesrv.log(),
        site.audit_path.read_text(),
    ]
    for text in [*logs, *(reply.encode().decode(errors="replace") for reply in replies)]:
        assert not [secret for secret in SECRETS if secret in text]


@pytest.mark.parametrize("program", ["namesrv", "broker"])
def test_a_daemon_that_is_open_beyond_loopback_says_so(cluster, program):
    start = getattr(cluster, program)
    warning = "without access control"
    assert warning in start(bindAddress="0.0.0.0").log()
    assert warning not in start().log()
    assert warning not in start(bindAddress="0.0.0.0", **acl2_settings()).log()
