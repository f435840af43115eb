"""A network namespace with only loopback, for programs that listen on every interface."""

import json
import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress


def _isolated(command: Sequence[str]) -> list[str]:
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    script = 'ip link set lo up && exec "$@"'
    return ["unshare", *as_root, "--net", "sh", "-c", script, "sh", *command]


def why_no_isolation() -> str | None:
    """None if this process may make a network namespace."""
    try:
        trial = subprocess.run(_isolated(["true"]), capture_output=True, text=True, check=False)
    except FileNotFoundError as error:
        return str(error)
    return None if trial.returncode == 0 else trial.stderr.strip() or "unshare failed"


def run_isolated(command: Sequence[str], timeout: float) -> int:
    """Returns the command's status, and leaves none of its children running."""
    with subprocess.Popen(_isolated(command), start_new_session=True) as process:
        try:
            return process.wait(timeout)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def require_isolation() -> None:
    links = json.loads(subprocess.check_output(["ip", "-json", "link", "show"]))
    up = [link["ifname"] for link in links if "UP" in link["flags"]]
    if up != ["lo"]:
        raise RuntimeError(f"this must run where only loopback is up, and not {up}")
