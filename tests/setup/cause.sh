#!/usr/bin/env bash
# The compilers and C++ libraries of the programs that crash in tests/cause.bats.
set -euo pipefail
source "$(dirname "$0")/common.bash"

apt_install g++ clang libc++-dev libc++abi-dev g++-aarch64-linux-gnu rustc golang-go jq
