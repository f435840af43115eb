"""Class paths of pinned Maven packages, resolved once and then kept in the cache."""

import hashlib
import os
import subprocess
from pathlib import Path

from harness.paths import cache_dir, cache_lock

BUILD_CLASSPATH = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath"
POMS = Path(__file__).parent / "poms"


def class_path(pom_name: str, version: str) -> str:
    """The dependencies of poms/`pom_name`.xml, with ${pinned.version} set to `version`."""
    pom = POMS / f"{pom_name}.xml"
    digest = hashlib.sha256(pom.read_bytes()).hexdigest()[:12]
    cached = cache_dir() / f"{pom_name}-{version}-{digest}.classpath"
    if not _is_usable(cached):
        with cache_lock("maven"):
            if not _is_usable(cached):
                _resolve(pom, version, cached)
    return cached.read_text()


def _is_usable(cached: Path) -> bool:
    return cached.exists() and all(map(os.path.isfile, cached.read_text().split(os.pathsep)))


def _resolve(pom: Path, version: str, cached: Path) -> None:
    partial = cached.with_suffix(".partial")
    options = [f"-Dpinned.version={version}", f"-Dmdep.outputFile={partial}"]
    result = subprocess.run(
        ["mvn", "--batch-mode", "--quiet", "--file", str(pom), *options, BUILD_CLASSPATH],
        env={"MAVEN_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC", **os.environ},
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        raise RuntimeError(f"Maven could not resolve {pom}:\n{result.stdout}{result.stderr}")
    partial.replace(cached)
