"""Do memory and latency stay flat with producers, consumers, timers and retention all active?"""

import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from bench.endurance_load import GROUP, ORDERS, PRODUCERS, QUEUES, REMINDERS, Load
from bench.endurance_verdict import Period, judge, line, percentile, preamble
from bench.process import cpu_seconds, unmapped_resident_mib
from harness.cluster import Cluster
from harness.daemons import Broker, Crocket
from harness.metrics import metered_broker, scrape

MIB = 1 << 20
DRAIN_S = 30
SCRAPE_EVERY_S = 5
TOPICS = (ORDERS, REMINDERS)
# Files so small that every kind is made and deleted many times, and a log of about half a minute.
SETTINGS = {
    "eventLoops": None,
    "mappedFileSizeCommitLog": 4 * MIB,
    "mappedFileSizeConsumeQueue": 20 * 4000,
    "maxHashSlotNum": 20_000,
    "maxIndexNum": 80_000,
    "maxStoreSize": 80 * MIB,
}
FOLDERS = {
    "segments": "commitlog",
    "index files": "index",
    "queue files": "consumequeue",
    "timer files": "crocket/timers",
}


class Watch:
    """Looks at the daemons and the store from outside."""

    def __init__(self, broker: Broker) -> None:
        self.broker = broker
        self.deleted: Counter[str] = Counter()
        self._files: dict[Path, int] = {}

    def sizes(self) -> dict[str, float]:
        self._list_files()
        process = Path(f"/proc/{self.broker.pid}")
        return {
            "broker MiB": unmapped_resident_mib(self.broker.pid),
            "namesrv MiB": unmapped_resident_mib(self.broker.namesrvs[0].pid),
            "descriptors": len(list((process / "fd").iterdir())),
            "mappings": (process / "maps").read_text().count("\n"),
            "store MiB": sum(self._files.values()) / MIB,
        }

    def _list_files(self) -> None:
        files = {}
        for folder, _, names in os.walk(self.broker.store):
            for path in (Path(folder, name) for name in names):
                with suppress(FileNotFoundError):
                    files[path] = path.stat().st_size
        # A file that is still being made has a suffix, and is renamed rather than deleted.
        gone = [path for path in self._files.keys() - files.keys() if path.name.isdigit()]
        for kind, folder in FOLDERS.items():
            self.deleted[kind] += sum(p.is_relative_to(self.broker.store / folder) for p in gone)
        self._files = files


def raise_failures(workers: list[Future[None]]) -> None:
    for worker in workers:
        if worker.done():
            worker.result()


def observe(load: Load, watch: Watch, workers: list[Future[None]]) -> list[Period]:
    """Prints and returns a period for each minute, or for each quarter of a shorter run."""
    length_s = min(60, round(load.seconds) // 4)
    periods, samples = [], []
    for second in range(1, round(load.seconds) + 1):
        time.sleep(max(load.start + second - time.monotonic(), 0))
        raise_failures(workers)
        samples.append(watch.sizes())
        if second % SCRAPE_EVERY_S == 0:
            scrape(watch.broker)
        if second % length_s == 0:
            periods.append(summarise(load, watch, samples) | {"minute": second / 60})
            print(line(periods[-1]), flush=True)
            samples.clear()
    return list(periods)


def summarise(load: Load, watch: Watch, samples: list[dict[str, float]]) -> dict[str, float]:
    latencies = load.ledger.take_latencies()
    period = {name: max(sample[name] for sample in samples) for name in samples[0]}
    for kind in ("send", "delivery", "timer"):
        period |= {
            f"{kind} p{percent}": percentile(latencies[kind], percent) for percent in (50, 99)
        }
    return period | {f"{kind} gone": count for kind, count in watch.deleted.items()}


def drive(load: Load, watch: Watch) -> list[Period]:
    with ThreadPoolExecutor(PRODUCERS + 1 + len(TOPICS) * QUEUES) as pool:
        try:
            readers = [pool.submit(load.consume, t, q) for t in TOPICS for q in range(QUEUES)]
            senders = [pool.submit(load.produce, producer) for producer in range(PRODUCERS)]
            senders.append(pool.submit(load.schedule))
            periods = observe(load, watch, readers + senders)
            for sender in senders:
                sender.result()
            deadline = time.monotonic() + DRAIN_S
            while load.ledger.awaited and time.monotonic() < deadline:
                time.sleep(0.1)
        finally:
            load.stopped.set()
    raise_failures(readers)
    return periods


def audit(load: Load, watch: Watch) -> list[str]:
    """Prints the totals, and returns what is wrong with them."""
    sent, faults = load.ledger.sent, load.ledger.faults + Counter(lost=len(load.ledger.awaited))
    problems = [f"{count:,} {fault}" for fault, count in faults.items()]
    client = watch.broker.connect()
    for topic in TOPICS:
        committed = sum(client.query_offset(GROUP, topic, queue) or 0 for queue in range(QUEUES))
        if committed != sent[topic]:
            problems.append(f"{committed:,} of {sent[topic]:,} {topic} committed")
    problems += [f"no {k} deleted" for k in ("segments", "index files") if not watch.deleted[k]]
    outcome = "Not all" if faults else "All"
    print(f"\n{sent[ORDERS]:,} messages and {sent[REMINDERS]:,} timers were acknowledged.")
    print(f"{outcome} arrived once, intact and not early.")
    print("Deleted:", ", ".join(f"{count:,} {kind}" for kind, count in watch.deleted.items()))
    cores = [cpu_seconds(pid) / load.seconds for pid in (watch.broker.pid, os.getpid())]
    print(f"Cores used: {cores[0]:.2f} by the broker, {cores[1]:.2f} by the load")
    return problems


def run(home: Path, minutes: int) -> list[str]:
    """Returns the reasons for which the run has failed."""
    with Cluster(home, Crocket()) as cluster:
        broker = metered_broker(cluster, cluster.namesrv(), **SETTINGS)
        for topic in TOPICS:
            broker.create_topic(topic, QUEUES)
        print(preamble(), flush=True)
        load, watch = Load(broker.address, minutes * 60), Watch(broker)
        lines, grown = judge(drive(load, watch))
        problems = audit(load, watch)
        print("", *lines, sep="\n", flush=True)
    return problems + [f"{column} is not flat" for column in grown]


def main(minutes: int) -> int:
    home = Path(tempfile.mkdtemp(prefix="crocket-endurance-"))
    print(f"The logs and the store are in {home}, which only a failure keeps.")
    if problems := run(home, minutes):
        print(f"\nFAILED: {'; '.join(problems)}.")
        return 1
    shutil.rmtree(home)
    print(f"\nFLAT over {minutes} minutes.")
    return 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
