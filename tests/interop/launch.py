"""Builds each driver once for each state of its sources, and starts it."""

import hashlib
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from harness.apache import QUICK_START_FLAGS, VERSIONS, Apache, java_command
from harness.maven import class_path
from harness.paths import ROOT, build_dir, cache_dir, cache_lock
from harness.proxy import proxy_class_path
from interop.driver import CheckedDriver, Driver

DRIVERS = Path(__file__).parent / "drivers"
JAVA_SHARED = [DRIVERS / "java" / name for name in ("Driver.java", "Args.java")]
REMOTING_SHARED = [*JAVA_SHARED, DRIVERS / "java" / "Messages.java"]
GRPC_CLIENT = "grpc-5.2.2"
TOOLS = ("tools-4.9.5", "tools-5.5.0")
JVM_CLIENTS = ("java-4.9.5", "java-5.5.0", "spring-2.3.6", GRPC_CLIENT, *TOOLS)
PATIENT_CONNECT = "-Dcom.rocketmq.remoting.client.connect.timeout=30000"
# mqadmin 4.9 needs this file, and its log must stay out of what it prints.
TOOLS_LOG_CONFIG = """<configuration><appender name="file" class="ch.qos.logback.core.FileAppender">
<file>${user.home}/logs/tools.log</file><encoder><pattern>%d %p %m%n</pattern></encoder></appender>
<root level="INFO"><appender-ref ref="file"/></root></configuration>"""
# The two exceptions are about the clients' own jars: stray manifest paths and annotations.
JAVAC = ("javac", "-encoding", "UTF-8", "-proc:none", "-Werror", "-Xlint:all,-path,-classfile")


def launch(client: str, home: Path, jvm_flags: Sequence[str] = ()) -> Driver:
    """`client` is "c" (libcrocket), "go", "cpp" or one of JVM_CLIENTS."""
    if client == "c":
        return CheckedDriver([str(build_dir() / "tests" / "c_driver")], home)
    if client == "go":
        return Driver([str(build_go())], home)
    if client == "cpp":
        python = ["env", f"PYTHONPATH={ROOT / 'tests'}", sys.executable]
        return Driver([*python, "-m", "interop.drivers.cpp.main"], home)
    flags = ["-Xmx256m", PATIENT_CONNECT, *QUICK_START_FLAGS, *jvm_flags]
    if client in TOOLS:
        (home / "conf").mkdir(exist_ok=True)
        (home / "conf" / "logback_tools.xml").write_text(TOOLS_LOG_CONFIG)
        flags.append(f"-Drocketmq.home.dir={home}")
    return Driver([*java_command(home, flags), "-cp", build_jvm(client), "driver.Driver"], home)


def build_jvm(client: str) -> str:
    """Compiles a JVM driver, with every warning an error, and returns its class path."""
    kind, version = client.split("-")
    if client in TOOLS:  # The Java driver with more commands, so that one JVM does for both.
        jars = os.pathsep.join([build_jvm(f"java-{version}"), class_path("apache", version)])
        return _build_java(client, sorted((DRIVERS / kind).glob("*.java")), jars)
    jars = class_path(kind, version)
    shared = JAVA_SHARED if client == GRPC_CLIENT else REMOTING_SHARED
    sources = sorted({*shared, *(DRIVERS / kind).glob("*.java")})
    return _build_java(client, sources, jars)


def build_sql_oracle() -> str:
    """Compiles the program around Apache's SQL92 filter, and returns its class path."""
    return _build_java("sql", [DRIVERS / "sql" / "SqlOracle.java"], class_path("apache", "5.5.0"))


def build_bench_client(version: str) -> str:
    """Compiles the benchmark's program on Apache's Java client, and returns its class path."""
    source = ROOT / "tests" / "bench" / "programs" / "BenchClient.java"
    return _build_java(f"bench-{version}", [source], class_path("java", version))


def build_go() -> Path:
    folder = DRIVERS / "go"
    return _build("go", sorted(folder.iterdir()), lambda out: ["go", "build", "-o", out], folder)


def _build_java(name: str, sources: Sequence[Path], jars: str) -> str:
    javac = [*JAVAC, *(f"-J{flag}" for flag in QUICK_START_FLAGS), "-cp", jars]
    classes = _build(name, sources, lambda out: [*javac, "-d", out, *sources])
    return f"{classes}{os.pathsep}{jars}"


def _build(
    name: str,
    sources: Sequence[Path],
    command: Callable[[Path], Sequence[str | Path]],
    cwd: Path | None = None,
) -> Path:
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:12]
    output = cache_dir() / f"driver-{name}-{digest}"
    with cache_lock(f"driver-{name}"):
        if not output.exists():
            partial = output.with_name(f"{output.name}.partial")
            subprocess.run(command(partial), cwd=cwd, check=True)
            partial.rename(output)
    return output


if __name__ == "__main__":
    build_go()
    for apache_version in VERSIONS:
        Apache(apache_version).class_path()
        build_bench_client(apache_version)
    for jvm_client in JVM_CLIENTS:
        build_jvm(jvm_client)
    proxy_class_path()
    build_sql_oracle()
