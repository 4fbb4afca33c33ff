#!/usr/bin/env bash
# Go's oldest and newest supported releases and some between, real programs, and Delve.
set -euo pipefail
source "$(dirname "$0")/common.bash"

apt_install golang-go rclone jq qemu-user gdb
for version in 1.21 1.24 1.26; do
    conda_install "go-$version" "go-nocgo=$version"
done
conda_install go-programs etcd rclone delve
