#!/usr/bin/env bash
# The test runner, the linters, and the compilers and peers of the native pipeline's tests.
set -euo pipefail
source "$(dirname "$0")/common.bash"

apt_install bats bats-assert bats-support parallel jq python3 python3-msgpack time procps bsdutils \
    clang clang-format clang-tidy libclang-rt-dev shellcheck groff-base \
    g++ rustc golang-go elfutils gdb llvm-22 libc6-dbg libdw-dev \
    zstd xz-utils lz4 bzip2 dpkg-dev git
