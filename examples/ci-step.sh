#!/usr/bin/env bash
# ci-step.sh SECONDS COMMAND...: runs a test suite, and exits with its status. If it crashed or hung,
# prints the stacks and leaves them in stacks.bt, which can be read without the build's files.
set -uo pipefail

seconds=${1:?usage: ci-step.sh SECONDS COMMAND...}
work=$(mktemp -d) || exit 125
trap 'rm -r "$work"' EXIT

btsnap -o "$work/raw.bt" --on-crash --timeout "$seconds" -- "${@:2}"
status=$?
if [[ -e $work/raw.bt ]]; then
    # Logs and artifacts have many readers, so the program's memory is left out.
    btunwind "$work/raw.bt" | btruntime | btsym --drop-memory -o stacks.bt
    btrender stacks.bt
fi
exit "$status"
