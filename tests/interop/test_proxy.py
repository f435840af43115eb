"""Apache's proxy listens on every interface, so its tests run in a network namespace."""

import sys
from pathlib import Path

import pytest

from harness.isolation import run_isolated, why_no_isolation
from harness.proxy import proxy_class_path
from interop.launch import GRPC_CLIENT, build_jvm

ISOLATED = Path(__file__).parent / "isolated"
TIMEOUT_S = 270


@pytest.mark.early
@pytest.mark.crocket_only
@pytest.mark.parametrize(
    "tests", ["test_grpc.py", pytest.param("test_grpc_access.py", marks=pytest.mark.full)]
)
def test_apaches_proxy_serves_the_grpc_client(tmp_path, tests):
    if reason := why_no_isolation():
        pytest.skip(f"cannot make a network namespace: {reason}")
    proxy_class_path()
    build_jvm(GRPC_CLIENT)
    command = [sys.executable, "-m", "pytest", f"--basetemp={tmp_path / 'isolated'}"]
    assert run_isolated([*command, str(ISOLATED / tests)], TIMEOUT_S) == 0
