"""What one broker leaves pending, the other delivers, once. See docs/switching.md."""

import subprocess
from dataclasses import replace

import pytest

from harness import SERVERS, Request, binary, pops, wait_until
from harness.clock import now_ms

pytestmark = [pytest.mark.crocket_only, pytest.mark.full]  # Apache starts and stops twice.

CROCKET = SERVERS["crocket"]
TOPIC = "orders"
PREPARED, COMMIT = 4, 8
HOUR_MS = 3600_000
SETTINGS = {"recallMessageEnable": True, "transactionCheckMax": 1000, "transactionTimeOut": 100}
# Under the first, a message of level 2 and a half message stay pending; under the second, not.
HOLDING = {"messageDelayLevel": "1s 1h", "transactionCheckInterval": HOUR_MS}
RELEASING = {"messageDelayLevel": "1s 1s", "transactionCheckInterval": 500}


class Story:
    def __init__(self, broker):
        self.broker = broker
        self.expected = []

    def serve_with(self, server, settings):
        self.broker.server = server
        self.broker.settings.update(server.default_settings("mqbroker") | settings)
        self.client = self.broker.start().connect()

    def send(self, body, properties, **fields):
        properties = {"UNIQ_KEY": body.encode().hex().upper(), **properties}
        return self.client.send(TOPIC, body.encode(), 0, properties, **fields).ok()

    def expect(self, body, properties, **fields):
        self.expected.append(body)
        return self.send(body, properties, **fields)

    def delivered(self):
        return sorted(record.body.decode() for record in self.client.pull_all(TOPIC))

    def wait_for(self, *bodies):
        wait_until(lambda: set(bodies) <= set(self.delivered()), 60, f"the delivery of {bodies}")

    def leave_delayed_and_half(self, stage):
        self.expect(f"{stage} delayed, delivered", {"DELAY": "1"})
        self.expect(f"{stage} delayed", {"DELAY": "2"})
        half = {"TRAN_MSG": "true", "PGROUP": stage}
        self.expect(f"{stage} half", half, sysFlag=PREPARED, producerGroup=stage)
        self.wait_for(f"{stage} delayed, delivered")

    def commit_when_asked(self, stage):
        with self.broker.connect() as producer:
            producer.heartbeat("producer", producers=[stage]).ok()
            check = producer.next_request(Request.CHECK_TRANSACTION_STATE, timeout=60)
            verdict = {"producerGroup": stage, "commitOrRollback": COMMIT}
            producer.oneway(
                Request.END_TRANSACTION, check.fields | verdict | {"fromTransactionCheck": True}
            )
            self.wait_for(f"{stage} half")

    def timer(self, body, due_ms):
        self.expect(body, {"TIMER_DELIVER_MS": str(due_ms)})

    def recalled_timer(self, body, due_ms):
        handle = self.send(body, {"TIMER_DELIVER_MS": str(due_ms)}).fields["recallHandle"]
        self.client.call(Request.RECALL_MESSAGE, {"topic": TOPIC, "recallHandle": handle}).ok()

    def pop_two_and_acknowledge_one(self, topic):
        self.client.create_topic(topic, 1)
        self.client.fill(topic, [b"acknowledged", b"forgotten"])
        first, _ = pops.pop(self.client, topic, invisible_ms=3000)
        pops.ack(self.client, replace(first, broker_name=self.broker.name)).ok()

    def popped_again(self, topic):
        """A longer invisible time would hold up Apache's later revivals."""
        popped = pops.pop(self.client, topic, invisible_ms=10_000)
        for message in popped:
            pops.ack(self.client, message).ok()
        return [(message.body, message.record.reconsume_times) for message in popped]

    def check_revival(self, topic):
        popped = wait_until(lambda: self.popped_again(topic), 60, f"the revival of {topic}")
        assert popped == [(b"forgotten", 1)]

    def check(self):
        """A repeat of anything would be due before the last message, which is sent only now."""
        self.wait_for(*self.expected)
        last = f"last of {len(self.expected)}"
        self.expect(last, {"DELAY": "1"})
        self.wait_for(last)
        assert self.delivered() == sorted(self.expected)

    def end_crocket(self, how):
        getattr(self.broker, how)()
        if how == "kill":
            command = [binary("mqadmin"), "handBackStore", self.broker.store]
            subprocess.run([*command, "-c", self.broker.config_path], check=True, timeout=60)


@pytest.fixture
def story(cluster):
    return Story(cluster.broker(cluster.namesrv(), start=False, **SETTINGS))


def leave_timers_in_apache(story):
    story.timer("apache timer, delivered", now_ms() + 500)
    story.wait_for("apache timer, delivered")
    # However long its stop takes, Apache fires nothing more.
    story.client.call(Request.UPDATE_BROKER_CONFIG, body=b"timerStopDequeue=true").ok()
    due_ms = now_ms() + 3000
    story.timer("apache timer", due_ms)
    story.recalled_timer("apache timer, recalled", due_ms)
    story.pop_two_and_acknowledge_one("popped-in-apache")


def leave_timers_in_crocket(story):
    second_ms = now_ms() // 1000 * 1000 + 2000
    story.timer("crocket timer, pending", second_ms + 8000)
    story.send("crocket timer, beyond the roll window", {"TIMER_DELAY_MS": str(60 * HOUR_MS)})
    story.timer("crocket timer, overdue", second_ms + 950)
    story.timer("crocket timer, delivered in the same slot", second_ms + 10)
    story.recalled_timer("crocket timer, recalled", second_ms + 1500)
    story.pop_two_and_acknowledge_one("popped-in-crocket")
    story.wait_for("crocket timer, delivered in the same slot")


@pytest.mark.parametrize(
    ("version", "crocket_end"),
    [("5.5.0", "stop"), ("5.5.0", "kill"), ("4.9.5", "stop")],
)
def test_what_is_pending_is_delivered_once_by_the_next_broker(story, version, crocket_end):
    apache, has_timers = SERVERS[f"apache-{version}"], version != "4.9.5"
    story.serve_with(apache, HOLDING)
    story.client.create_topic(TOPIC, 1)
    story.leave_delayed_and_half("apache")
    if has_timers:
        leave_timers_in_apache(story)
    story.broker.stop()

    story.serve_with(CROCKET, RELEASING)
    story.commit_when_asked("apache")
    if has_timers:
        story.check_revival("popped-in-apache")
    story.check()
    story.broker.stop()

    story.serve_with(CROCKET, HOLDING)
    story.leave_delayed_and_half("crocket")
    if has_timers:
        leave_timers_in_crocket(story)
    story.end_crocket(crocket_end)

    story.serve_with(apache, RELEASING)
    story.commit_when_asked("crocket")
    story.check()
    if has_timers:
        story.check_revival("popped-in-crocket")
        assert story.popped_again("popped-in-apache") == []
    story.broker.stop()

    story.serve_with(CROCKET, HOLDING)
    story.check()
