"""The rows of the comparison. Each measures one figure of a running lab, on topics of its own."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum

from bench import clients, footprint, latencies, rates
from bench.floor import Floor
from bench.lab import Lab
from bench.layouts import (
    ALONE,
    FAILOVER_TRIO,
    FOR_CLIENTS,
    SYNC_FLUSH,
    SYNC_PAIR,
    UNPINNED,
    Layout,
)
from bench.method import Figure

EITHER = (ALONE, UNPINNED)


class Yardstick(Enum):
    """What Crocket's figure is held against."""

    APACHE = "the better Apache"  # The target is how many times better Crocket must be.
    FLOOR = "acknowledge-only"  # For these two, it is how many times worse Crocket may be.
    REST = "at rest"


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    measure: Callable[[Lab], Figure]
    target: float | None
    yardstick: Yardstick = Yardstick.APACHE
    higher_is_better: bool = True
    fills_store: bool = False  # Whether it warms up by sending. Others add one backlog at most.
    layouts: tuple[Layout, ...] = (ALONE,)  # Each server's best figure among them counts.
    floor: Callable[[Floor], Figure] | None = None


def _sends(
    name: str,
    title: str,
    measure: Callable[[Lab], Figure],
    target: float | None,
    layouts: tuple[Layout, ...] = (ALONE,),
    floor: Callable[[Floor], Figure] | None = None,
) -> Row:
    return Row(name, title, measure, target, fills_store=True, layouts=layouts, floor=floor)


def _cost(
    name: str,
    title: str,
    measure: Callable[[Lab], Figure],
    target: float,
    layouts: tuple[Layout, ...],
    yardstick: Yardstick = Yardstick.APACHE,
    floor: Callable[[Floor], Figure] | None = None,
) -> Row:
    return Row(name, title, measure, target, yardstick, False, layouts=layouts, floor=floor)


# In the order in which they run. What leaves a broker with thousands of queues or topics comes
# after the rows that share it, and the filters, which start it again, after that.
ROWS = (
    _cost("start", "Start to `boot success`, ms", footprint.start_time, 50, (UNPINNED,)),
    _cost("idle-memory", "Memory when idle, MiB", footprint.idle_memory, 30, EITHER),
    _sends("untouched", "Sends per CPU second, 4 x 64, untouched memory", rates.untouched, 10),
    _sends(
        "pipelined",
        "Sends per CPU second, 4 x 64 in flight",
        rates.pipelined,
        10,
        EITHER,
        floor=rates.pipelined,
    ),
    _sends("small", "Sends per CPU second, 128 bytes", rates.small, 12, EITHER, floor=rates.small),
    _sends(
        "blocking",
        "Sends per CPU second, 64 blocking",
        rates.blocking,
        4,
        EITHER,
        floor=rates.blocking,
    ),
    Row(
        "loaded-memory",
        "Memory under load, MiB",
        footprint.loaded_memory,
        30,
        higher_is_better=False,
        fills_store=True,
        layouts=EITHER,
    ),
    Row("backlog", "Backlog read per CPU second", rates.backlog, 4, layouts=EITHER),
    _cost(
        "round-trip",
        "One blocking producer, median, µs",
        latencies.round_trip,
        1.3,
        EITHER,
        Yardstick.FLOOR,
        latencies.round_trip,
    ),
    _cost(
        "delivery",
        "Send to delivery at 5,000 a second, p99, µs",
        latencies.delivery,
        10,
        EITHER,
        floor=latencies.steady_acknowledgement,
    ),
    _cost(
        "replay", "Sends during a cold replay, p99, µs", latencies.replay, 2, EITHER, Yardstick.REST
    ),
    _sends(
        "java", "Java client: sent and consumed per CPU second", clients.stock_client_rate, None
    ),
    _sends("queues", "Sends per CPU second, 10,000 queues", rates.many_queues, 8),
    _cost("topics", "Creating 2,500 topics, ms", footprint.topic_creation, 10, (UNPINNED,)),
    _sends(
        "sync-flush",
        "Sends per CPU second, `SYNC_FLUSH`",
        rates.pipelined,
        8,
        (SYNC_FLUSH, replace(SYNC_FLUSH, pinned=False)),
    ),
    Row("filter", "Filtered to 1% per CPU second", rates.filter_evaluated, 5),
    Row("filter-bitmaps", "Filtered to 1% per CPU second, bitmaps", rates.filter_bitmaps, 5),
    _sends(
        "replicated", "Stored per CPU second, master and slave", rates.replicated, 3, (SYNC_PAIR,)
    ),
    _sends(
        "failover",
        "Stored per CPU second, failover group of three",
        rates.replicated,
        3,
        (FAILOVER_TRIO,),
    ),
    _sends(
        "client-send", "Client library: sent per CPU second", clients.send_rate, 3, (FOR_CLIENTS,)
    ),
    Row(
        "client-consume",
        "Client library: consumed per CPU second",
        clients.consume_rate,
        3,
        layouts=(FOR_CLIENTS,),
    ),
)
BY_NAME = {row.name: row for row in ROWS}

# The main table of docs/performance.md, in the order in which it is shown.
HEADLINE = (
    *("pipelined", "untouched", "small", "sync-flush", "queues", "blocking", "java", "backlog"),
    *("round-trip", "delivery", "replay", "idle-memory", "loaded-memory", "start", "topics"),
)
AS_SHOWN = tuple(BY_NAME[name] for name in dict.fromkeys((*HEADLINE, *BY_NAME)))
