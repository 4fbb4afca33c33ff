#!/usr/bin/env bash
# fresh-root.sh FOLDER TARBALL: proves the README's two commands, and the Debian package, in a new
# Debian 12 root, as a user who has sudo but is not root. Needs root, and debootstrap.
set -euo pipefail

root=$1 tarball=$2

debootstrap --variant=minbase --include=sudo,make bookworm "$root" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >/dev/null
# The same archives and proxies as this machine.
rm "$root/etc/apt/sources.list"
cp -RL /etc/apt/sources.list* /etc/apt/apt.conf.d "$root/etc/apt/"
cp -L /etc/hosts /etc/resolv.conf "$root/etc/"
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
chroot "$root" useradd --create-home user
echo 'user ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/user"
cp "$tarball" "$root/home/user/btkit.tar.gz"

cat >"$root/home/user/check" <<'SCRIPT'
set -eux
mkdir source
tar -xzf btkit.tar.gz -C source --strip-components=1
cd source
make deps demo
make test-deps test
make deb
cp build/btkit_*.deb build/demo/bank ..
cd ..
rm -rf source
sudo apt-get install --yes ./btkit_*.deb
./bank &
trap "kill $!" EXIT
sleep 1
btsnap -p $! | btunwind | btruntime | btsym | btrender | grep transfer
SCRIPT

# The mounts live in a namespace of their own, and go away with it.
# shellcheck disable=SC2016 # the inner shell expands $1
unshare --mount sh -ec '
    mount --bind "$1" "$1"
    mount -t proc proc "$1/proc"
    mount --rbind /dev "$1/dev"
    mount --rbind /sys "$1/sys"
    cd "$1"
    mount --move . /
    exec chroot . su --login user --command "bash check"' sh "$root"
