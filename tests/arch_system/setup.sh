#!/usr/bin/env bash
# setup.sh LIBRARY_PACKAGE...: an arm64 system to build against and to boot, and its emulator.
set -euo pipefail
source "$(dirname "$0")/../setup/common.bash"
source "$(dirname "$0")/../setup/arch.bash"

apt_install qemu-system-arm e2fsprogs gcc-aarch64-linux-gnu
arm64_root arm64-system "$@" busybox-static linux-image-cloud-arm64 openjdk-17-jre-headless python3.11
SUITE=trixie arm64_root arm64-glibc-2.41 libc6

# The system's disk never changes: it hands over to a script on a second one.
root=$BTKIT_TOOLS/arm64-system
if [[ ! $root.img -nt $root/.installed ]]; then
    mkdir -p "$root"/{dev,proc,sys,tmp,mnt}
    printf '%s\n' '#!/bin/busybox sh' 'busybox mount -t devtmpfs none /dev' \
        'busybox mount -t ext4 /dev/nvme0n2 /mnt && busybox sh /mnt/guest.sh >/mnt/guest.log 2>&1' \
        'busybox sync' 'busybox poweroff -f' >"$root/init"
    chmod +x "$root/init"
    PATH=$PATH:/usr/sbin mke2fs -q -F -t ext4 -d "$root" "$root.new" 1500M
    mv "$root.new" "$root.img"
fi
