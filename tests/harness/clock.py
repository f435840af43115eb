"""The wall clock, and one that a test can move."""

import os
import time
from pathlib import Path

YEAR_S = 365 * 24 * 3600


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class WallClock:
    """Shifts the wall clock, and no other, of the daemons that are started with `env`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.shift(YEAR_S)
        libraries = sorted(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
        assert libraries, "libfaketime is missing: tools/test installs it"
        self.env = {
            "LD_PRELOAD": str(libraries[0]),
            "FAKETIME_TIMESTAMP_FILE": str(path),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }

    def shift(self, seconds: int) -> None:
        draft = self.path.with_suffix(".new")
        draft.write_text(f"{seconds:+}\n")
        draft.replace(self.path)
