"""Runs mqadmin, or a daemon for one of the flags that make it print something and exit."""

import json
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.daemons import SANITIZER_REPORT
from harness.paths import binary


def run_daemon(
    program: str,
    home: Path,
    *args: str,
    config: str | bytes | None = None,
    env: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[str]:
    """`config` becomes the file test.conf, given with -c."""
    if config is not None:
        (home / "test.conf").write_bytes(config.encode() if isinstance(config, str) else config)
        args = ("-c", "test.conf", *args)
    result = subprocess.run(
        [binary(program), *args],
        cwd=home,
        env={**os.environ, "HOME": str(home), "NAMESRV_ADDR": "", **(env or {})},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert not SANITIZER_REPORT.search(result.stderr), result.stderr
    return result


def run_mqadmin(
    *args: object, namesrv_addr: str = "", status: int = 0, cwd: Path | None = None
) -> subprocess.CompletedProcess[str]:
    """Demands the exit status."""
    env = os.environ | {"NAMESRV_ADDR": namesrv_addr}
    command = [str(word) for word in (binary("mqadmin").resolve(), *args)]
    done = subprocess.run(
        command, env=env, cwd=cwd, capture_output=True, text=True, timeout=60, check=False
    )
    assert not SANITIZER_REPORT.search(done.stderr), done.stderr
    assert done.returncode == status, done.stderr
    return done


def mqadmin_json(
    *args: object, namesrv_addr: str = "", status: int = 0, cwd: Path | None = None
) -> dict[str, Any]:
    """Adds --json, and demands exactly one object whose "ok" agrees with the exit status."""
    done = run_mqadmin(*args, "--json", namesrv_addr=namesrv_addr, status=status, cwd=cwd)
    result: dict[str, Any] = json.loads(done.stdout)
    assert result["ok"] == (status == 0) == ("error" not in result), result
    return result


def printed_settings(result: subprocess.CompletedProcess[str]) -> dict[str, str]:
    """The output of a -p that succeeded."""
    assert result.returncode == 0, result.stderr
    return dict(line.split("=", 1) for line in result.stdout.splitlines())
