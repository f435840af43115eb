"""Crocket against itself: does a restart after kill -9 cost more when the store is larger?"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from statistics import median

from bench import report
from bench.lab import Lab
from bench.load import PIPELINED, QUEUES, BenchError, Topic
from harness import Client

NAME = "restart"
MIB = 1 << 20
FILL_STEP_MESSAGES = 1_000_000
SAMPLE_MESSAGES = 1000


@dataclass(frozen=True)
class Cost:
    boot_ms: float
    memory_mib: float


# Each field of a Cost, its title, and the factor by which it must not grow with the store.
TARGETS = (
    ("boot_ms", "Time to `boot success` after `kill -9`, ms", 2),
    ("memory_mib", "Memory after that restart, MiB", 1.25),
)

Costs = dict[int, list[Cost]]
"""Each kill's cost, by the size of the log in MiB, smallest first."""


def send_marker(client: Client, topic: Topic, body: bytes) -> tuple[int, int]:
    """Returns the message's offsets in queue 0 and in the log."""
    fields = client.send(topic.name, body).ok().fields
    return int(fields["queueOffset"]), int(fields["msgId"][-16:], 16)


def kill_under_load(lab: Lab, name: str, messages: int) -> Cost:
    """Kills the broker once about `messages` are stored, straight after an acknowledgement."""
    load, witness = lab.new_topic(name), lab.new_topic(f"{name}-witness")
    acknowledged: dict[int, bytes] = {}
    with ThreadPoolExecutor(1) as pool, Client(lab.broker.address) as client:
        sending = pool.submit(load.produce_until_cut_off, PIPELINED)
        try:
            loaded = False
            while not loaded and not sending.done():
                loaded = client.max_offset(load.name) * QUEUES >= messages
                body = b"%d" % len(acknowledged)
                acknowledged[send_marker(client, witness, body)[0]] = body
        finally:
            lab.broker.kill()
    lab.start_broker()
    sent = sending.result()
    lab.settle()
    cost = Cost(lab.boot_seconds * 1000, lab.memory_mib())

    with Client(lab.broker.address) as client:
        found = {record.queue_offset: record.body for record in client.pull_all(witness.name)}
    if found != acknowledged:
        raise BenchError(f"{witness.name} does not hold the {len(acknowledged)} acknowledged")
    lab.broker.wait_routable(load.name)
    load.read_back_at_least(sent)
    return cost


def fill(lab: Lab, topic: Topic, probe: Topic, size: int, spare_messages: int) -> None:
    """Sends until `spare_messages` more would bring the log to `size` bytes."""

    def log_end() -> int:
        with Client(lab.broker.address) as client:
            return send_marker(client, probe, b"probe")[1]

    before = log_end()
    topic.produce(PIPELINED, SAMPLE_MESSAGES)
    record_size = (log_end() - before) // SAMPLE_MESSAGES
    while (missing := (size - log_end()) // record_size - spare_messages) > 0:
        topic.produce(PIPELINED, min(missing, FILL_STEP_MESSAGES))


def measure(lab: Lab) -> Costs:
    pace, costs = lab.pace, Costs()
    # What a start must replay depends on when the kill comes, so the kills are spread evenly.
    loads = [pace.kill_messages_max * (kill + 1) // pace.kills for kill in range(pace.kills)]
    filler, probe = lab.new_topic("filler"), lab.new_topic("probe")
    for size in pace.restart_sizes_mib:
        fill(lab, filler, probe, size * MIB, sum(loads) // 2)
        costs[size] = [kill_under_load(lab, f"kill-{size}-{load}", load) for load in loads]
        lab.say(f"restarts with {size} MiB: {costs[size]}")
    filler.read_back()
    return costs


def growth(costs: Costs, field: str) -> float:
    small, large = (median(getattr(cost, field) for cost in kills) for kills in costs.values())
    return float(large / small)


def misses_target(costs: Costs) -> bool:
    return any(growth(costs, field) >= limit for field, _, limit in TARGETS)


def table(costs: Costs) -> str:
    body = []
    for field, title, limit in TARGETS:
        samples = ([getattr(cost, field) for cost in kills] for kills in costs.values())
        cells = [f"{report.number(median(each))} ({report.spread(each)})" for each in samples]
        factor = growth(costs, field)
        verdict = ", missed" if factor >= limit else ""
        body.append([title, *cells, f"{factor:.2f}x", f"under {limit:g}x{verdict}"])
    sizes = [f"{size / 1024:.3g} GiB" for size in costs]
    return report.markdown(["Crocket", *sizes, "Growth", "Target"], body)
