#!/usr/bin/env bash
# Debian's Mono 6.8 and conda-forge's 6.12, and the peers that the benchmark runs.
set -euo pipefail
source "$(dirname "$0")/common.bash"

apt_install mono-runtime mono-mcs libmono-system-core4.0-cil gdb elfutils jq zstd
conda_install mono-6.12 'mono=6.12'
