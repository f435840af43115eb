# shellcheck shell=bash
# The builds that tools/test and tools/lint use, kept apart from the user's own in build/.

TEST_BUILDS=build-tests

# configure_build release|address|thread
configure_build() {
    local options=(-DCROCKET_WERROR=ON)
    [[ $1 == release ]] || options+=("-DCROCKET_SANITIZE=$1")
    if command -v ccache >/dev/null; then
        options+=(-DCMAKE_C_COMPILER_LAUNCHER=ccache)
    fi
    cmake -S . -B "$TEST_BUILDS/$1" -G Ninja --log-level=WARNING "${options[@]}"
}
