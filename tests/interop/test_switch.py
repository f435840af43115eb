"""One store, served in turn by Apache RocketMQ's broker and by ours. See docs/switching.md."""

import hashlib
import subprocess
from contextlib import closing

import pytest

from harness import SERVERS, Request, binary, fastjson, wait_until
from interop.actors import Library, unique

pytestmark = pytest.mark.crocket_only

CROCKET = SERVERS["crocket"]
SEGMENT_SIZE = 64 << 10
MESSAGES = 48  # Of about 16 KiB each, so that every stage fills more than 10 segments.
QUEUES = 2
SETTINGS = {
    "mappedFileSizeCommitLog": SEGMENT_SIZE,
    "mappedFileSizeConsumeQueue": 400,
    "maxHashSlotNum": 100,
    "maxIndexNum": 150,
    "flushConsumerOffsetInterval": 200,
    "diskMaxUsedSpaceRatio": 95,
}


class Story:
    """What has been put into the store, by whichever broker was running."""

    def __init__(self, broker, java):
        self.broker, self.java = broker, java
        self.shared = unique("shared")
        self.stages = []

    def serve_with(self, server):
        self.broker.server = server
        self.broker.settings.update(server.default_settings("mqbroker"))
        return self.broker

    def body(self, stage, number):
        return f"{stage}-{number}"

    def add(self):
        """A topic, a group and its offset, and more messages in a topic that all stages share."""
        stage, client = unique("stage"), self.broker.connect()
        segments = len(self.segments())
        client.create_topic(self.shared, QUEUES)
        client.create_topic(stage, 3)
        group = {"groupName": stage, "retryMaxTimes": 7}
        client.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body=group).ok()
        client.fill(stage, [b"first", b"second"], queue=2)
        for number in range(MESSAGES):
            body = self.body(stage, number)
            properties = {"KEYS": body, "padding": "x" * (SEGMENT_SIZE // 4)}
            client.fill(self.shared, [body.encode()], number % QUEUES, properties=properties)
        client.commit_offset(stage, self.shared, 1, 5 + len(self.stages))
        assert len(self.segments()) - segments > 10
        self.stages.append(stage)

    def segments(self):
        return sorted((self.broker.store / "commitlog").glob("0*"))

    def find(self, client, key):
        fields = {"topic": self.shared, "key": key, "maxNum": 8, "beginTimestamp": 0}
        reply = client.call(Request.QUERY_MESSAGE, fields | {"endTimestamp": 1 << 62})
        return [record.body.decode() for record in reply.records()] if reply.code == 0 else []

    def check(self):
        client = self.broker.connect()
        topics = client.call(Request.GET_ALL_TOPIC_CONFIG).ok().json()["topicConfigTable"]
        groups = client.call(Request.GET_ALL_SUBSCRIPTIONGROUP_CONFIG).ok().json()
        for position, stage in enumerate(self.stages):
            assert topics[stage]["readQueueNums"] == 3
            assert groups["subscriptionGroupTable"][stage]["retryMaxTimes"] == 7
            assert client.query_offset(stage, self.shared, 1) == 5 + position
            assert [record.body for record in client.pull_all(stage, 2)] == [b"first", b"second"]
        bodies = [self.body(stage, number) for stage in self.stages for number in range(MESSAGES)]
        wait_until(lambda: self.find(client, bodies[-1]), timeout=30, what="the key index")
        assert [self.find(client, body) for body in bodies] == [[body] for body in bodies]
        self.broker.wait_routable(self.shared)
        for queue in range(QUEUES):
            assert client.max_offset(self.shared, queue) == len(bodies) // QUEUES
        self.check_with_java(bodies)

    def check_with_java(self, bodies):
        consumer, messages = self.java.start("pull", topic=self.shared, tags="*"), []

        def has_all():
            messages.extend(consumer.call("poll"))
            return len(messages) >= len(bodies)

        wait_until(has_all, timeout=60, what="the Java consumer")
        consumer.stop()
        for queue in range(QUEUES):
            read = [(m["offset"], m["body"]) for m in messages if m["queue"] == queue]
            assert read == list(enumerate(bodies[queue::QUEUES]))

    def wait_for_saved_offsets(self):
        """Apache writes them only on a timer, and our own reach the log a moment after a commit."""

        def saved():
            path = self.broker.store / "config" / "consumerOffset.json"
            try:
                offsets = fastjson.loads(path.read_text())["offsetTable"]
            except (FileNotFoundError, ValueError):
                return False
            return f"{self.shared}@{self.stages[-1]}" in offsets

        wait_until(saved, timeout=60, what="consumerOffset.json")

    def fingerprint(self):
        """Of the messages and all that is derived from them."""
        folders = ("commitlog", "consumequeue", "index", "crocket")
        paths = (path for name in folders for path in (self.broker.store / name).rglob("*"))
        return {p: hashlib.sha256(p.read_bytes()).digest() for p in paths if p.is_file()}


@pytest.fixture
def story(cluster, shared_driver, version):
    namesrv = cluster.namesrv()
    driver = shared_driver(f"java-{version}")
    with closing(Library(version, driver, namesrv.address)) as java:
        yield Story(cluster.broker(namesrv, start=False, **SETTINGS), java)


def trip(version, *ends, full=False):
    return pytest.param(version, *ends, marks=pytest.mark.full if full else pytest.mark.early)


def end(story, how):
    if how == "kill":
        story.wait_for_saved_offsets()
    getattr(story.broker, how)()


def check_ours_is_refused(cluster, story):
    second = cluster.broker(start=False, storePathRootDir=story.broker.store, **SETTINGS)
    assert second.spawn().wait_exit() == 1
    assert "another broker is using" in second.log()


def check_apache_is_refused(cluster, story, apache):
    second = cluster.broker(
        start=False, server=apache, storePathRootDir=story.broker.store, **SETTINGS
    )
    assert second.spawn().wait_exit(timeout=180) != 0
    assert "boot success" not in second.stdout()


@pytest.mark.parametrize(
    ("version", "apache_end", "crocket_end"),
    [
        trip("5.5.0", "kill", "kill"),
        trip("4.9.5", "stop", "stop"),
        trip("5.5.0", "stop", "stop", full=True),
        trip("4.9.5", "kill", "kill", full=True),
    ],
)
def test_a_store_goes_from_apache_to_crocket_and_back_with_everything(
    cluster, story, version, apache_end, crocket_end
):
    apache = SERVERS[f"apache-{version}"]
    story.serve_with(apache).start()
    story.add()
    check_ours_is_refused(cluster, story)
    story.check()
    end(story, apache_end)

    story.serve_with(CROCKET).start()
    story.check()
    story.add()
    story.check()
    end(story, crocket_end)
    if crocket_end == "kill":
        before = story.fingerprint()
        check_apache_is_refused(cluster, story, apache)
        assert story.fingerprint() == before
        command = [binary("mqadmin"), "handBackStore", story.broker.store]
        subprocess.run([*command, "-c", story.broker.config_path], check=True, timeout=60)

    story.serve_with(apache).start()
    story.add()
    story.check()
    end(story, apache_end)

    story.serve_with(CROCKET).start()
    story.check()


@pytest.mark.parametrize("version", [trip("5.5.0", full=True), trip("4.9.5", full=True)])
def test_apache_cannot_start_on_a_store_that_we_hold(cluster, story, version):
    story.broker.start()
    story.add()
    check_apache_is_refused(cluster, story, SERVERS[f"apache-{version}"])
    story.check()
    story.broker.restart()
    story.check()
