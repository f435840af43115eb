"""The settings of a failover group, and builds that cannot honour them."""

import os
import subprocess

import pytest

from harness.commands import run_daemon
from harness.paths import ROOT

pytestmark = pytest.mark.crocket_only

SAMPLE = ROOT / "conf" / "dledger" / "broker-n0.conf"
MEMBER = {
    "enableDLegerCommitLog": "true",
    "dLegerGroup": "g",
    "dLegerPeers": "n0-127.0.0.1:40911;n1-127.0.0.1:40912;n2-127.0.0.1:40913",
    "dLegerSelfId": "n0",
}


def check(tmp_path, **changes):
    config = "".join(f"{key}={value}\n" for key, value in (MEMBER | changes).items())
    return run_daemon("mqbroker", tmp_path, "--check", config=config)


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("dLegerGroup", "", "enableDLegerCommitLog needs dLegerGroup"),
        ("dLegerPeers", "", "enableDLegerCommitLog needs dLegerPeers"),
        ("dLegerSelfId", "", "enableDLegerCommitLog needs dLegerSelfId"),
        ("dLegerPeers", "n0-127.0.0.1:1", "dLegerPeers: a group has 3 or 5 members, not 1"),
        ("dLegerSelfId", "n3", 'dLegerSelfId: "n3" is not among the ids of dLegerPeers (n0;n1;n2)'),
        ("preferredLeaderId", "n3", 'preferredLeaderId: "n3" is not among'),
        *(("listenPort", port, "n0, 40911, must differ") for port in (40910, 40911, 40913)),
    ],
)
def test_a_group_that_cannot_work_is_refused_with_the_cause(tmp_path, key, value, cause):
    result = check(tmp_path, **{key: value})
    assert result.returncode == 1
    assert cause in result.stderr


def test_a_member_ignores_its_classic_role(tmp_path):
    assert check(tmp_path, brokerRole="SLAVE", brokerId=-1).returncode == 0


def test_the_other_settings_mean_nothing_outside_a_group(tmp_path):
    assert check(tmp_path, enableDLegerCommitLog="false", dLegerPeers="n0").returncode == 0


def run(*command, **environment):
    result = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize(
    ("version", "verdict"),
    [
        (None, "libraft is missing: mqbroker will refuse"),
        *((v, f"libraft {v} is neither") for v in ("0.11.3", "0.18.1")),
        *((v, f"failover uses libraft {v}") for v in ("0.15.0", "0.22.1", "1.0.0")),
    ],
)
def test_the_build_takes_only_a_libraft_that_elects_without_a_log(tmp_path, version, verdict):
    if version:
        (tmp_path / "raft.pc").write_text(f"Name: raft\nDescription: raft\nVersion: {version}\n")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(Probe NONE)\nfind_package(PkgConfig)\n"
        f'set(CROCKET_FAILOVER ON)\ninclude("{ROOT}/cmake/Raft.cmake")\n'
    )
    search = {"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": ""}
    assert verdict in run("cmake", "-S", tmp_path, "-B", tmp_path / "build", **search)


@pytest.mark.full
@pytest.mark.timeout(600)
def test_a_broker_built_without_libraft_refuses_only_these_settings(tmp_path):
    options = ("-DCROCKET_FAILOVER=OFF", "-DCROCKET_WERROR=ON", "-DCMAKE_BUILD_TYPE=None")
    run("cmake", "-S", ROOT, "-B", tmp_path, "-G", "Ninja", *options)
    run("cmake", "--build", tmp_path, "--target", "mqbroker", "--parallel", "2")
    command = (tmp_path / "bin" / "mqbroker", "--check", "-c")
    assert "libraft" not in run("ldd", command[0])
    run(*command, ROOT / "conf" / "broker.conf")
    result = subprocess.run((*command, SAMPLE), capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert "enableDLegerCommitLog: this build has no automatic failover" in result.stderr
