"""What one client, or a thousand, can cost a daemon."""

import contextlib
import re
import resource
import socket
import struct
import zlib
from pathlib import Path

import pytest

from harness import Frame, Request, Result, wait_until
from harness.pops import POLLING_FULL, POLLING_TIMEOUT, begin_pop

pytestmark = pytest.mark.crocket_only

KIB, MIB = 1 << 10, 1 << 20
TOPIC = "orders"
UNKNOWN = 31999  # A request code that both daemons answer at once.
FOREVER_MS = 60_000
CROWD = 1000
MEMBER = {"clusterName": "c", "brokerName": "b", "brokerAddr": "127.0.0.1:1", "brokerId": 0}
both_daemons = pytest.mark.parametrize("kind", ["broker", "namesrv"])


@pytest.fixture
def dial():
    """Makes bare sockets, with windows so small that the kernel hides little from the daemon."""
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))
    with contextlib.ExitStack() as stack:

        def connect(daemon, data=b"", source="127.0.0.1"):
            peer = stack.enter_context(socket.socket())
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 * KIB)
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1400)
            peer.settimeout(15)
            peer.bind((source, 0))
            peer.connect(("127.0.0.1", daemon.port))
            with contextlib.suppress(ConnectionError):
                peer.sendall(data)
            return peer

        yield connect


def is_served(client, **request):
    return "not supported" in client.call(UNKNOWN, **request).remark


def wait_logged(daemon, text):
    wait_until(lambda: text in daemon.log(), what=f"{text} in the log")


def register(client, topics=("a", "b"), **more):
    wrapper = {"topicConfigTable": {topic: {} for topic in topics}}
    return client.call(
        Request.REGISTER_BROKER, MEMBER, {"topicConfigSerializeWrapper": wrapper, **more}
    )


