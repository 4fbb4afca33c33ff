#!/usr/bin/env bash
# What the tests run under `btsnap -- COMMAND`, and the benchmark's peers.
set -euo pipefail
source "$(dirname "$0")/common.bash"

apt_install gdb jq openjdk-17-jdk-headless procps python3 strace
