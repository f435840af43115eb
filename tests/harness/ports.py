"""Loopback ports that no other test process, in any checkout, will be given."""

import random
import socket

# Below Linux's ephemeral range, so no outgoing connection takes a port during a restart.
FIRST_PORT = 20000
END_PORT = 32000
BLOCK_SIZE = 8
VIP_DISTANCE = 2


class PortBlock:
    """Reserves `port` - 2 (a broker's VIP port) to `port` + 5 until released."""

    def __init__(self) -> None:
        bases = list(range(FIRST_PORT, END_PORT, BLOCK_SIZE))
        random.SystemRandom().shuffle(bases)
        for base in bases:
            if claim := _claim(base):
                self._claim = claim
                self.port = base + VIP_DISTANCE
                return
        raise OSError(f"no block of {BLOCK_SIZE} ports is free in {FIRST_PORT}..{END_PORT}")

    def release(self) -> None:
        self._claim.close()


def _claim(base: int) -> socket.socket | None:
    # An abstract socket name is a lock that the kernel drops when its owner dies.
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(f"\0crocket-test-ports-{base}")
        for port in range(base, base + BLOCK_SIZE):
            with socket.socket() as trial:
                trial.bind(("127.0.0.1", port))
    except OSError:
        claim.close()
        return None
    return claim
