"""Flags and config files."""

import os
import subprocess
from functools import partial

import pytest

from harness import binary
from harness.commands import printed_settings, run_daemon
from harness.paths import ROOT

pytestmark = pytest.mark.crocket_only
both_daemons = pytest.mark.parametrize("program", ["mqbroker", "mqnamesrv"])


@pytest.fixture
def mqbroker(tmp_path):
    return partial(run_daemon, "mqbroker", tmp_path)


def test_defaults_are_apaches(mqbroker, tmp_path):
    expected = {
        "listenPort": "10911",
        "brokerClusterName": "DefaultCluster",
        "storePathRootDir": f"{tmp_path}/store",
        "flushDiskType": "ASYNC_FLUSH",
    }
    assert expected.items() <= printed_settings(mqbroker("-p")).items()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_untidy_values_apply_and_a_misspelt_key_is_flagged(mqbroker, encoding):
    lines = [
        "maxMessageSize=168 ",
        "traceTopicEnable=TRUE ",
        "flushDiskType : sync_flush\t",
        "namesrvAddr=a:1;\\",
        "    b:2",
        "autoCreateTopicEnabel=false",
        "fileReservedTime=168 ",
    ]
    result = mqbroker("-p", config="\r\n".join(lines).encode(encoding))
    expected = {
        "maxMessageSize": "168",
        "fileReservedTime": "168",
        "traceTopicEnable": "true",
        "flushDiskType": "SYNC_FLUSH",
        "namesrvAddr": "a:1;b:2",
        "autoCreateTopicEnable": "true",
    }
    assert expected.items() <= printed_settings(result).items()
    [warning] = result.stderr.splitlines()
    assert 'test.conf:6: unknown key "autoCreateTopicEnabel"' in warning
    assert "did you mean autoCreateTopicEnable?" in warning


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("listenPort=70000", 'listenPort: "70000" is not an integer in 3..'),
        ("listenPort=", 'listenPort: "" is not an integer'),
        ("maxMessageSize=4M", 'maxMessageSize: "4M" is not an integer'),
        ("traceOn=yes", 'traceOn: "yes" is neither true nor false'),
        ("flushDiskType=SYNC", 'flushDiskType: "SYNC" is not one of ASYNC_FLUSH|SYNC_FLUSH'),
        ("deleteWhen=04,16", 'deleteWhen: "04,16" is not an hour in 0..23'),
        ("namesrvAddr=localhost", "namesrvAddr: "),
        ("brokerIP1=0.0.0.0", "brokerIP1: others cannot dial 0.0.0.0"),
        ("brokerIP1=::", "brokerIP1: others cannot dial ::"),
        ("brokerIP1=10.0.0.1:10911", 'brokerIP1: "10.0.0.1:10911" is not a host name'),
        ("bindAddress=0.0.0.0:1", 'bindAddress: "0.0.0.0:1" is not a host name'),
        ("brokerName=../a", "brokerName: "),
        ('brokerName="a"', 'brokerName: "a" has quotes'),
        ("storePathRootDir=/data # big disk", "storePathRootDir: a comment must have a line"),
        ("storePathRootDir=d:\\tmp", "storePathRootDir: the value has a control character"),
        ("rejectPullConsumerEnable=True", "rejectPullConsumerEnable is not supported"),
        ("duplicationEnable=true", "duplicationEnable is not supported"),
        ("allAckInSyncStateSet=true", "allAckInSyncStateSet is not supported"),
        ("tls.server.mode=strict", 'tls.server.mode: "strict" is not one of'),
        ("enableSlaveActingMaster=true", "enableSlaveActingMaster is not supported"),
    ],
)
def test_a_bad_or_unsafe_value_is_refused_with_file_line_and_cause(mqbroker, line, cause):
    result = mqbroker("--check", config=f"# first\n\n{line}\n")
    assert (result.returncode, result.stdout) == (1, "")
    assert f"test.conf:3: {cause}" in result.stderr


def test_an_unsafe_key_stops_start_up_before_the_store_is_touched(cluster):
    broker = cluster.broker(start=False, enableControllerMode=True)
    assert broker.spawn().wait_exit() == 1
    assert not broker.store.exists()


