#!/usr/bin/env bash
# Real servers, in which no deadlock may be found. Debian's packages would start them as services.
set -euo pipefail
source "$(dirname "$0")/common.bash"

apt_install iproute2 util-linux curl
conda_install servers nginx postgresql
