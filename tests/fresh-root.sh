#!/usr/bin/env bash
# fresh-root.sh FOLDER TARBALL: proves the README's two commands, and the Debian package, in a new
# Debian 12 root, as a user who has sudo but is not root. Needs root, and debootstrap.
set -euo pipefail

root=$1 tarball=$2

source "$(dirname "$0")/helpers/debian_root.bash"

debian_root_create "$root" bookworm sudo,make
# The same archives as this machine.
rm "$root/etc/apt/sources.list"
cp -RL /etc/apt/sources.list* /etc/apt/apt.conf.d "$root/etc/apt/"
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

debian_root_run "$root" su --login user --command "bash check"
