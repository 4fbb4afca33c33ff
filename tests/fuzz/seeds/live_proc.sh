#!/usr/bin/env bash
# Writes this process's own files into the corpus folder.
set -euo pipefail

for name in maps stat status syscall; do
    cat "/proc/self/$name" >"$1/$name"
done
