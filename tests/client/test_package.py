"""libcrocket as its users get it: installed, and used from outside the tree."""

import os
import re
import shutil
import signal
import subprocess

import pytest

from harness import wait_until
from harness.paths import ROOT, build_dir

pytestmark = pytest.mark.xdist_group("package")  # One worker installs and builds for all.

STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Wundef", "-pedantic", "-Werror"]
# It has names that the library also has inside.
PROGRAM = """
#include <crocket/crocket.h>
#include <stdio.h>
int buf_free(void) { return 1; }
int json_parse(void) { return 2; }
int main(void) {
    crk_options *options = crk_options_new();
    crk_status status = crk_options_set(options, "noSuchOption", "1");
    crk_options_free(options);
    printf("%s %d %d", crk_version(), status == CRK_ERR_INVALID, buf_free() + json_parse());
    return 0;
}
"""


def run(*command, status=0, cwd=None, **env):
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | env, capture_output=True, text=True, timeout=200
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout if status == 0 else done.stderr


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has since been moved."""
    if re.search(r"CROCKET_SANITIZE:STRING=\w", (build_dir() / "CMakeCache.txt").read_text()):
        pytest.skip("a build with sanitizers is not for installing")
    home = tmp_path_factory.mktemp("package")
    run("cmake", "--install", build_dir(), "--prefix", home / "first", "--component", "client")
    return (home / "first").rename(home / "prefix")


@pytest.fixture(scope="module")
def libdir(prefix):
    return next(prefix.rglob("libcrocket.so")).parent


@pytest.fixture(scope="module")
def examples(prefix):
    """The folder of the built examples."""
    source = shutil.copytree(ROOT / "docs" / "examples", prefix.parent / "examples")
    with (source / "CMakeLists.txt").open("a") as project:
        project.write("add_executable(produce_static produce.c)\n")
        project.write("target_link_libraries(produce_static Crocket::client_static)\n")
    flags = " ".join(["-std=c99", *STRICT])
    build = source / "build"
    run("cmake", "-S", source, "-B", build, "-GNinja", CMAKE_PREFIX_PATH=prefix, CFLAGS=flags)
    run("cmake", "--build", build)
    return build


def pkg_config(libdir, *options):
    return run("pkg-config", *options, "crocket", PKG_CONFIG_LIBDIR=libdir / "pkgconfig").split()


def exported(library, table):
    return re.findall(r"^\w+ \w (\S+)$", run("nm", table, "--defined-only", library), re.MULTILINE)


def bodies(client, topic):
    return [record.body for queue in range(4) for record in client.pull_all(topic, queue)]


@pytest.mark.parametrize(("library", "table"), [("libcrocket.so", "-D"), ("libcrocket.a", "-g")])
def test_a_library_exports_exactly_the_functions_of_the_header(prefix, libdir, library, table):
    header = (prefix / "include" / "crocket" / "crocket.h").read_text()
    declared = re.findall(r"^CRK_API\b[^(;]*\b(crk_\w+)\(", header, re.MULTILINE)
    assert "crk_producer_send" in declared
    assert sorted(exported(libdir / library, table)) == sorted(declared)


def test_the_client_and_the_broker_have_no_name_in_common(prefix):
    """mqadmin links both archives, and would silently get either one's function."""
    archives = [build_dir() / f"libcrocket_{name}.a" for name in ("client", "broker", "store")]
    client, *servers = (set(exported(archive, "-g")) for archive in archives)
    assert "crk_producer_send" in client
    assert client & set.union(*servers) == set()


def test_the_shared_library_has_a_soname_and_none_of_the_servers_dependencies(libdir):
    dynamic = run("readelf", "--dynamic", libdir / "libcrocket.so", LC_ALL="C")
    assert "Library soname: [libcrocket.so.0]" in dynamic
    assert not re.search(r"lua|raft|RUNPATH|RPATH|TEXTREL", dynamic)


def test_the_library_cannot_install_a_signal_handler(libdir):
    imported = re.findall(r" U (\w+)", run("nm", "-D", libdir / "libcrocket.so"))
    assert "pthread_create" in imported
    assert not {"signal", "sigaction", "uv_signal_start"} & set(imported)


@pytest.mark.parametrize("linkage", ["shared", "static"])
@pytest.mark.parametrize("compiler", ["cc -xc -std=c99", "c++ -xc++ -std=c++11"])
def test_pkg_config_has_all_that_a_program_needs(libdir, tmp_path, compiler, linkage):
    (tmp_path / "main.c").write_text(PROGRAM)
    flags = pkg_config(libdir, "--cflags", "--libs", *(["--static"] if linkage == "static" else []))
    if linkage == "static":
        flags[flags.index("-lcrocket")] = "-l:libcrocket.a"
    run(*compiler.split(), *STRICT, "main.c", *flags, cwd=tmp_path)
    output = run(tmp_path / "a.out", LD_LIBRARY_PATH=libdir if linkage == "shared" else "")
    assert output.split() == [*pkg_config(libdir, "--modversion"), "1", "3"]


def test_the_programs_are_installed(prefix, tmp_path):
    run("cmake", "--install", build_dir(), "--prefix", tmp_path, "--component", "programs")
    programs = ["mqadmin", "mqbench", "mqbroker", "mqfiltersrv", "mqnamesrv", "mqshutdown"]
    assert sorted(path.name for path in (tmp_path / "bin").iterdir()) == programs
    assert "listenPort" in run(tmp_path / "bin" / "mqbroker", "--help")


def test_consume_prints_what_produce_sent_and_goes_on_from_there(examples, namesrv, broker):
    broker.create_topic("Orders")
    for producer, order in [("produce", "tea"), ("produce_static", "scones")]:
        assert f"sent {order} as " in run(examples / producer, order, NAMESRV_ADDR=namesrv.address)
        assert consume_one(examples, namesrv) == [f"received {order}", "waiting for orders"]


def consume_one(examples, namesrv):
    output = examples / "output"
    env = os.environ | {"NAMESRV_ADDR": namesrv.address}
    with (
        output.open("w") as file,
        subprocess.Popen(examples / "consume", env=env, stdout=file) as consumer,
    ):
        try:
            wait_until(lambda: all(word in output.read_text() for word in ("received", "waiting")))
            consumer.send_signal(signal.SIGTERM)
            assert consumer.wait(60) == 0
        finally:
            consumer.kill()
    return sorted(output.read_text().splitlines())


def test_produce_says_what_is_missing(examples):
    assert "NAMESRV_ADDR" in run(examples / "produce", "tea", status=1, NAMESRV_ADDR="")


def test_ordered_prints_the_steps_of_each_order_in_sequence(examples, namesrv, broker):
    broker.create_topic("Steps")
    lines = run(examples / "ordered", NAMESRV_ADDR=namesrv.address).splitlines()
    for order in ("order-1", "order-2", "order-3"):
        steps = [line.split()[1] for line in lines if line.startswith(order)]
        assert steps == ["placed", "paid", "shipped"]


def test_transaction_announces_only_what_it_recorded(examples, namesrv, broker, client, tmp_path):
    broker.create_topic("Orders")
    for order, verdict in [("missing/order", "rolled back\n"), ("order", "committed\n")]:
        output = run(examples / "transaction", order, cwd=tmp_path, NAMESRV_ADDR=namesrv.address)
        assert output == verdict
    assert wait_until(lambda: bodies(client, "Orders")) == [b"order"]