def request_for_much(kind, client, size):
    """Stores about `size` bytes, and returns a request whose reply carries them."""
    if kind == "namesrv":
        register(client, [f"{n:0120}" for n in range(size // 120)]).ok()
        return Frame(Request.GET_ALL_TOPIC_LIST_FROM_NAMESERVER).encode()
    client.create_topic(TOPIC)
    client.fill(TOPIC, [bytes(size)])
    fields = {"consumerGroup": "g", "topic": TOPIC, "queueId": "0", "queueOffset": "0"}
    fields |= {"maxMsgNums": "1", "sysFlag": "4", "subscription": "*", "subVersion": "0"}
    fields |= {"commitOffset": "0", "suspendTimeoutMillis": "0"}
    return Frame(Request.PULL_MESSAGE, fields).encode()


def cap_memory(daemon, more):
    if re.search("lib[at]san", Path(f"/proc/{daemon.pid}/maps").read_text()):
        return  # Sanitizers hold on to what is freed, so they check the shedding without a cap.
    status = Path(f"/proc/{daemon.pid}/status").read_text()
    cap = int(status.split("VmData:")[1].split()[0]) * KIB + more
    resource.prlimit(daemon.pid, resource.RLIMIT_DATA, (cap, cap))


@both_daemons
@pytest.mark.parametrize("habit", ["half frames", "large claims", "never reading"])
def test_a_client_is_served_among_a_thousand_that_misbehave(cluster, dial, kind, habit):
    """Kept in full, what the crowd sends, claims or leaves unread is at least twice the cap."""
    daemon = getattr(cluster, kind)(maxUnfinishedFrameBytes=8 * MIB, maxUnreadReplyBytes=8 * MIB)
    client = daemon.connect()
    much = request_for_much(kind, client, 256 * KIB)
    cap_memory(daemon, 96 * MIB)
    data, complaint = {
        "half frames": (
            Frame(UNKNOWN, body=bytes(400 * KIB)).encode()[: 200 * KIB],
            "maxUnfinishedFrameBytes",
        ),
        "large claims": (struct.pack(">II", 16 * MIB, 100) + bytes(200), None),
        "never reading": (much * 2, "maxUnreadReplyBytes"),
    }[habit]
    for count in range(1, CROWD + 1):
        dial(daemon, data)
        if count % 250 == 0:
            for user in (client, daemon.connect()):
                user.write(much)
                assert len(user.reply(0).ok().body) >= 256 * KIB
                if kind == "broker":
                    user.send(TOPIC, bytes(300 * KIB), queue=1).ok()
                else:
                    assert is_served(user, body=bytes(300 * KIB))
    if complaint:
        wait_logged(daemon, complaint)
    else:
        assert "closing the connection" not in daemon.log()


@both_daemons
def test_frames_and_headers_have_a_largest_size(cluster, kind):
    limits = {"com.rocketmq.remoting.frameMaxLength": 64 * KIB, "maxFrameHeaderSize": 4 * KIB}
    daemon = getattr(cluster, kind)(**limits)
    client = daemon.connect()
    room = 64 * KIB + 4 - len(client.frame(UNKNOWN).encode())
    assert is_served(client, body=bytes(room))
    for size in (room + 1, MIB):
        assert "frameMaxLength is 65536" in client.call(UNKNOWN, body=bytes(size)).remark
    assert is_served(client, fields={"note": "x" * 3 * KIB})
    client.write(struct.pack(">II", 8 * KIB, 4 * KIB + 1))
    assert client.wait_closed()
    wait_logged(daemon, "maxFrameHeaderSize is 4096")


def test_json_has_a_largest_depth_and_number_of_values(cluster):
    client = cluster.namesrv(maxJsonDepth=16, maxJsonValues=65536).connect()
    nested = []
    for _ in range(14):
        nested = [nested]
    register(client, extra=nested).ok()
    assert "nested too deeply" in register(client, extra=[nested]).remark
    assert "too many values" in register(client, extra=[0] * 65536).remark
    copies = [{"$ref": "$.text"}] * 100
    assert "too many values" in register(client, text="x" * 64 * KIB, extra=copies).remark


def test_a_registration_cannot_grow_far_beyond_its_size(namesrv):
    client = namesrv.connect()
    packed = zlib.compress(bytes(8 * MIB))
    assert "inflates to over" in client.call(Request.REGISTER_BROKER, MEMBER, packed).remark
    assert "64 filter servers" in register(client, filterServerList=["f"] * 65).remark
    assert "limit is 512" in register(client, filterServerList=["f" * 513]).remark


def test_a_frame_must_arrive_in_time_however_it_trickles(cluster):
    namesrv = cluster.namesrv(maxUnfinishedFrameMillis=200)
    idle, slow = namesrv.connect(), namesrv.connect()
    assert is_served(idle)
    slow.write(struct.pack(">II", MIB, 100))

    def trickle():
        with contextlib.suppress(ConnectionError):
            slow.write(b" ")
        return slow.wait_closed(0.02)

    wait_until(trickle, what="the connection to be closed")
    wait_logged(namesrv, "maxUnfinishedFrameMillis")
    assert is_served(idle)


def test_one_connection_may_leave_only_so_much_unread(cluster, dial):
    broker = cluster.broker(maxUnreadReplyBytesPerConnection=MIB)
    client = broker.connect()
    dial(broker, request_for_much("broker", client, 512 * KIB) * 8)
    wait_logged(broker, "maxUnreadReplyBytesPerConnection")
    assert len(client.pull_all(TOPIC)) == 1


@both_daemons
@pytest.mark.parametrize("setting", ["maxConnections", "maxConnectionsPerAddress"])
def test_a_connection_too_many_is_told_why(cluster, kind, setting):
    daemon = getattr(cluster, kind)(**{setting: 3})
    clients = [daemon.connect() for _ in range(3)]
    assert all(is_served(client) for client in clients)
    extra = daemon.connect()
    refusal = extra.call(UNKNOWN)
    assert refusal.code == Result.SYSTEM_BUSY
    assert f"3 connections ({setting}" in refusal.remark
    assert extra.wait_closed()
    clients.pop().close()
    wait_until(lambda: is_served(daemon.connect()), what="the place to be free")


def test_a_newcomer_displaces_the_address_with_most_connections(cluster, dial):
    namesrv = cluster.namesrv(maxConnections=4)
    for _ in range(4):
        assert dial(namesrv, Frame(UNKNOWN).encode(), source="127.0.0.2").recv(1)
    assert is_served(namesrv.connect())
    wait_logged(namesrv, "its address has the most")


def test_connections_leave_the_store_its_descriptors(cluster, dial):
    broker = cluster.broker(prefix=["prlimit", "--nofile=512"], mappedFileSizeCommitLog=MIB)
    client = broker.connect()
    client.create_topic(TOPIC)
    crowd = [dial(broker) for _ in range(600)]
    wait_logged(broker, "refused a connection")
    client.fill(TOPIC, [bytes(400 * KIB)] * 8)
    assert len(client.pull_all(TOPIC)) == 8

    def newcomer_is_served():
        with contextlib.suppress(ConnectionError), broker.connect() as newcomer:
            return is_served(newcomer)
        return False

    wait_until(newcomer_is_served, what="a silent connection to give way")
    assert crowd[0].recv(1) == b""
    broker.stop()  # With a last checkpoint, while the crowd is still there.
    assert "Too many open files" not in broker.log()


@pytest.mark.parametrize(
    ("setting", "begin", "full", "empty"),
    [
        (
            "maxPullPollingSize",
            lambda client: client.begin_pull(TOPIC, suspend_ms=FOREVER_MS),
            Result.SYSTEM_BUSY,
            Result.PULL_NOT_FOUND,
        ),
        (
            "maxPopPollingSize",
            lambda client: begin_pop(client, TOPIC, poll_ms=FOREVER_MS),
            POLLING_FULL,
            POLLING_TIMEOUT,
        ),
    ],
    ids=["pull", "pop"],
)
def test_long_polls_of_the_greediest_give_way(cluster, setting, begin, full, empty):
    broker = cluster.broker(**{setting: 8})
    greedy, newcomer = broker.connect(), broker.connect()
    greedy.create_topic(TOPIC, queues=1)
    greedy.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body={"groupName": "test-group"}).ok()
    polls = [begin(greedy) for _ in range(9)]
    refusal = greedy.reply(polls[-1])
    assert (refusal.code, refusal.remark) == (full, f"too many long polls: {setting} is 8")
    poll = begin(newcomer)
    assert greedy.reply(polls[0]).code == empty
    greedy.close()
    wait_until(lambda: newcomer.send(TOPIC).ok() and poll in newcomer.replies, what="a message")
    assert newcomer.reply(poll).ok().records()
