"""Three mqadmins behind one interface, so that a scenario is written once, as a script would be."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import binary
from harness.daemons import SANITIZER_REPORT
from interop.driver import Driver

OLD, NEW, OURS = "tools-4.9.5", "tools-5.5.0", "crocket"
APACHE = (OLD, NEW)
SINCE_5 = (NEW, OURS)
COVERED: dict[str, set[str]] = {OLD: set(), NEW: set(), OURS: set()}


class Mqadmin:
    def __init__(self, name: str, namesrv: str, home: Path) -> None:
        self.name, self.namesrv, self.home = name, namesrv, home
        self.has_run: set[str] = set()

    def __call__(self, *words: object, until: str | None = None) -> str:
        """What a command that must succeed prints. One that never ends is stopped at `until`."""
        printed, failure = self._attempt(words, until)
        assert not failure, failure
        return printed

    def fails(self, *words: object) -> str:
        """The complaint of a command that must fail."""
        printed, failure = self._attempt(words, None)
        assert failure, printed
        return failure

    def says(self, *words: object) -> str:
        """Both what it prints and any complaint: Apache's tool reports some failures as results."""
        return "".join(self._attempt(words, None))

    @property
    def tools_file(self) -> Path:
        """Where it looks for credentials."""
        (self.home / "conf").mkdir(exist_ok=True)
        return self.home / "conf" / "tools.yml"

    def _attempt(self, words: tuple[object, ...], until: str | None) -> tuple[str, str]:
        self.has_run.add(str(words[0]))
        return self._run([*map(str, words), "-n", self.namesrv], until)

    def _run(self, words: list[str], until: str | None) -> tuple[str, str]:
        raise NotImplementedError


class ApacheMqadmin(Mqadmin):
    def __init__(self, name: str, namesrv: str, driver: Driver) -> None:
        super().__init__(name, namesrv, driver.home)
        self.driver = driver

    def _run(self, words: list[str], until: str | None) -> tuple[str, str]:
        done = self.driver.call("mqadmin.run", words=words, **({"until": until} if until else {}))
        # It has no exit status to go by: a failure is a stack trace.
        stopped = until and re.search(until, done["out"])
        return done["out"], done["err"] if "\tat " in done["err"] and not stopped else ""


class OurMqadmin(Mqadmin):
    def _run(self, words: list[str], until: str | None) -> tuple[str, str]:
        command = [str(binary("mqadmin")), *words]
        pipe = subprocess.PIPE
        env = os.environ | {"ROCKETMQ_HOME": str(self.home)}
        with subprocess.Popen(
            command, cwd=self.home, env=env, stdout=pipe, stderr=pipe, text=True
        ) as tool:
            assert tool.stdout
            printed = ""
            while until and (line := tool.stdout.readline()):
                if re.search(until, printed := printed + line):
                    tool.terminate()
                    return printed, ""
            rest, complaint = tool.communicate()
        assert not SANITIZER_REPORT.search(complaint), complaint
        return printed + rest, f"exit {tool.returncode}: {complaint}" if tool.returncode else ""


def jvm_of(tool: str) -> str:
    """The driver that has the tool, or that hosts the producers and consumers for ours."""
    return NEW if tool == OURS else tool


def on_worker_of(tool: str) -> pytest.MarkDecorator:
    """Keeps the tests that share a JVM on one pytest worker."""
    return pytest.mark.xdist_group(jvm_of(tool))


def covers(
    *commands: str, tools: tuple[str, ...] = (*APACHE, OURS), shares_jvm: bool = True
) -> pytest.MarkDecorator:
    """Runs a test with each tool as the fixture `mqadmin`, which demands that it runs these."""
    params = []
    for tool in tools:
        COVERED[tool].update(commands)
        marks = [on_worker_of(tool)] if shares_jvm else []
        params.append(pytest.param((tool, commands, shares_jvm), id=tool, marks=marks))
    return pytest.mark.parametrize("mqadmin", params, indirect=True)


def rows(printed: str, *first: object) -> list[list[str]]:
    """The words of each line that starts with these words, without them."""
    start = list(map(str, first))
    lines = (line.split() for line in printed.splitlines())
    return [words[len(start) :] for words in lines if words and words[: len(start)] == start]


def pairs(printed: str, separator: str) -> dict[str, str]:
    """The lines of the form "key SEPARATOR value"."""
    parts = (line.partition(separator) for line in printed.splitlines())
    return {key.strip(): value.strip() for key, found, value in parts if found}
