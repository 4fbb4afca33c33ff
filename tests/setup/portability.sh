#!/usr/bin/env bash
# The headers and libraries of the other systems that btkit is built for.
set -euo pipefail
source "$(dirname "$0")/common.bash"

apt_install musl-tools clang lld-19 llvm
conda_install zig zig
