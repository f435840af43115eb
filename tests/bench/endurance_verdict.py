"""What the endurance run prints, and the rule by which it is flat."""

import math
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

Period = Mapping[str, float]
"""A figure for each of the COLUMNS."""

# Each title, and its decimals.
COLUMNS = {
    "minute": 2,
    "broker MiB": 2,
    "namesrv MiB": 2,
    "descriptors": 0,
    "mappings": 0,
    "send p50": 2,
    "send p99": 2,
    "delivery p50": 2,
    "delivery p99": 2,
    "timer p99": 2,
    "store MiB": 0,
    "segments gone": 0,
    "index files gone": 0,
}


@dataclass(frozen=True)
class Rule:
    """In the last quarter, a column may be `factor` times that of the second, plus `slack`."""

    column: str
    summary: Callable[[Iterable[float]], float]
    factor: float
    slack: float

    def __str__(self) -> str:
        factor = f"{self.factor:g} x " if self.factor != 1 else ""
        return f"{self.column} ({self.summary.__name__}): at most {factor}before + {self.slack:g}"


# Sizes rise and fall as files fill and go, so their peaks are compared. Latencies take the median
# period, which one stall of the machine does not move and a trend does.
# In 20 minutes, 32 bytes lost for each timer or a descriptor for each index file passes the slack.
RULES = (
    Rule("broker MiB", max, 1, 2),
    Rule("namesrv MiB", max, 1, 0.25),
    Rule("descriptors", max, 1, 16),
    Rule("mappings", max, 1, 8),
    Rule("store MiB", max, 1.1, 0),
    Rule("send p50", statistics.median, 1.5, 0),
    Rule("send p99", statistics.median, 2, 1),
    Rule("delivery p50", statistics.median, 1.5, 0),
    Rule("delivery p99", statistics.median, 2, 1),
    Rule("timer p99", statistics.median, 2, 1),
)


def percentile(values: Sequence[float], percent: int) -> float:
    """Infinite if there are no values: nothing came in time."""
    return sorted(values)[len(values) * percent // 100] if values else math.inf


def preamble() -> str:
    rules = "".join(f"  {rule}\n" for rule in RULES)
    return (
        "The first quarter warms up. The run is flat if, against the second, the last has:\n"
        f"{rules}Sizes are a period's highest, memory is resident apart from mapped files, "
        f"and times are in ms.\n\n{'  '.join(COLUMNS)}"
    )


def line(period: Period) -> str:
    return "  ".join(f"{period[name]:{len(name)}.{digits}f}" for name, digits in COLUMNS.items())


def judge(periods: Sequence[Period]) -> tuple[list[str], list[str]]:
    """From at least four periods: a line for each rule, and the columns that have grown."""
    quarter = len(periods) // 4
    lines, grown = [], []
    for rule in RULES:
        values = [period[rule.column] for period in periods]
        before, after = rule.summary(values[quarter : 2 * quarter]), rule.summary(values[-quarter:])
        limit = before * rule.factor + rule.slack
        lines.append(f"{rule.column}: {before:.2f}, then {after:.2f}; the limit is {limit:.2f}")
        if not after <= limit < math.inf:
            grown.append(rule.column)
    return lines, grown
