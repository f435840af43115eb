"""Every subcommand that Apache's mqadmin has is tested or refused, and ours takes its flags."""

import importlib
import pkgutil
import subprocess

import pytest

from harness import binary
from interop import admin
from interop.admin.tools import APACHE, COVERED, NEW, OURS, covers, on_worker_of

# With flags that get each as far as a request. BROKER stands for the broker's address.
REFUSED = {
    "addBroker": "-c BROKER -b broker.conf",
    "removeBroker": "-c BROKER -b DefaultCluster:broker-a:0",
    "checkRocksdbCqWriteProgress": "-c DefaultCluster",
    "rocksDBConfigToJson": "-c DefaultCluster -t topics",
    "switchTimerEngine": "-b BROKER -e R",
    "updateStaticTopic": "-c DefaultCluster -t static -qn 2",
    "getBrokerLiteInfo": "-b BROKER",
    "getColdDataFlowCtrInfo": "-b BROKER",
    "updateColdDataFlowCtrGroupConfig": "-b BROKER -g group -v 1",
    "removeColdDataFlowCtrGroupConfig": "-b BROKER -g group",
    "setCommitLogReadAheadMode": "-b BROKER -m 0",
    "getControllerConfig": "-a BROKER",
    "updateControllerConfig": "-a BROKER -k key -v value",
}
# For these the tool prints "error" in place of the broker's reason.
REFUSED_TERSELY = {
    "getParentTopicInfo": "-p TBW102",
    "getLiteTopicInfo": "-p TBW102 -l lite",
    "getLiteClientInfo": "-p TBW102 -g group -c client",
    "getLiteGroupInfo": "-p TBW102 -g group",
    "triggerLiteDispatch": "-p TBW102 -g group",
}
# These read Apache's own files, or need a static topic, so no request reaches a Crocket broker.
UNREACHABLE = {"dumpCompactionLog", "exportMetadataInRocksDB", "remappingStaticTopic"}
# Ours refuses this too; test_brokers.py shows what Apache's tool is told.
POINTLESS = {"cleanBrokerMetadata"}
UNSUPPORTED = {*REFUSED, *REFUSED_TERSELY, *UNREACHABLE, *POINTLESS}
each_apache_tool = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=on_worker_of(name)) for name in APACHE]
)


def ours(*words):
    command = [binary("mqadmin"), *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


@each_apache_tool
def test_every_subcommand_is_accounted_for(name, shared_driver):
    for module in pkgutil.iter_modules(admin.__path__):
        importlib.import_module(f"{admin.__name__}.{module.name}")
    supported = set(shared_driver(name).call("mqadmin.flags")) - UNSUPPORTED
    assert supported == COVERED[name]
    assert supported <= COVERED[OURS]


@each_apache_tool
def test_ours_takes_each_flag_in_both_spellings(name, shared_driver):
    def is_taken(command, word, valued):
        """Parsing stops at a wrong flag, so only a right one lets it get to -h."""
        tries = [[word, "1"], [word, "true"]] if valued else [[word]]
        return any(ours(command, *words, "-h").returncode == 0 for words in tries)

    assert not is_taken("updateTopic", "--unheardOf", True)
    refused = [
        f"{command} {word}"
        for command, flags in shared_driver(name).call("mqadmin.flags").items()
        if command not in UNSUPPORTED
        for flag in flags
        for word in (f"-{flag['short']}", f"--{flag['long'].strip()}")
        if word.strip("-") and not is_taken(command, word, flag["valued"])
    ]
    assert refused == []


def not_refused(mqadmin, broker, commands, refusal="not supported"):
    said = {
        command: mqadmin.says(command, *flags.replace("BROKER", broker.address).split())
        for command, flags in commands.items()
    }
    return [f"{name}: {text[:600]}" for name, text in said.items() if refusal not in text]


@pytest.mark.crocket_only
@covers(tools=(NEW,))
def test_the_broker_says_what_is_not_supported(mqadmin, broker):
    unclear = not_refused(mqadmin, broker, REFUSED)
    unclear += not_refused(mqadmin, broker, REFUSED_TERSELY, " error")
    assert not unclear, "\n".join(unclear)


def test_ours_says_what_is_not_supported():
    for command in sorted(UNSUPPORTED):
        done = ours(command)
        assert done.returncode != 0, command
        assert "not supported" in done.stderr, done.stderr
