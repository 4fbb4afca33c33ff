#!/usr/bin/env bash
# The cache entry of a small program.
set -euo pipefail

gcc -O2 -g -o plain "$(dirname "$0")/../../programs/sym/plain.c"
XDG_CACHE_HOME=$PWD/cache btsym --index plain
mv cache/btkit/* "$1"
