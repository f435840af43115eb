"""A NameServer or broker process, with its own ports, config file, store and log."""

import os
import re
import signal
import ssl
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from harness.client import Client
from harness.codes import Request
from harness.paths import binary
from harness.ports import VIP_DISTANCE, PortBlock
from harness.waiting import wait_until
from harness.wire import as_text

LOOPBACK = "127.0.0.1"
START_TIMEOUT_S = 120
STOP_TIMEOUT_S = 60
# How full the machine's own disk is must not decide a test.
IGNORE_DISK_LEVEL = {
    "diskMaxUsedSpaceRatio": 100,
    "diskSpaceCleanForciblyRatio": 100,
    "diskSpaceWarningLevelRatio": 100,
}
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: ")


class Crocket:
    """How to run one implementation's daemons; `apache.Apache` is the other."""

    name = "crocket"
    clean_exit_statuses: tuple[int, ...] = (0,)

    def command(self, program: str, home: Path) -> list[str]:
        return [str(binary(program))]

    def default_settings(self, program: str) -> dict[str, object]:
        broker = {"eventLoops": 4, "haRecoveryTimeout": 0, **IGNORE_DISK_LEVEL}
        return {**broker} if program == "mqbroker" else {}


class Daemon:
    """Keyword arguments are config keys; None removes a default. Each start rereads `settings`,
    `env`, `args` and `prefix` (a wrapper such as taskset, which must exec the daemon)."""

    program: str

    def __init__(
        self,
        home: Path,
        *,
        server: Crocket | None = None,
        env: Mapping[str, str] | None = None,
        args: Sequence[str] = (),
        prefix: Sequence[str] = (),
        tls: ssl.SSLContext | None = None,
        **settings: object,
    ) -> None:
        home.mkdir(parents=True, exist_ok=True)
        self.home, self.tls = home, tls
        self.server = server or Crocket()
        self.env, self.args, self.prefix = dict(env or {}), list(args), list(prefix)
        self.config_path = home / f"{self.program}.conf"
        self.process: subprocess.Popen[bytes] | None = None
        self.paused = False
        self._ports = PortBlock()
        self._clients: list[Client] = []
        self._stdout_path, self._stderr_path = home / "stdout", home / "stderr"
        self.settings: dict[str, object] = {
            "bindAddress": LOOPBACK,
            "listenPort": self._ports.port,
            **self._own_settings(),
            **self.server.default_settings(self.program),
            **settings,
        }

    def _own_settings(self) -> dict[str, object]:
        raise NotImplementedError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def port(self) -> int:
        return int(str(self.settings["listenPort"]))

    @property
    def address(self) -> str:
        host = str(self.settings["bindAddress"])
        host = LOOPBACK if host in ("None", "0.0.0.0", "::") else host
        return f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"

    @property
    def pid(self) -> int:
        assert self.process, f"{self.program} is not running"
        return self.process.pid

    def connect(self, address: str | None = None, **options: Any) -> Client:
        """A new connection, which is closed with the daemon. Options are `Connection`'s."""
        self._clients.append(Client(address or self.address, **{"tls": self.tls, **options}))
        return self._clients[-1]

    def stdout(self) -> str:
        """What the latest start has printed."""
        return self._stdout_path.read_text(errors="replace")

    def log(self) -> str:
        """The standard error of every start so far."""
        return self._stderr_path.read_text(errors="replace") if self._stderr_path.exists() else ""

    def config_text(self) -> str:
        pairs = ((key, value) for key, value in self.settings.items() if value is not None)
        return "".join(f"{key}={as_text(value)}\n" for key, value in pairs)

    def spawn(self, config: bytes | None = None) -> Self:
        """Starts the process without waiting for it. `config` replaces the generated file."""
        assert not self.process, f"{self.program} is already running"
        self.config_path.write_bytes(self.config_text().encode() if config is None else config)
        command = [*self.prefix, *self.server.command(self.program, self.home)]
        inherited = {key: value for key, value in os.environ.items() if key != "NAMESRV_ADDR"}
        with self._stdout_path.open("wb") as stdout, self._stderr_path.open("ab") as stderr:
            self.process = subprocess.Popen(
                [*command, "-c", str(self.config_path), *self.args],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                cwd=self.home,
                env={**inherited, "HOME": str(self.home), **self.env},
            )
        return self

    def wait_ready(self) -> Self:
        wait_until(self._has_booted, START_TIMEOUT_S, f"{self.program} to print boot success")
        return self

    def _has_booted(self) -> bool:
        assert self.process, f"{self.program} is not running"
        if (status := self.process.poll()) is not None:
            self.process = None
            raise AssertionError(f"{self.program} exited {status}:\n{self.stdout()}{self.log()}")
        return "boot success" in self.stdout()

    def start(self, config: bytes | None = None) -> Self:
        return self.spawn(config).wait_ready()

    def wait_exit(self, timeout: float = STOP_TIMEOUT_S) -> int:
        """Waits for the process to end, checks for sanitizer reports, and returns its status."""
        assert self.process, f"{self.program} is not running"
        process, self.process = self.process, None
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
            raise AssertionError(f"{self.program} did not exit:\n{self.log()}") from None
        assert not SANITIZER_REPORT.search(self.log()), self.log()
        return status

    def stop(self) -> None:
        """Sends SIGTERM and demands a clean exit."""
        self._end(signal.SIGTERM, self.server.clean_exit_statuses)

    def kill(self) -> None:
        """Sends SIGKILL, and demands that nothing else had ended the process."""
        self._end(signal.SIGKILL, (-signal.SIGKILL,))

    def _end(self, signal_number: int, expected: tuple[int, ...]) -> None:
        assert self.process, f"{self.program} is not running"
        self.process.send_signal(signal_number)
        if self.paused:
            self.resume()
        status = self.wait_exit()
        assert status in expected, f"{self.program} exited {status}:\n{self.log()}"

    def pause(self) -> None:
        """Sends SIGSTOP, and waits until it has taken effect."""
        os.kill(self.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        self.paused = True

    def resume(self) -> None:
        os.kill(self.pid, signal.SIGCONT)
        self.paused = False

    def restart(self, **settings: object) -> Self:
        """Stops the daemon if it runs, and starts it on the same ports and store."""
        if self.process:
            self.stop()
        self.settings.update(settings)
        return self.start()

    def close(self) -> None:
        try:
            if self.process:
                # Only Crocket's shutdown is under test, and Apache's takes many seconds.
                (self.stop if self.server.name == Crocket.name else self.kill)()
        finally:
            for client in self._clients:
                client.close()
            self._ports.release()


class NameServer(Daemon):
    program = "mqnamesrv"

    def _own_settings(self) -> dict[str, object]:
        return {"kvConfigPath": self.home / "kvConfig.json"}

    def route(self, topic: str) -> Any:
        with Client(self.address, tls=self.tls) as client:
            return client.route(topic)

    def members(self, broker_name: str) -> dict[int, str]:
        """The addresses of a master and its slaves, by broker id."""
        with Client(self.address, tls=self.tls) as client:
            table = client.call(Request.GET_BROKER_CLUSTER_INFO).ok().json()["brokerAddrTable"]
        addresses = table.get(broker_name, {}).get("brokerAddrs", {})
        return {int(broker_id): address for broker_id, address in addresses.items()}

    def brokers_of(self, topic: str) -> set[str]:
        """The names of the brokers that have queues in the topic's route."""
        route = self.route(topic)
        return {queues["brokerName"] for queues in route["queueDatas"]} if route else set()


class Broker(Daemon):
    program = "mqbroker"

    def __init__(self, home: Path, *namesrvs: NameServer, **options: Any) -> None:
        self.namesrvs = namesrvs
        super().__init__(home, **options)

    def _own_settings(self) -> dict[str, object]:
        return {
            "brokerClusterName": "DefaultCluster",
            "brokerName": "broker-a",
            "brokerIP1": LOOPBACK,
            "brokerIP2": LOOPBACK,
            "haListenPort": self._ports.port + 1,  # Apache 4.9 takes no other.
            "namesrvAddr": ";".join(namesrv.address for namesrv in self.namesrvs) or None,
            "storePathRootDir": self.home / "store",
            "mappedFileSizeCommitLog": 8 << 20,
        }

    @property
    def name(self) -> str:
        return str(self.settings["brokerName"])

    @property
    def store(self) -> Path:
        return Path(str(self.settings["storePathRootDir"]))

    @property
    def vip_address(self) -> str:
        return f"{self.address.rpartition(':')[0]}:{self.port - VIP_DISTANCE}"

    @property
    def ha_port(self) -> int:
        return int(str(self.settings["haListenPort"]))

    @property
    def ha_address(self) -> str:
        return f"{LOOPBACK}:{self.ha_port}"

    @property
    def election_port(self) -> int:
        return self._ports.port + 2

    @property
    def advertised(self) -> str:
        """Its address in routes."""
        return f"{self.settings['brokerIP1']}:{self.port}"

    def wait_ready(self) -> Self:
        super().wait_ready()
        if self.server.name != Crocket.name:  # Apache can print its line before it is routable.
            self.wait_registered()
            if self.settings.get("brokerRole") != "SLAVE":
                self.wait_routable(self.name)
        return self

    def wait_registered(self, timeout: float = 60) -> None:
        """Waits until each running NameServer lists this broker, as a master or as a slave."""
        running = [namesrv for namesrv in self.namesrvs if namesrv.process]
        address = self.advertised
        wait_until(
            lambda: all(address in namesrv.members(self.name).values() for namesrv in running),
            timeout=timeout,
            what=f"{address} to register",
        )

    def promote(self, role: str = "ASYNC_MASTER", **settings: object) -> Self:
        """Restarts a slave as its group's master."""
        master = {"brokerRole": role, "brokerId": 0, "haMasterAddress": None}
        return self.restart(**master | settings)

    def wait_routable(self, topic: str, timeout: float = 60) -> None:
        """Waits until each running NameServer routes the topic to this broker."""
        running = [namesrv for namesrv in self.namesrvs if namesrv.process]
        wait_until(
            lambda: all(self.name in namesrv.brokers_of(topic) for namesrv in running),
            timeout=timeout,
            what=f"a route from {topic} to {self.name}",
        )

    def create_topic(self, topic: str, queues: int = 4, **fields: Any) -> str:
        """Creates a topic, waits until it is routable, and returns its name."""
        with Client(self.address, tls=self.tls) as client:
            client.create_topic(topic, queues, **fields)
        self.wait_routable(topic)
        return topic
