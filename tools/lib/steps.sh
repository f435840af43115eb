# shellcheck shell=bash
# Runs the named steps of tools/test and tools/lint.

# require_known "NAME..." "KNOWN..."
require_known() {
    local name
    for name in $1; do
        if [[ " $2 " != *" $name "* ]]; then
            echo "$0: \"$name\" is not one of: $2; try --help" >&2
            exit 2
        fi
    done
}

# run_steps PREFIX NAME...: calls each PREFIX_NAME, even after a failure, and prints a summary.
# Never call it in a condition: bash would then ignore set -e inside the steps.
run_steps() {
    local name verdict step_status status=0 summary=()
    for name in "${@:2}"; do
        echo "=== $name"
        SECONDS=0
        set +e
        (
            set -e
            "$1_$name"
        )
        step_status=$?
        set -e
        verdict=passed
        ((step_status == 0)) || verdict=FAILED status=1
        summary+=("$(printf '%-8s %s in %d s' "$name" "$verdict" "$SECONDS")")
    done
    printf '%s\n' "=== summary of $0" "${summary[@]}"
    return "$status"
}
