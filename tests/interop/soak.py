"""`tools/soak failover`: fails several groups side by side, since a failover mostly waits."""

import argparse
import random
import shutil
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import SERVERS, Cluster, FailoverGroup
from interop import group_faults
from interop.actors import Library
from interop.clients import JAVA
from interop.launch import launch
from interop.trial import SETTINGS, Trial

FAILOVERS_PER_GROUP = 10  # At least, or a group would hardly age.
GROUPS_MAX = 4
REPORT_EVERY = 20


class Soak:
    def __init__(self, trials: Sequence[Trial], goal: int) -> None:
        self.trials = trials
        self.goal = goal
        self.faults: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._stopping = threading.Event()

    def failovers(self) -> int:
        return sum(trial.failovers for trial in self.trials)

    def run(self, seed: int) -> None:
        with ThreadPoolExecutor(len(self.trials)) as pool:
            try:
                for run in [pool.submit(self._torment, trial, seed) for trial in self.trials]:
                    run.result()
            finally:
                self._stopping.set()

    def _torment(self, trial: Trial, seed: int) -> None:
        chance = random.Random(f"{seed} {trial.group.name}")
        while self.failovers() < self.goal and not self._stopping.is_set():
            fault = chance.choice(group_faults.ALL)
            try:
                trial.suffer(fault)
            except BaseException:
                self._stopping.set()
                print(f"{trial.group.name} failed at {fault.__name__}.", flush=True)
                raise
            with self._lock:
                self.faults[fault.__name__] += 1
                if self.faults.total() % REPORT_EVERY == 0:
                    print(f"{self.failovers()} of {self.goal} failovers", flush=True)


def make_group(cluster: Cluster, number: int) -> FailoverGroup:
    """Every third has five members, and every second syncs each write. Each has its own NameServer,
    since clients send heartbeats to every broker that they hear of."""
    return cluster.failover_group(
        cluster.namesrv(),
        size=5 if number % 3 == 2 else 3,
        relayed=True,
        start=False,
        brokerName=f"group-{number}",
        flushDiskType="SYNC_FLUSH" if number % 2 else "ASYNC_FLUSH",
        **SETTINGS,
    )


def soak(home: Path, goal: int, seed: int, client: str) -> str:
    count = min(GROUPS_MAX, max(goal // FAILOVERS_PER_GROUP, 1))
    with Cluster(home, SERVERS["crocket"]) as cluster, launch(client, home) as driver:
        groups = [make_group(cluster, number) for number in range(count)]
        with ThreadPoolExecutor(count) as pool:
            started = list(pool.map(FailoverGroup.start, groups))
        run = Soak([Trial(g, Library(client, driver, g.namesrv.address)) for g in started], goal)
        run.run(seed)
        histories = [trial.judge() for trial in run.trials]
    sent = sum(len(history.sends) for history in histories)
    acknowledged = sum(len(history.acknowledged()) for history in histories)
    stored = sum(len(queue) for history in histories for queue in history.final.values())
    faults = ", ".join(f"{name} {times}" for name, times in sorted(run.faults.items()))
    return (
        f"Faults: {faults}.\nSends: {sent}, of which {acknowledged} acknowledged and {stored} "
        f"stored.\nAll {run.failovers()} failovers of {count} groups passed"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("failovers", type=int)
    parser.add_argument("seed", type=int)
    args = parser.parse_args()
    home, begun = Path(tempfile.mkdtemp(prefix="crocket-soak-")), time.monotonic()
    try:
        summary = soak(home, args.failovers, args.seed, JAVA[args.seed % len(JAVA)])
    except BaseException:
        print(f"The logs and stores are kept in {home}.", flush=True)
        raise
    shutil.rmtree(home)
    print(f"{summary} in {time.monotonic() - begun:.0f} s.")


if __name__ == "__main__":
    main()
