"""A transactional producer's requests."""

import uuid
from collections.abc import Mapping

from harness.client import Client
from harness.codes import Request
from harness.daemons import Broker
from harness.records import Record
from harness.wire import Frame

HALF = "RMQ_SYS_TRANS_HALF_TOPIC"
OP = "RMQ_SYS_TRANS_OP_HALF_TOPIC"
PRODUCERS = "test-producer"
PREPARED, COMMIT, ROLLBACK = 4, 8, 12
QUICK = {"transactionTimeOut": 50, "transactionCheckInterval": 50}


def end_fields(queue_offset: int, log_offset: int, verdict: int) -> dict[str, object]:
    return {
        "producerGroup": PRODUCERS,
        "tranStateTableOffset": queue_offset,
        "commitLogOffset": log_offset,
        "commitOrRollback": verdict,
        "fromTransactionCheck": False,
        "msgId": "unused",
    }


class Half:
    """Sends a half message."""

    def __init__(
        self, client: Client, body: bytes, topic: str = "T", more: Mapping[str, str] | None = None
    ) -> None:
        self.key = uuid.uuid4().hex.upper()
        properties = {"TRAN_MSG": "true", "PGROUP": PRODUCERS, "UNIQ_KEY": self.key, **(more or {})}
        reply = client.send(topic, body, 0, properties, sysFlag=PREPARED).ok()
        self.queue_offset = int(reply.fields["queueOffset"])
        self.log_offset = int(reply.fields["msgId"][-16:], 16)

    def fields(self, verdict: int) -> dict[str, object]:
        return end_fields(self.queue_offset, self.log_offset, verdict)

    def commit(self, client: Client, **fields: object) -> Frame:
        return client.call(Request.END_TRANSACTION, self.fields(COMMIT) | fields)

    def rollback(self, client: Client) -> Frame:
        return client.call(Request.END_TRANSACTION, self.fields(ROLLBACK))

    @staticmethod
    def answer(client: Client, check: Record, verdict: int = COMMIT) -> Frame:
        fields = end_fields(check.queue_offset, check.commit_log_offset, verdict)
        return client.call(Request.END_TRANSACTION, fields | {"fromTransactionCheck": True})


def producer_of(broker: Broker) -> Client:
    """A connection that the broker sends checks to."""
    producer = broker.connect()
    producer.heartbeat(uuid.uuid4().hex, producers=[PRODUCERS]).ok()
    return producer


def checked(producer: Client) -> Record:
    """The half in the next check."""
    return producer.next_request(Request.CHECK_TRANSACTION_STATE).records()[0]


def open_count(client: Client) -> int:
    """In a store that only Crocket has run on, every half gets one op."""
    return client.max_offset(HALF) - client.max_offset(OP)
