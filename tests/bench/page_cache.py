"""Puts the page cache in a known state: drops chosen parts of a store's files, and nothing else on
the machine, and readies the free memory that it will grow into."""

import ctypes
import mmap
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

SYS_PROCESS_MADVISE = 440  # The same on every architecture but Alpha.
MADV_PAGEOUT = 21

_libc = ctypes.CDLL(None, use_errno=True)


@dataclass(frozen=True)
class Extent:
    path: Path
    start: int  # A multiple of the page size.
    end: int


def log_extents(store: Path, start: int, end: int) -> list[Extent]:
    """Where the log between two of its offsets is kept."""
    extents = []
    for path in (store / "commitlog").iterdir():
        if path.name.isdigit():
            first = max(start - int(path.name), 0) // mmap.PAGESIZE * mmap.PAGESIZE
            last = min(end - int(path.name), path.stat().st_size)
            extents += [Extent(path, first, last)] if first < last else []
    return extents


def queue_extents(store: Path, topic: str) -> list[Extent]:
    paths = (store / "consumequeue" / topic).glob("*/*")
    return [Extent(path, 0, size) for path in paths if (size := path.stat().st_size)]


def touch_free_memory(size: int) -> None:
    """Some hypervisors take a guest's free pages away, and the next write to each then costs ten
    times what storing a message does. The kernel hands out first what was freed last."""
    with mmap.mmap(-1, size, mmap.MAP_PRIVATE) as memory:
        with suppress(OSError):  # Whole huge pages suit the page cache best, where there are any.
            memory.madvise(mmap.MADV_HUGEPAGE)
        memory[:: mmap.PAGESIZE] = b"\1" * len(range(0, size, mmap.PAGESIZE))


def _check(result: int, call: str) -> None:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{call}: {os.strerror(ctypes.get_errno())}")


def _mapped_ranges(pid: int, extent: Extent) -> Iterator[tuple[int, int]]:
    """The address and size of each piece of the extent that the process has mapped."""
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        addresses, _, offset, _, _, *path = line.split(maxsplit=5)
        if path == [str(extent.path)]:
            low, high = (int(address, 16) for address in addresses.split("-"))
            origin = low - int(offset, 16)
            low, high = max(low, origin + extent.start), min(high, origin + extent.end)
            if low < high:
                yield low, high - low


def _page_out(pid: int, address: int, size: int) -> None:
    process = os.pidfd_open(pid)
    try:
        vector = (ctypes.c_size_t * 2)(address, size)
        count = ctypes.c_size_t(1)
        result = _libc.syscall(SYS_PROCESS_MADVISE, process, vector, count, MADV_PAGEOUT, 0)
        _check(result, "process_madvise")
    finally:
        os.close(process)


def evict(extents: Sequence[Extent], pid: int | None) -> None:
    """The kernel keeps what a process has mapped, unless it is named here. That takes
    CAP_SYS_NICE, and raises PermissionError without it."""
    for extent in extents:
        with extent.path.open("rb") as file:
            os.fdatasync(file.fileno())  # Dirty pages would stay.
            if pid is not None:
                for address, size in _mapped_ranges(pid, extent):
                    _page_out(pid, address, size)
            size = extent.end - extent.start
            os.posix_fadvise(file.fileno(), extent.start, size, os.POSIX_FADV_DONTNEED)


def cached_bytes(extents: Sequence[Extent]) -> int:
    pages = 0
    for extent in extents:
        size = extent.end - extent.start
        flags = ctypes.create_string_buffer(-(-size // mmap.PAGESIZE))
        with (
            extent.path.open("rb") as file,
            # ctypes gives the address only of what is writable. Nothing touches the pages.
            mmap.mmap(file.fileno(), size, access=mmap.ACCESS_COPY, offset=extent.start) as view,
        ):
            address = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(view)))
            _check(_libc.mincore(address, ctypes.c_size_t(size), flags), "mincore")
        pages += sum(flag & 1 for flag in flags.raw)
    return pages * mmap.PAGESIZE
