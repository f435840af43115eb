"""What holds for every command of mqadmin: help, examples, --json, completion and the manual."""

import functools
import json
import re
import shlex
import shutil
import subprocess

import pytest

from harness.commands import mqadmin_json
from harness.commands import run_mqadmin as run
from harness.paths import binary


@functools.cache
def helps():
    names = re.findall(r"^  (\w+) ", run("help").stdout, re.MULTILINE)
    assert {"updateTopic", "sendMessage", "resetOffsetByTime"} <= set(names)
    assert len({name.lower() for name in names}) == len(names)
    return {name: run("help", name).stdout for name in names}


def examples(name):
    lines = helps()[name].partition("\nExamples:\n")[2].splitlines()
    return [shlex.split(line)[1:] for line in lines]


def flags(name):
    spellings = re.findall(r"^  (?:(-\w), |    )(--[\w-]+)", helps()[name], re.MULTILINE)
    return [flag for pair in spellings for flag in pair if flag]


def complete(*lines):
    """What a tab offers at the end of each line."""
    script = run("completion").stdout
    for line in lines:
        words = ["mqadmin", *line.split(" ")]
        script += f"COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}\n"
        script += f"_mqadmin mqadmin {shlex.join([words[-1], words[-2]])}\n"
        script += 'echo "${COMPREPLY[*]}"\n'
    done = subprocess.run(["bash", "-u"], input=script, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    return [line.split() for line in done.stdout.splitlines()]


def test_every_command_has_examples_that_parse():
    assert [name for name in helps() if not examples(name)] == []
    for name in helps():
        for words in examples(name):
            assert run("help", *words).stdout == helps()[name]


def test_help_checks_the_flags_that_it_is_given():
    assert "either -b or -c" in run("help", "updateTopic", "-t", "t", status=2).stderr


def test_no_command_has_a_flag_twice():
    assert [name for name in helps() if len(set(flags(name))) != len(flags(name))] == []


def test_every_command_reports_a_mistake_as_json():
    for name in helps():
        assert "--noSuchFlag" in mqadmin_json(name, "--noSuchFlag", status=2)["error"]
    assert "did you mean topicList?" in mqadmin_json("topicLst", status=2)["error"]


@pytest.mark.crocket_only
def test_every_command_reports_a_dead_name_server_as_json(cluster, tmp_path):
    address = cluster.namesrv(start=False).address
    tried = 0
    for name in helps():
        words = examples(name)[0]
        # Leave out what names a server or a path, perhaps inside a message id, and what repeats.
        if re.search(r"[:/]|[0-9A-Fa-f]{32}", " ".join(words)) or name == "startMonitoring":
            continue
        assert mqadmin_json(*words, namesrv_addr=address, status=1, cwd=tmp_path)["error"]
        tried += 1
    assert tried > len(helps()) / 3


def test_bash_completes_every_command_and_flag():
    names = list(helps())
    first, after_help, *offers = complete("", "help ", *(f"{name} -" for name in names))
    assert set(names) < set(first)
    assert set(names) < set(after_help)
    for name, offer in zip(names, offers, strict=True):
        whole = [flag for flag in flags(name) if not re.search(f"{flag} [a-su-z]", helps()[name])]
        assert set(whole) <= set(offer) <= set(flags(name)), name


def test_bash_completes_values_or_leaves_them_to_file_names():
    lines = ["topicSt", "updateTopic --order t", "updateTopicList -f ", "checkStore ", "nothing "]
    assert complete(*lines) == [["topicStatus"], ["true"], [], [], []]


def test_the_manual_has_every_command_and_flag():
    sections = run("help", "--man").stdout.replace("\\-", "-").split("\n.SS ")
    by_name = {section.split()[0]: section for section in sections[1:]}
    assert list(by_name) == list(helps())
    for name, section in by_name.items():
        assert [flag for flag in flags(name) if flag not in sections[0] + section] == []


@pytest.mark.skipif(not shutil.which("groff"), reason="needs groff")
def test_the_manual_is_valid_roff():
    page = run("help", "--man").stdout
    command = ["groff", "-man", "-ww", "-z", "-Tutf8"]
    assert subprocess.run(command, input=page, capture_output=True, text=True).stderr == ""


@pytest.mark.parametrize(
    ("word", "complaint"),
    [
        ("updateStaticTopic", "updateStaticTopic is not supported: Crocket has no static topics"),
        ("ADDBROKER", "no broker containers"),
        ("kvconfig", "did you mean updateKvConfig or deleteKvConfig?"),
        ("-n", "the command comes before flags"),
    ],
)
def test_what_is_no_command_is_explained(word, complaint):
    assert complaint in run(word, status=2).stderr


def test_a_repeating_command_prints_an_object_on_each_line(cluster):
    address = cluster.namesrv(start=False).address
    command = [binary("mqadmin"), "clusterList", "-n", address, "-i", "1", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            results = [json.loads(process.stdout.readline()) for _ in range(2)]
        finally:
            process.terminate()
    assert [address in result["error"] for result in results] == [True, True]
