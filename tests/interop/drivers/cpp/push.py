from typing import Any

from rocketmq.client import PushConsumer
from rocketmq.ffi import MessageModel

from interop.drivers.cpp.channel import Args, describe, sign, write

_consumers: dict[str, Any] = {}


def start(args: Args) -> None:
    def listener(message: Any) -> None:
        write({"name": args["name"], "event": describe(message, args.get("property_names", []))})

    model = MessageModel.BROADCASTING if args.get("broadcast") else MessageModel.CLUSTERING
    consumer = PushConsumer(args["group"], args.get("orderly", False), model)
    consumer.set_namesrv_addr(args["namesrv"])
    consumer.set_instance_name(args["name"])
    consumer.subscribe(args["topic"], listener, args["tags"])
    sign(consumer, args)
    consumer.start()
    _consumers[args["name"]] = consumer


def stop(args: Args) -> None:
    _consumers[args["name"]].shutdown()
