"""Runs Apache RocketMQ's daemons and mqadmin: `Broker(home, namesrv, server=Apache("5.5.0"))`."""

import signal
from collections.abc import Sequence
from pathlib import Path

from harness.daemons import Crocket
from harness.maven import class_path

VERSIONS = ("5.5.0", "4.9.5")
MAIN_CLASSES = {
    "mqnamesrv": "org.apache.rocketmq.namesrv.NamesrvStartup",
    "mqbroker": "org.apache.rocketmq.broker.BrokerStartup",
    "mqadmin": "org.apache.rocketmq.tools.command.MQAdminStartup",
}
# Tests are short and share few cores, so a quick start matters more than peak speed.
QUICK_START_FLAGS = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")
OPENED_PACKAGES = ("java.nio", "sun.nio.ch", "jdk.internal.ref", "jdk.internal.misc", "java.lang")


def java_command(home: Path, flags: Sequence[str]) -> list[str]:
    """A JVM that writes only under `home` and never asks the internet for a NameServer."""
    return ["java", *flags, f"-Duser.home={home}", "-Drocketmq.namesrv.domain=127.0.0.1"]


class Apache(Crocket):
    clean_exit_statuses = (0, 128 + signal.SIGTERM)

    def __init__(
        self, version: str, heap: str = "512m", jvm_flags: Sequence[str] = QUICK_START_FLAGS
    ) -> None:
        self.name = f"apache-{version}"
        self.version = version
        self.jvm_flags = [f"-Xmx{heap}", *jvm_flags]

    def class_path(self) -> str:
        return class_path("apache", self.version)

    def command(self, program: str, home: Path) -> list[str]:
        _write_log_configs(home / "conf")
        return [
            *java_command(home, self.jvm_flags),
            *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED_PACKAGES),
            f"-Drocketmq.home.dir={home}",
            *("-cp", self.class_path(), MAIN_CLASSES[program]),
        ]

    def default_settings(self, program: str) -> dict[str, object]:
        if program != "mqbroker":
            return {}
        # A cold JVM on a busy machine would otherwise answer its first sends with "busy".
        return {"brokerFastFailureEnable": False, "osPageCacheBusyTimeOutMills": 10000}


def _write_log_configs(conf: Path) -> None:
    """4.9 refuses to start without these files, which its Maven packages lack."""
    conf.mkdir(parents=True, exist_ok=True)
    for name in ("broker", "namesrv", "tools"):
        (conf / f"logback_{name}.xml").write_text(
            '<configuration><appender name="stderr" class="ch.qos.logback.core.ConsoleAppender">'
            "<target>System.err</target><encoder><pattern>%d %p %m%n</pattern></encoder>"
            '</appender><root level="WARN"><appender-ref ref="stderr"/></root></configuration>'
        )
