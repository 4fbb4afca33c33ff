#!/usr/bin/env bash
# Compilers for x86-64 and AArch64, and gdb, for the tests of native variables.
set -euo pipefail
source "$(dirname "$0")/common.bash"
source "$(dirname "$0")/arch.bash"

apt_install g++ clang libc++-dev libc++abi-dev lld dwz gdb gdb-multiarch qemu-user jq python3.11-dbg \
    g++-aarch64-linux-gnu gcc-{i686,powerpc}-linux-gnu libc6-dev-{i386,powerpc}-cross
command -v rustc >/dev/null || apt_install rustc
arm64_root rust-arm64 libstd-rust-dev