def test_tuning_keys_are_noted_once_and_unsupported_ones_warn_when_changed(mqbroker):
    config = "sendMessageThreadPoolNums=8\nuseEpollNativeSelector=true\nenableLmq=false\n"
    result = mqbroker("--check", config=config + "enableCompaction=false\n")
    warning, note = result.stderr.splitlines()
    assert result.returncode == 0
    assert "WARN test.conf:4: enableCompaction is not supported" in warning
    assert "not needed" in note
    assert note.endswith("sendMessageThreadPoolNums, useEpollNativeSelector")


def test_the_last_of_two_lines_wins_with_a_warning(mqbroker):
    result = mqbroker("-p", config="brokerName=a\nbrokerName=b\n")
    assert printed_settings(result)["brokerName"] == "b"
    assert "test.conf:2: brokerName overrides the value on line 1" in result.stderr


def test_the_flag_beats_the_file_which_beats_the_environment(mqbroker):
    def namesrv_addr(*args, config):
        result = mqbroker("-p", *args, config=config, env={"NAMESRV_ADDR": "env:1"})
        return printed_settings(result)["namesrvAddr"]

    assert namesrv_addr(config="namesrvAddr=") == "env:1"
    assert namesrv_addr(config="namesrvAddr=file:1") == "file:1"
    assert namesrv_addr("-n", "flag:1;[::1]:2", config="namesrvAddr=file:1") == "flag:1;[::1]:2"


def test_a_bad_address_in_the_environment_is_named(mqbroker):
    result = mqbroker("--check", env={"NAMESRV_ADDR": "nowhere"})
    assert result.returncode == 1
    assert "$NAMESRV_ADDR" in result.stderr


def test_an_empty_file_is_pointed_out(mqbroker):
    assert "test.conf has no settings" in mqbroker("--check", config="").stderr


def test_the_file_can_be_a_pipe():
    command = [binary("mqbroker"), "-p", "-c", "/dev/stdin"]
    result = subprocess.run(command, input="brokerName=piped", capture_output=True, text=True)
    assert printed_settings(result)["brokerName"] == "piped"


@both_daemons
def test_printed_settings_load_again_unchanged(program, tmp_path):
    first = run_daemon(program, tmp_path, "-p", config="logFile=~/日志\\\\a b")
    assert printed_settings(first)["logFile"] == f"{tmp_path}/日志\\\\a b"
    second = run_daemon(program, tmp_path, "-p", config=first.stdout)
    assert (second.stdout, second.stderr) == (first.stdout, "")


@both_daemons
def test_the_sample_file_is_valid_with_or_without_its_examples(program, tmp_path):
    sample = (ROOT / "conf" / f"{program.removeprefix('mq')}.conf").read_text()
    with_examples = "\n".join(
        line[1:] if line[1:2].isalpha() and line[0] == "#" else line for line in sample.split("\n")
    )
    for config in (sample, with_examples):
        result = run_daemon(program, tmp_path, "--check", config=config)
        assert (result.returncode, result.stderr) == (0, "")


@both_daemons
@pytest.mark.parametrize(
    ("args", "status", "output"),
    [
        (["--version"], 0, "(Crocket) "),
        (["--help"], 0, "listenPort"),
        (["--chek"], 2, "did you mean --check?"),
        (["-c"], 2, "-c needs FILE"),
        (["my.conf"], 2, "a config file follows -c"),
        (["--check", "--configFile=missing.conf"], 1, "missing.conf: No such file"),
        (["--check", "-c", "."], 1, "Is a directory"),
    ],
)
def test_the_command_line_is_answered_or_explained(program, tmp_path, args, status, output):
    result = run_daemon(program, tmp_path, *args)
    assert result.returncode == status
    assert output in (result.stderr if status else result.stdout)


def test_the_reference_is_current():
    generated = subprocess.check_output(
        ROOT / "tools" / "settings-doc",
        env={**os.environ, "CROCKET_BIN": str(binary("mqbroker").parent)},
        text=True,
    )
    assert (ROOT / "docs" / "settings.md").read_text() == generated, (
        "run tools/settings-doc > docs/settings.md"
    )
