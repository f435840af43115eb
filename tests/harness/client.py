"""The everyday requests. Keyword arguments in camelCase add or replace header fields."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

from harness.codes import Request, Result
from harness.records import Record, encode_batch, encode_properties
from harness.waiting import wait_until
from harness.wire import Connection, Frame

PERM_READ_WRITE = 6
PULL_COMMIT = 1
PULL_SUSPEND = 2
PULL_SUBSCRIPTION = 4
GROUP = "test-group"

# The field names of SEND_MESSAGE, and the letters that its later forms use for them.
SEND_LETTERS = {
    "producerGroup": "a",
    "topic": "b",
    "defaultTopic": "c",
    "defaultTopicQueueNums": "d",
    "queueId": "e",
    "sysFlag": "f",
    "bornTimestamp": "g",
    "flag": "h",
    "properties": "i",
    "reconsumeTimes": "j",
    "unitMode": "k",
    "maxReconsumeTimes": "l",
    "batch": "m",
}


def consumer_data(
    group: str, subscriptions: Mapping[str, str], sub_version: int = 1, **overrides: object
) -> dict[str, object]:
    """One consumer of a heartbeat; `subscriptions` maps topics to tag expressions."""
    return {
        "groupName": group,
        "consumeType": "CONSUME_PASSIVELY",
        "messageModel": "CLUSTERING",
        "consumeFromWhere": "CONSUME_FROM_FIRST_OFFSET",
        "unitMode": False,
        "subscriptionDataSet": [
            {"topic": topic, "subString": tags, "subVersion": sub_version, "expressionType": "TAG"}
            for topic, tags in subscriptions.items()
        ],
    } | overrides


class Client(Connection):
    """Methods that return a Frame leave its result to the caller; the others demand success."""

    def create_topic(
        self, topic: str, queues: int = 4, perm: int = PERM_READ_WRITE, **fields: object
    ) -> None:
        defaults = {
            "topic": topic,
            "defaultTopic": "TBW102",
            "readQueueNums": queues,
            "writeQueueNums": queues,
            "perm": perm,
            "topicFilterType": "SINGLE_TAG",
            "topicSysFlag": 0,
            "order": False,
        }
        self.call(Request.UPDATE_AND_CREATE_TOPIC, defaults | fields).ok()

    def send_frame(
        self,
        topic: str,
        body: bytes = b"body",
        queue: int = 0,
        properties: Mapping[str, str] | None = None,
        code: int = Request.SEND_MESSAGE_V2,
        **fields: object,
    ) -> Frame:
        """A send for `pipeline`. Fields go by their long names whatever the code."""
        header = {
            "producerGroup": "test-producer",
            "topic": topic,
            "defaultTopic": "TBW102",
            "defaultTopicQueueNums": 4,
            "queueId": queue,
            "sysFlag": 0,
            "bornTimestamp": int(time.time() * 1000),
            "flag": 0,
            "properties": encode_properties(properties or {}),
            "reconsumeTimes": 0,
            "unitMode": False,
            "batch": code == Request.SEND_BATCH_MESSAGE,
        } | fields
        if code != Request.SEND_MESSAGE:
            header = {SEND_LETTERS.get(key, key): value for key, value in header.items()}
        return self.frame(code, header, body)

    def send(self, topic: str, body: bytes = b"body", *args: Any, **fields: Any) -> Frame:
        """Takes the arguments of `send_frame`."""
        return self.pipeline([self.send_frame(topic, body, *args, **fields)])[0]

    def send_batch(
        self, topic: str, messages: Iterable[bytes | tuple[bytes, Mapping[str, str]]], **fields: Any
    ) -> Frame:
        return self.send(topic, encode_batch(messages), code=Request.SEND_BATCH_MESSAGE, **fields)

    def fill(self, topic: str, bodies: Iterable[bytes], queue: int = 0, **fields: Any) -> None:
        """Sends each body, and waits until all can be pulled: Apache acknowledges them sooner."""
        replies = [self.send(topic, body, queue, **fields).ok() for body in bodies]
        last = int(replies[-1].fields["queueOffset"])
        wait_until(lambda: self.max_offset(topic, queue) > last, what="the queue to grow")

    def pull_frame(
        self,
        topic: str,
        queue: int = 0,
        offset: int = 0,
        *,
        group: str = GROUP,
        subscription: str | None = "*",
        suspend_ms: int = 0,
        **fields: object,
    ) -> Frame:
        """With no `subscription`, the heartbeat's applies."""
        flags = PULL_SUSPEND if suspend_ms else 0
        flags |= PULL_SUBSCRIPTION if subscription is not None else 0
        flags |= PULL_COMMIT if "commitOffset" in fields else 0
        defaults = {
            "consumerGroup": group,
            "topic": topic,
            "queueId": queue,
            "queueOffset": offset,
            "maxMsgNums": 32,
            "sysFlag": flags,
            "commitOffset": 0,
            "suspendTimeoutMillis": suspend_ms,
            "subscription": subscription,
            "subVersion": 0,
            "expressionType": "TAG",
        }
        return self.frame(Request.PULL_MESSAGE, defaults | fields)

    def begin_pull(self, topic: str, queue: int = 0, offset: int = 0, **options: Any) -> int:
        """Takes the arguments of `pull_frame`, and returns the opaque for `reply`."""
        frame = self.pull_frame(topic, queue, offset, **options)
        self.write(frame.encode())
        return frame.opaque

    def pull(self, topic: str, queue: int = 0, offset: int = 0, **options: Any) -> Frame:
        """Takes the arguments of `pull_frame`."""
        return self.reply(self.begin_pull(topic, queue, offset, **options))

    def pull_all(self, topic: str, queue: int = 0, offset: int = 0, **options: Any) -> list[Record]:
        """Every matching record from `offset` to the queue's present end."""
        records: list[Record] = []
        while (reply := self.pull(topic, queue, offset, **options)).code != Result.PULL_NOT_FOUND:
            if reply.code != Result.PULL_RETRY_IMMEDIATELY:
                records += reply.ok().records()
            offset = int(reply.fields["nextBeginOffset"])
        return records

    def heartbeat(
        self,
        client_id: str,
        consumers: Iterable[Mapping[str, object]] = (),
        producers: Iterable[str] = (),
    ) -> Frame:
        """`consumers` come from `consumer_data`; `producers` are group names."""
        body = {
            "clientID": client_id,
            "consumerDataSet": list(consumers),
            "producerDataSet": [{"groupName": group} for group in producers],
        }
        return self.call(Request.HEART_BEAT, body=body)

    def consumer_ids(self, group: str) -> list[str]:
        reply = self.call(Request.GET_CONSUMER_LIST_BY_GROUP, {"consumerGroup": group})
        if reply.code == Result.SYSTEM_ERROR:  # How RocketMQ says that a group is empty.
            return []
        return sorted(reply.ok().json()["consumerIdList"])

    def route(self, topic: str, **fields: object) -> Any:
        """A NameServer's route for the topic, or None if it has none."""
        reply = self.call(Request.GET_ROUTEINFO_BY_TOPIC, {"topic": topic, **fields})
        return None if reply.code == Result.TOPIC_NOT_EXIST else reply.ok().json()

    def commit_offset(self, group: str, topic: str, queue: int, offset: int) -> None:
        fields = {"consumerGroup": group, "topic": topic, "queueId": queue, "commitOffset": offset}
        self.call(Request.UPDATE_CONSUMER_OFFSET, fields).ok()

    def query_offset(self, group: str, topic: str, queue: int = 0, **fields: object) -> int | None:
        header = {"consumerGroup": group, "topic": topic, "queueId": queue, **fields}
        reply = self.call(Request.QUERY_CONSUMER_OFFSET, header)
        return None if reply.code == Result.QUERY_NOT_FOUND else int(reply.ok().fields["offset"])

    def max_offset(self, topic: str, queue: int = 0) -> int:
        return self._queue_offset(Request.GET_MAX_OFFSET, topic, queue)

    def min_offset(self, topic: str, queue: int = 0) -> int:
        return self._queue_offset(Request.GET_MIN_OFFSET, topic, queue)

    def _queue_offset(self, code: int, topic: str, queue: int) -> int:
        return int(self.call(code, {"topic": topic, "queueId": queue}).ok().fields["offset"])
