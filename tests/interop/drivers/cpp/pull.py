from typing import Any

from rocketmq.client import PullConsumer

from interop.drivers.cpp.channel import Args, describe, sign

_consumers: dict[str, Any] = {}


def start(args: Args) -> None:
    consumer = PullConsumer(args["group"])
    consumer.set_namesrv_addr(args["namesrv"])
    sign(consumer, args)
    consumer.start()
    _consumers[args["name"]] = consumer


def stop(args: Args) -> None:
    _consumers[args["name"]].shutdown()


def drain(args: Args) -> list[dict[str, object]]:
    messages = _consumers[args["name"]].pull(args["topic"], args["tags"])
    return [describe(message, []) for message in messages]
