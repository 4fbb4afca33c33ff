#!/usr/bin/env bash
# Go's oldest and newest supported releases and some between, real programs, and Delve.
set -euo pipefail
source "$(dirname "$0")/common.bash"

apt_install golang-go rclone jq qemu-user lld gcc-aarch64-linux-gnu libc6-dev-arm64-cross
for version in 1.21 1.24 1.26; do
    conda_install "go-$version" "go-nocgo=$version"
done
conda_install go-programs etcd=3.4.16 rclone delve # that etcd was built by Go 1.13

# Unpacked, since installing it would start a server.
if [[ ! -x $BTKIT_TOOLS/etcd/usr/bin/etcd ]]; then
    mkdir -p "$BTKIT_TOOLS/etcd"
    (cd "$BTKIT_TOOLS/etcd" && apt-get download etcd-server && dpkg-deb --extract ./*.deb . && rm ./*.deb)
fi

# Each release and mode compiles the standard library once.
source "$ROOT/tests/helpers/go.bash"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
for release in 1.19 1.21 1.24 1.26; do
    if [[ -x $(go_command "$release") ]]; then
        build_go "$release" parked
    fi
done
if [[ -x $(go_command 1.26) ]]; then
    build_go 1.26 busy
    build_go 1.24 parked -buildmode=pie
    build_go_aarch64 parked
    build_go_aarch64 callback
fi
