"""Host names that a test controls: `cluster.broker(env=resolver.env)`."""

import os
import subprocess
from pathlib import Path


class MockResolver:
    def __init__(self, home: Path) -> None:
        library = home / "mock_resolver.so"
        source = Path(__file__).with_name("mock_resolver.c")
        subprocess.run(
            ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source], check=True
        )
        self._hosts = home / "hosts"
        self.env = {
            "LD_PRELOAD": str(library),
            "MOCK_HOSTS": str(self._hosts),
            "ASAN_OPTIONS": f"{os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0",
        }

    def add(self, name: str, address: str) -> None:
        with self._hosts.open("a") as hosts:
            hosts.write(f"{address} {name}\n")
