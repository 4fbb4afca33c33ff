#!/usr/bin/env bash
# Debug files, compilers, linkers and peers for btsym's tests and benchmark.
set -euo pipefail
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

apt_install binutils llvm-22 clang lld mold dwz debuginfod elfutils xz-utils golang-go g++ \
    gfortran gnat strace curl iproute2 jq libc6-dbg python3.11-dbg openjdk-17-dbg
command -v cargo >/dev/null || apt_install cargo
conda_install new-libraries libdwarf-dev=2 msgpack-c=6

# gimli's addr2line is an example of its crate, built here from Debian's sources.
gimli=$BTKIT_TOOLS/gimli
if [[ ! -x $gimli/bin/addr2line ]]; then
    apt_install librust-{addr2line+default,backtrace,clap-3,findshlibs,memmap2,typed-arena}-dev
    mkdir -p "$gimli"
    cp -RLT /usr/share/cargo/registry/addr2line-0.19.0 "$gimli/source"
    cd "$gimli/source"
    mkdir -p .cargo
    printf '%s\n' '[source.crates-io]' 'replace-with = "debian"' \
        '[source.debian]' 'directory = "/usr/share/cargo/registry"' >.cargo/config.toml
    cargo build --quiet --offline --release --example addr2line
    install -D target/release/examples/addr2line "$gimli/bin/addr2line"
    rm -rf "$gimli/source"
fi
