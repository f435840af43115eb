"""Libraries that stand in for parts of the system inside a daemon."""

import os
import subprocess
from pathlib import Path


def preload_env(home: Path, name: str) -> dict[str, str]:
    """Builds the harness's `name`.c in `home`, and returns the environment that loads it."""
    library = home / f"{name}.so"
    source = Path(__file__).with_name(f"{name}.c")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source], check=True)
    return {
        "LD_PRELOAD": str(library),
        "ASAN_OPTIONS": f"{os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0",
    }
