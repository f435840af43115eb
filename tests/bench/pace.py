"""The sizes and durations of the measurements, in full and for --quick."""

from dataclasses import dataclass, replace
from typing import Self

GROUP_ROUNDS_MAX = 20


@dataclass(frozen=True)
class Pace:
    """How long and how large. A round or a run ends at whichever of its bounds comes first."""

    round_seconds: float = 3
    round_messages: int = 150_000
    rounds_max: int = 40
    runs: int = 3
    run_seconds: float = 2.5
    run_messages: int = 600_000
    backlog_messages: int = 300_000
    quiet_seconds: float = 1.1  # Longer than the interval of any background flush.
    restart_sizes_mib: tuple[int, int] = (1024, 10 * 1024)
    kills: int = 5
    kill_messages_max: int = 200_000  # About the distance between two checkpoints.
    pending_timers: int = 5_000_000
    timer_step_messages: int = 100_000
    timer_fill_seconds: float = 75
    timer_rate: int = 10_000
    timer_round_seconds: float = 5
    failovers: int = 9
    many_queues: int = 10_000
    awaits_checkpoints: bool = True
    created_topics: int = 2500
    cheap_runs: int = 9  # Of what takes Crocket milliseconds and a JVM seconds.
    cheap_seconds: float = 12  # What such runs may add up to.
    steady_rate: int = 5000
    latency_round_seconds: float = 1.5
    latency_run_seconds: float = 2

    @property
    def row_messages_max(self) -> int:
        return self.rounds_max * self.round_messages + self.runs * self.run_messages

    def for_members(self, members: int) -> Self:
        """A group stores each message several times on the one disk, and takes longer to start."""
        if members == 1:
            return self
        return replace(
            self,
            rounds_max=min(self.rounds_max, GROUP_ROUNDS_MAX),
            round_messages=self.round_messages // members,
            run_messages=self.run_messages // members,
        )


QUICK = Pace(
    round_seconds=0.3,
    round_messages=5000,
    rounds_max=1,
    runs=2,
    run_seconds=0.1,
    run_messages=4000,
    backlog_messages=2000,
    quiet_seconds=0.1,
    restart_sizes_mib=(4, 16),
    kills=1,
    kill_messages_max=1000,
    pending_timers=2000,
    timer_step_messages=1000,
    timer_fill_seconds=30,
    timer_rate=1000,
    timer_round_seconds=0.2,
    failovers=1,
    many_queues=50,
    awaits_checkpoints=False,
    created_topics=10,
    cheap_runs=2,
    cheap_seconds=1,
    steady_rate=1000,
    latency_round_seconds=0.05,
    latency_run_seconds=0.05,
)
