#!/usr/bin/env bash
# Cross compilers, emulators and peers for the other architectures, and musl.
set -euo pipefail
source "$(dirname "$0")/common.bash"
source "$(dirname "$0")/arch.bash"

apt_install clang musl-tools gdb-multiarch qemu-user libc6-i386 jq python3 \
    gcc-{aarch64,i686,powerpc,powerpc64le}-linux-gnu libc6-dev-{arm64,i386,powerpc,ppc64el}-cross
arm64_root arm64 openjdk-17-jre-headless python3.11
