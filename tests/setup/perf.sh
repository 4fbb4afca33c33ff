#!/usr/bin/env bash
# For the tests of recordings and of kernel frames: the recorder, which is also the peer.
set -euo pipefail
source "$(dirname "$0")/common.bash"

apt_install linux-perf
