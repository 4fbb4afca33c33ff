#!/usr/bin/env bash
# Runs bats on the files or folders named, and ends with the totals.
set -euo pipefail

log=$(mktemp)
trap 'rm -f "$log"' EXIT
export BATS_TEST_TIMEOUT=${BATS_TEST_TIMEOUT:-600}

status=0
# Files run side by side, and the tests of each one in turn.
bats --tap --timing --print-output-on-failure --jobs "${JOBS:-$(nproc)}" --no-parallelize-within-files "$@" | tee "$log" || status=$?

awk '/^ok .* # skip/ { skipped++; next } /^ok / { passed++ } /^not ok / { failed++ }
     END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }' "$log"
exit "$status"
