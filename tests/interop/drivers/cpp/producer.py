from concurrent.futures import Future
from typing import Any

from rocketmq.client import Message, Producer, SendStatus

from interop.drivers.cpp.channel import Args, sign

SEND_TIMEOUT_MS = 30_000
_producers: dict[str, Any] = {}


def start(args: Args) -> None:
    producer = Producer(args["group"], timeout=SEND_TIMEOUT_MS)
    producer.set_namesrv_addr(args["namesrv"])
    sign(producer, args)
    producer.start()
    _producers[args["name"]] = producer


def stop(args: Args) -> None:
    _producers[args["name"]].shutdown()


def send(args: Args) -> list[dict[str, object]]:
    producer, specs = _producers[args["name"]], args["messages"]
    if args["mode"] == "batch":
        return [_describe(producer.send_batch([_build(spec) for spec in specs]))]
    if args["mode"] == "oneway":
        for spec in specs:
            producer.send_oneway(_build(spec))
        return []
    send_one = {"sync": _send_sync, "async": _send_async}[args["mode"]]
    return [_describe(send_one(producer, spec)) for spec in specs]


def _send_sync(producer: Any, spec: Args) -> Any:
    if "queue" in spec:
        return producer.send_orderly(_build(spec), spec["queue"])
    return producer.send_sync(_build(spec))


def _send_async(producer: Any, spec: Args) -> Any:
    outcome: Future[Any] = Future()
    message = _build(spec)
    producer.send_async(message, outcome.set_result, outcome.set_exception)
    return outcome.result()


def _build(spec: Args) -> Any:
    message = Message(spec["topic"])
    message.set_body(spec["body"])
    if "tag" in spec:
        message.set_tags(spec["tag"])
    if "keys" in spec:
        message.set_keys(spec["keys"])
    for key, value in spec.get("properties", {}).items():
        message.set_property(key, value)
    return message


def _describe(result: Any) -> dict[str, object]:
    if result.status != SendStatus.OK:
        raise RuntimeError(result)
    return {"id": result.msg_id, "offset": result.offset}
