"""Where the binaries under test and the downloaded tools are."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def binary(name: str) -> Path:
    """One of Crocket's programs, from $CROCKET_BIN or build/bin."""
    path = Path(os.environ.get("CROCKET_BIN", ROOT / "build" / "bin")).resolve() / name
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing: build it, or set CROCKET_BIN")
    return path


def build_dir() -> Path:
    """The CMake build that those programs are in."""
    return binary("mqbroker").parent.parent


def cache_dir() -> Path:
    path = Path(os.environ.get("CROCKET_CACHE", Path.home() / ".cache" / "crocket"))
    path.mkdir(parents=True, exist_ok=True)
    return path


@contextmanager
def cache_lock(name: str) -> Iterator[None]:
    """Keeps other test processes, from any checkout, out of one part of the cache."""
    with (cache_dir() / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
