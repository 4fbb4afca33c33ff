#!/usr/bin/env bash
# Debug files, compilers, linkers and peers for btsym's tests and benchmark.
set -euo pipefail
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

apt_install binutils llvm-22 clang lld mold dwz debuginfod elfutils xz-utils golang-go g++ \
    libc6-dbg python3.11-dbg openjdk-17-dbg
command -v rustc >/dev/null || apt_install rustc
conda_install new-libraries libdwarf-dev=2 msgpack-c=6

# Only the benchmark uses gimli's addr2line, and it says so when that is missing.
if [[ ! -x $BTKIT_TOOLS/gimli/bin/addr2line ]] && command -v cargo >/dev/null; then
    cargo install --quiet --root "$BTKIT_TOOLS/gimli" --example addr2line addr2line@0.19.0 ||
        echo "cargo could not build gimli's addr2line: the benchmark will go without it" >&2
fi
