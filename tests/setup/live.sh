#!/usr/bin/env bash
# For the tests of live capture: fault injection, namespaces, and the sampler to compare with.
set -euo pipefail
source "$(dirname "$0")/common.bash"

apt_install strace util-linux mount gcc-i686-linux-gnu libc6-dev-i386-cross
conda_install py-spy py-spy
