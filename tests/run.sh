#!/usr/bin/env bash
# Runs bats on the files or folders named, and ends with the totals.
set -euo pipefail

log=$(mktemp)
trap 'rm -f "$log"' EXIT
export BATS_TEST_TIMEOUT=${BATS_TEST_TIMEOUT:-600}

status=0
# Files run side by side, and the tests of each one in turn.
bats --tap --timing --print-output-on-failure --jobs "${JOBS:-$(nproc)}" --no-parallelize-within-files "$@" | tee "$log" || status=$?

# .ci/run names its runs, and each may skip only what is listed for it.
if [[ -n ${BTKIT_CI_RUN:-} ]]; then
    root=$(dirname "$0")/..
    awk -v run="$BTKIT_CI_RUN" -f "$root/tests/unexpected-skips.awk" "$root/.ci/expected-skips" "$log" || status=1
fi

awk '/^ok .* # skip/ { skipped++; next } /^ok / { passed++ } /^not ok / { failed++ }
     END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }' "$log"
exit "$status"
