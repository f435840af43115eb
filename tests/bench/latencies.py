"""The rows that time single messages. Their figures are in microseconds."""

from statistics import median

from bench import page_cache
from bench.floor import Floor
from bench.lab import Lab
from bench.load import (
    CONSUMERS,
    FOLLOWING_GROUP,
    ONE_BLOCKING,
    TIMEOUT_S,
    BenchError,
    Outcome,
    Topic,
)
from bench.method import Figure, latency
from bench.rates import backlog_of, ensure_warm, verify
from harness import Client, wait_until

EVICTION_TRIES = 5
CACHED_SHARE_MAX = 0.01
CACHED_EDGES_BYTES = 4 << 20  # The cache's largest pages reach past both ends of a backlog.
# The replaying consumer must not hold up the producer, with which it shares a core.
YIELDING = ("chrt", "--idle", "0")


def _microseconds(outcome: Outcome, percentile: str) -> float:
    if outcome.failures:  # They have no latency, so leaving them out would flatter the server.
        raise BenchError(f"timed sends failed: {dict(outcome.failures)}")
    return outcome.latency_ms[percentile] * 1000


def round_trip(server: Lab | Floor) -> Figure:
    ensure_warm(server)
    topic = server.new_topic("round-trip")
    figure = latency(
        server, lambda seconds: _microseconds(topic.produce(ONE_BLOCKING, 0, seconds), "p50")
    )
    verify(server, topic)
    return figure


def delivery(lab: Lab) -> Figure:
    ensure_warm(lab)
    topic, rate = lab.new_topic("delivery"), lab.pace.steady_rate

    def await_consumers(pid: int) -> None:
        with Client(lab.broker.address, timeout=TIMEOUT_S) as client:
            wait_until(
                lambda: f"mqbench@{pid}#{CONSUMERS - 1}" in client.consumer_ids(FOLLOWING_GROUP),
                TIMEOUT_S,
                "the consumers to join",
            )

    def measure(seconds: float) -> float:
        return _microseconds(topic.deliver(rate, round(rate * seconds), await_consumers), "p99")

    return latency(lab, measure)


def steady_acknowledgement(server: Floor) -> Figure:
    """No delivery can beat a bare acknowledgement at the same rate: this is the machine's tail."""
    topic, rate = server.new_topic("steady"), server.pace.steady_rate

    def measure(seconds: float) -> float:
        return _microseconds(topic.produce_at_rate(rate, round(rate * seconds)), "p99")

    return latency(server, measure)


def _extents_of(lab: Lab, topic: Topic) -> list[page_cache.Extent]:
    with Client(lab.broker.address, timeout=TIMEOUT_S) as client:
        ends = [
            client.pull(topic.name, queue, offset).ok().records()[0].commit_log_offset
            for queue in range(topic.queues)
            for offset in (0, client.max_offset(topic.name, queue) - 1)
        ]
    log = page_cache.log_extents(lab.broker.store, min(ends), max(ends))
    if sum(extent.end - extent.start for extent in log) < max(ends) - min(ends):
        raise BenchError(f"the log of {topic.name} was not found in {lab.broker.store}")
    return log + page_cache.queue_extents(lab.broker.store, topic.name)


def _evict(lab: Lab, topic: Topic, extents: list[page_cache.Extent]) -> None:
    allowed = topic.messages * topic.body_bytes * CACHED_SHARE_MAX + CACHED_EDGES_BYTES
    for _ in range(EVICTION_TRIES):
        try:
            page_cache.evict(extents, lab.broker.pid)
        except PermissionError:
            lab.notes.append("without CAP_SYS_NICE, the broker was restarted for an eviction")
            lab.broker.stop()
            page_cache.evict(extents, None)
            lab.start_broker()
            ensure_warm(lab)
        if (cached := page_cache.cached_bytes(extents)) <= allowed:
            lab.say(f"evicted all but {cached:,} bytes of the backlog")
            return
    raise BenchError(f"{cached:,} bytes of the backlog would not leave the page cache")


def replay(lab: Lab) -> Figure:
    """The p99 of steady sends while an evicted backlog is drained, and just before."""
    ensure_warm(lab)
    backlog = backlog_of(lab)
    lab.settle()
    extents = _extents_of(lab, backlog)
    topic, rate = lab.new_topic("beside-replay"), lab.pace.steady_rate
    at_rest, disturbed, replay_rates = [], [], []

    def drain() -> None:
        with Client(lab.broker.address, timeout=TIMEOUT_S) as client:
            wait_until(lambda: client.max_offset(topic.name) > sent_before, TIMEOUT_S, "a send")
        read = backlog.read_back(prefix=YIELDING)
        replay_rates.append(read.messages / read.seconds)

    for _ in range(lab.pace.runs):
        calm = topic.produce_at_rate(rate, round(rate * lab.pace.latency_run_seconds))
        at_rest.append(_microseconds(calm, "p99"))
        _evict(lab, backlog, extents)
        with Client(lab.broker.address, timeout=TIMEOUT_S) as client:
            sent_before = client.max_offset(topic.name)
        disturbed.append(_microseconds(topic.produce_during(rate, drain), "p99"))
        lab.say(f"run: p99 {at_rest[-1]:,.0f} µs at rest, {disturbed[-1]:,.0f} during the replay")
    lab.settle()
    verify(lab, topic)
    lab.notes.append(f"the backlog was replayed at {median(replay_rates):,.0f} messages a second")
    return Figure(median(disturbed), disturbed, median(at_rest))
