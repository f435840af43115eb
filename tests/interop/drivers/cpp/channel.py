"""What the driver writes to the test."""

import json
import os
import sys
import threading
from typing import Any

Args = dict[str, Any]

_output = os.fdopen(os.dup(sys.stdout.fileno()), "w")
os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # The library prints there too.
_lock = threading.Lock()


def write(line: dict[str, object]) -> None:
    with _lock:
        print(json.dumps(line), file=_output, flush=True)


def describe(message: Any, property_names: list[str]) -> dict[str, object]:
    """The C interface can't list a message's properties, so the test names those it wants."""
    return {
        "id": message.id,
        "topic": message.topic,
        "body": message.body.decode(),
        "tag": message.tags.decode(),
        "keys": message.keys.decode(),
        "properties": {name: message.get_property(name).decode() for name in property_names},
        "queue": message.queue_id,
        "offset": message.queue_offset,
    }


def sign(client: Any, args: Args) -> None:
    if "access_key" in args:
        client.set_session_credentials(args["access_key"], args["secret_key"], "ALIYUN")
