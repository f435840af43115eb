"""The driver for Apache's C++ client, which the PyPI package `rocketmq` wraps.

Runs the command "area.verb" as the function `verb` of the module `area`. See driver.py.
"""

import importlib
import json
import os
import sys

from interop.drivers.cpp.channel import write


def main() -> None:
    for line in sys.stdin:
        args = json.loads(line)
        area, verb = args["command"].split(".")
        try:
            write({"result": getattr(importlib.import_module(f".{area}", __package__), verb)(args)})
        except Exception as failure:
            write({"error": repr(failure)})
    os._exit(0)  # The library's destructors would wait for brokers that may be gone.


if __name__ == "__main__":
    main()
