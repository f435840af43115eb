"""Apache's proxy, in cluster mode. It listens on every interface, by default without a login."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.access import inner_settings
from harness.apache import QUICK_START_FLAGS, java_command
from harness.daemons import LOOPBACK, START_TIMEOUT_S, Broker
from harness.isolation import require_isolation
from harness.maven import class_path
from harness.waiting import wait_until

MAIN_CLASS = "org.apache.rocketmq.proxy.ProxyStartup"
GRPC_PORT = 8081  # Every port is free in a namespace of one's own.


def acl2_proxy_settings() -> dict[str, object]:
    """The proxy checks its clients itself, against the users and policies of the brokers."""
    package = "org.apache.rocketmq.proxy.auth"
    return {
        **inner_settings(),
        "enableAclRpcHookForClusterMode": True,
        "authenticationEnabled": True,
        "authorizationEnabled": True,
        "authenticationMetadataProvider": f"{package}.ProxyAuthenticationMetadataProvider",
        "authorizationMetadataProvider": f"{package}.ProxyAuthorizationMetadataProvider",
    }


def proxy_class_path() -> str:
    """Call it once before entering the namespace, where Maven can't download."""
    return class_path("proxy", "5.5.0")


@contextmanager
def running_proxy(home: Path, broker: Broker, **more: object) -> Iterator[str]:
    """Gives the gRPC endpoint. Refuses to start where others could reach it."""
    require_isolation()
    config, output = home / "proxy.json", home / "output"
    settings = {
        "proxyMode": "cluster",
        "rocketMQClusterName": broker.settings["brokerClusterName"],
        "namesrvAddr": broker.settings["namesrvAddr"],
        "grpcServerPort": GRPC_PORT,
        "localServeAddr": LOOPBACK,
        "transactionHeartbeatPeriodSecond": 1,
        "grpcClientConsumerMinLongPollingTimeoutMillis": 1000,
    }
    config.write_text(json.dumps(settings | more))
    java = java_command(home, ["-Xmx512m", *QUICK_START_FLAGS, f"-Drocketmq.home.dir={home}"])
    command = [*java, "-cp", proxy_class_path(), MAIN_CLASS, "-pc", str(config)]
    with (
        output.open("wb") as log,
        subprocess.Popen(command, stdout=log, stderr=log, cwd=home) as process,
    ):

        def has_started() -> bool:
            assert process.poll() is None, output.read_text()
            return "startup successfully" in output.read_text()

        try:
            wait_until(has_started, START_TIMEOUT_S, "the proxy to start")
            yield f"{LOOPBACK}:{GRPC_PORT}"
        finally:
            process.kill()
