#!/usr/bin/env bash
# What the tests of cores, minidumps and macOS need.
set -euo pipefail
source "$(dirname "$0")/common.bash"

apt_install gdb elfutils jq zstd xz-utils lz4 qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross \
    clang lld-19 llvm lldb python3-unicorn
conda_install zig zig
