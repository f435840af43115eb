"""Crocket as operators get it: a .deb, or `cmake --install`, and used from outside the tree."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import uuid
from contextlib import ExitStack

import pytest

from harness.daemons import Broker, Crocket, NameServer
from harness.paths import ROOT, build_dir

pytestmark = pytest.mark.xdist_group("install")  # One worker packages for all.

PROGRAMS = ["mqadmin", "mqbench", "mqbroker", "mqfiltersrv", "mqnamesrv", "mqshutdown"]
LIBC_FUNCTIONS = {"getpagesize", "gethostname", "signal", "syscall"}  # Named like old system calls.
SERVICES = ["broker", "filtersrv", "namesrv"]


def run(*command, cwd=None, **env):
    done = subprocess.run(command, cwd=cwd, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


class Installed(Crocket):
    def __init__(self, prefix):
        self.prefix = prefix

    def command(self, program, home):
        return [str(self.prefix / "bin" / program)]


def send_the_first_message(prefix, home):
    """Runs the README's two commands with the installed programs."""
    commands = re.findall(r"^build/bin/(mqadmin .*)$", (ROOT / "README.md").read_text(), re.M)
    assert len(commands) == 2
    with ExitStack() as stack:
        namesrv = stack.enter_context(NameServer(home / "namesrv", server=Installed(prefix)))
        namesrv.start()
        broker = Broker(home / "broker", namesrv, server=Installed(prefix))
        stack.enter_context(broker).start()
        for command in commands:
            program, *words = shlex.split(command.replace("127.0.0.1:9876", namesrv.address))
            output = run(prefix / "bin" / program, *words, cwd=home)
    assert "first order" in output


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    if re.search(r"CROCKET_SANITIZE:STRING=\w", (build_dir() / "CMakeCache.txt").read_text()):
        pytest.skip("a build with sanitizers is not for installing")
    home = tmp_path_factory.mktemp("deb")
    run("cpack", "--config", build_dir() / "CPackConfig.cmake", "-B", home)
    [package] = home.glob("crocket_*.deb")
    return package


@pytest.fixture(scope="module")
def root(deb):
    """The package's files, unpacked."""
    run("dpkg-deb", "--raw-extract", deb, deb.parent / "root")
    return deb.parent / "root"


def test_the_deb_runs_the_first_message(root, tmp_path):
    send_the_first_message(root / "usr", tmp_path)


def test_the_deb_names_its_libraries_and_marks_its_settings(deb, root):
    depends = run("dpkg-deb", "--field", deb, "Depends")
    assert all(name in depends for name in ("adduser", "libuv1", "libmicrohttpd", "liblua5.4"))
    settings = sorted(f"/etc/crocket/{path.name}" for path in (root / "etc/crocket").iterdir())
    assert (root / "DEBIAN/conffiles").read_text().split() == settings
    for name in SERVICES:
        settings = root / f"etc/crocket/{name}.conf"
        assert "valid" in run(root / f"usr/bin/mq{name}", "-c", settings, "--check")
    assert next(root.rglob("libcrocket.so.0")).exists()
    assert (root / "usr/include/crocket/crocket.h").exists()


@pytest.mark.parametrize("program", [name for name in PROGRAMS if name != "mqshutdown"])
def test_each_program_is_hardened(root, program):
    elf = run("readelf", "-W", "--dynamic", "--segments", "--dyn-syms", root / "usr/bin" / program)
    assert all(mark in elf for mark in ("GNU_RELRO", "BIND_NOW", "__stack_chk_fail", "printf_chk"))
    assert re.search(r"FLAGS_1.* PIE", elf)
    assert re.search(r"GNU_STACK.* RW ", elf)


@pytest.mark.parametrize("program", PROGRAMS)
def test_each_program_has_a_man_page_that_formats_cleanly(root, program):
    page = root / f"usr/share/man/man1/{program}.1"
    text = run("man", "--warnings", "--local-file", page, MANWIDTH="200", LC_ALL="C.UTF-8")
    assert re.search(rf"NAME\n +{program} - \w", text)
    assert "warning:" not in text


def test_bash_loads_the_completion(root):
    script = root / "usr/share/bash-completion/completions/mqadmin"
    assert "mqadmin" in run("bash", "-c", 'source "$0" && complete -p mqadmin', script)


@pytest.mark.parametrize("name", SERVICES)
def test_systemd_accepts_each_unit_and_rates_it_as_confined(root, tmp_path, name):
    text = (root / f"usr/lib/systemd/system/crocket-{name}.service").read_text()
    assert {"Type=notify", "User=crocket"} <= set(text.splitlines())
    unit = tmp_path / f"crocket-{name}.service"
    unit.write_text(text.replace("ExecStart=", f"ExecStart={root}/usr/bin/"))
    assert unit.name not in run("systemd-analyze", "verify", "--man=no", unit)
    run("systemd-analyze", "security", "--offline=yes", "--threshold=20", unit)


def system_calls(group):
    names = re.findall(r"^ +([@\w-]+)$", run("systemd-analyze", "syscall-filter", group), re.M)
    return set().union(*(system_calls(name) if name[0] == "@" else {name} for name in names))


@pytest.mark.parametrize("name", SERVICES)
def test_a_unit_allows_the_system_calls_that_its_daemon_imports(root, name):
    unit = (root / f"usr/lib/systemd/system/crocket-{name}.service").read_text()
    group, *others = re.search(r"^SystemCallFilter=(.*)$", unit, re.M)[1].split()
    imports = set(re.findall(r" U (\w+)", run("nm", "-D", root / f"usr/bin/mq{name}")))
    calls = imports & system_calls("@known")
    assert "close" in calls
    assert calls - system_calls(group) - set(others) <= LIBC_FUNCTIONS


@pytest.mark.crocket_only
@pytest.mark.parametrize("abstract", [False, True])
def test_systemd_hears_when_a_daemon_is_ready_and_when_it_stops(tmp_path, abstract):
    name = f"@crocket-{uuid.uuid4()}" if abstract else "notify"
    with (
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as supervisor,
        NameServer(tmp_path, env={"NOTIFY_SOCKET": name}) as namesrv,
    ):
        supervisor.bind(name.replace("@", "\0") if abstract else str(tmp_path / name))
        supervisor.settimeout(60)
        namesrv.spawn()
        assert supervisor.recv(100) == b"READY=1"
        namesrv.connect()
        namesrv.stop()
        assert supervisor.recv(100) == b"STOPPING=1"


@pytest.mark.full
@pytest.mark.timeout(1200)
@pytest.mark.usefixtures("deb")  # For its skip.
def test_an_install_from_a_clone_runs_the_first_message(tmp_path):
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    run("git", "clone", "--quiet", ROOT, clone)
    run("cmake", "-S", clone, "-B", clone / "build", "-GNinja")
    run(
        "cmake",
        "--build",
        clone / "build",
        "--target",
        "manuals",
        "crocket_shared",
        "crocket_static",
    )
    run("cmake", "--install", clone / "build", "--prefix", prefix)
    shutil.rmtree(clone)
    assert (prefix / "share/crocket/conf/broker.conf").exists()
    send_the_first_message(prefix, tmp_path)
