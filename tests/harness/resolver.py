"""Host names that a test controls: `cluster.broker(env=resolver.env)`."""

from pathlib import Path

from harness.preload import preload_env


class MockResolver:
    def __init__(self, home: Path) -> None:
        self._hosts = home / "hosts"
        self.env = preload_env(home, "mock_resolver") | {"MOCK_HOSTS": str(self._hosts)}

    def add(self, name: str, address: str) -> None:
        with self._hosts.open("a") as hosts:
            hosts.write(f"{address} {name}\n")
