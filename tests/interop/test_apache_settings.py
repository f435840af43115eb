"""What Apache's own daemons print as their settings, given to ours."""

import re
import subprocess

import pytest

from harness import Request
from harness.apache import VERSIONS, Apache
from harness.commands import printed_settings, run_daemon

pytestmark = pytest.mark.crocket_only
PRINTED_SETTING = re.compile(r" - (\w+)=(.*)$", re.MULTILINE)
KEYS_IN_A_NOTE = 20
CONSOLE_LOG = (
    '<configuration><appender name="out" class="ch.qos.logback.core.ConsoleAppender"><encoder>'
    "<pattern>%d{yyyy-MM-dd HH:mm:ss} %p %t - %m%n</pattern></encoder></appender>"
    '<root level="INFO"><appender-ref ref="out"/></root></configuration>'
)


def apache_output(version, program, home):
    command = Apache(version, heap="128m").command(program, home)
    (home / "conf" / "logback_broker.xml").write_text(CONSOLE_LOG)  # 4.9 prints through it.
    return subprocess.check_output([*command, "-p"], text=True, timeout=120)


def assert_each_key_is_accounted_for(program, home, keys):
    """Each is a setting, or else changing it draws a remark that names it."""
    described = run_daemon(program, home, "--help").stdout  # -p leaves out the secret ones.
    pending = sorted(keys - set(re.findall(r"^  ([\w.]+)(?:$|[ =])", described, re.MULTILINE)))
    while batch := pending[:KEYS_IN_A_NOTE]:
        config = "".join(f"{key}=changed\n" for key in batch)
        result = run_daemon(program, home, "--check", config=config)
        named = re.findall(r"(\w+) is not supported", result.stderr)
        for note in re.findall(r"not needed.*: (.*)", result.stderr):
            named += note.split(", ")
        # A refusal ends the file early, so the keys that it hid go round again.
        assert set(named) == set(batch) or (result.returncode == 1 and named), result.stderr
        pending = [key for key in pending if key not in named]


@pytest.mark.parametrize(
    ("program", "version", "fewest_keys"),
    [*(("mqbroker", version, 150) for version in VERSIONS), ("mqnamesrv", "4.9.5", 15)],
)
def test_all_that_apache_prints_loads_and_is_accounted_for(version, program, fewest_keys, tmp_path):
    output = apache_output(version, program, tmp_path)
    theirs = dict(PRINTED_SETTING.findall(output))
    assert len(theirs) >= fewest_keys
    plain = "".join(f"{key}={value}\n" for key, value in theirs.items())

    for config in (plain, output):
        result = run_daemon(program, tmp_path, "-p", config=config)
        ours = printed_settings(result)
        assert all(ours[key] == theirs[key] for key in ours if theirs.get(key))
        assert "unknown key" not in result.stderr
        assert "not supported" not in result.stderr
    assert_each_key_is_accounted_for(program, tmp_path, theirs.keys())


@pytest.mark.full
def test_each_key_that_running_daemons_report_is_accounted_for(cluster, tmp_path):
    """In 5.5, -p leaves out the store's settings, and prints nothing for the NameServer."""
    apache = Apache("5.5.0", heap="256m")
    namesrv = cluster.namesrv(server=apache)
    broker = cluster.broker(namesrv, server=apache)
    for daemon, code, expected in [
        (namesrv, Request.GET_NAMESRV_CONFIG, "supportActingMaster"),
        (broker, Request.GET_BROKER_CONFIG, "timerWheelEnable"),
    ]:
        dump = daemon.connect().call(code).ok().body.decode()
        keys = set(re.findall(r"^(\w+)=", dump, re.MULTILINE))
        assert expected in keys
        assert_each_key_is_accounted_for(daemon.program, tmp_path, keys)
