"""What Apache's own daemons print as their settings, given to ours."""

import re
import subprocess

import pytest

from harness import Request
from harness.apache import VERSIONS, Apache
from harness.commands import printed_settings, run_daemon

pytestmark = pytest.mark.crocket_only
PRINTED_SETTING = re.compile(r" - (\w+)=(.*)$", re.MULTILINE)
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
    honoured = printed_settings(run_daemon(program, home, "-p"))
    for key in keys - honoured.keys():
        said = run_daemon(program, home, "--check", config=f"{key}=changed").stderr
        assert re.search(rf"not needed.*: {key}$|{key} is not supported", said), f"{key}: {said}"


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(("program", "fewest_keys"), [("mqbroker", 150), ("mqnamesrv", 15)])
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


def test_each_key_of_a_running_broker_is_accounted_for(cluster, tmp_path):
    """5.5's -p leaves out the store's settings, which a running broker does report."""
    apache = Apache("5.5.0", heap="256m")
    broker = cluster.broker(cluster.namesrv(), server=apache)
    dump = broker.connect().call(Request.GET_BROKER_CONFIG).ok().body.decode()
    keys = set(re.findall(r"^(\w+)=", dump, re.MULTILINE))
    assert "timerWheelEnable" in keys
    assert_each_key_is_accounted_for("mqbroker", tmp_path, keys)
