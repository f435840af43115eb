# shellcheck shell=bash
# Installs what is missing on Debian or Ubuntu. Sourced by the scripts in tools/.
# An entry is a package, or package:command if any copy of that command on the PATH will do.

BUILD_PACKAGES=(
    build-essential cmake:cmake ninja-build:ninja pkg-config:pkg-config
    libuv1-dev zlib1g-dev liblz4-dev libzstd-dev libisal-dev libxxhash-dev libssl-dev liblua5.4-dev
    libraft-dev libmicrohttpd-dev libyaml-dev
)
PYTHON_PACKAGES=(python3:python3 python3-venv)
JAVA_PACKAGES=(default-jdk-headless:javac maven:mvn)
TEST_PACKAGES=(
    libcmocka-dev faketime iproute2:ip ca-certificates golang-go:go
    prometheus:promtool chromium:chromium chromium-driver:chromedriver
    openssl:openssl dpkg-dev file man-db:man systemd:systemd-analyze
)
LINT_PACKAGES=(clang-format clang-tidy shellcheck:shellcheck)

CROCKET_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export CROCKET_CACHE=${CROCKET_CACHE:-$HOME/.cache/crocket}

is_installed() {
    if [[ $1 == *:* ]]; then
        command -v "${1#*:}" >/dev/null
    else
        [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
    fi
}

apt_get() {
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get --quiet --yes -o DPkg::Lock::Timeout=300 "$@" >&2
}

install_packages() {
    local entry missing=()
    for entry in "$@"; do
        is_installed "$entry" || missing+=("${entry%%:*}")
    done
    ((${#missing[@]} > 0)) || return 0
    if ! command -v apt-get >/dev/null; then
        echo "There is no apt-get here; assuming the equivalents of: ${missing[*]}" >&2
        return 0
    fi
    if ((EUID != 0)) && ! command -v sudo >/dev/null; then
        echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
        return 1
    fi
    echo "Installing ${missing[*]}" >&2
    apt_get update || echo "Some package lists could not be updated; trying anyway." >&2
    apt_get install --no-install-recommends "${missing[@]}"
}

install_build_packages() {
    install_packages "${BUILD_PACKAGES[@]}"
}

install_bench_packages() {
    install_packages "${BUILD_PACKAGES[@]}" "${PYTHON_PACKAGES[@]}" "${JAVA_PACKAGES[@]}"
}

install_test_packages() {
    install_packages "${BUILD_PACKAGES[@]}" "${PYTHON_PACKAGES[@]}" "${JAVA_PACKAGES[@]}" \
        "${TEST_PACKAGES[@]}" "${LINT_PACKAGES[@]}"
}

# Puts a virtual environment with tests/requirements.txt first on the PATH.
use_venv() {
    local venv=$CROCKET_CACHE/venv wanted=$CROCKET_ROOT/tests/requirements.txt
    mkdir -p "$CROCKET_CACHE"
    (
        flock 9
        if ! cmp -s "$wanted" "$venv/requirements.txt"; then
            [[ -x $venv/bin/pip ]] || python3 -m venv --clear "$venv"
            "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$wanted"
            cp "$wanted" "$venv/requirements.txt"
        fi
    ) 9>"$venv.lock"
    PATH=$venv/bin:$PATH
}
