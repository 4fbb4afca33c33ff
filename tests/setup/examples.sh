#!/usr/bin/env bash
# What the scripts in examples/ call.
set -euo pipefail
source "$(dirname "$0")/common.bash"

apt_install jq parallel zstd
