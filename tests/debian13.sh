#!/usr/bin/env bash
# debian13.sh FOLDER: builds this tree in a Debian 13 root, and runs the demo and the native, symbol
# and stream tests there. The root is made once, and kept in FOLDER.
set -euo pipefail
cd "$(dirname "$0")/.."
source tests/helpers/debian_root.bash

root=$1
if [[ ! -e $root/.created ]]; then
    mk/apt-install.sh debootstrap debian-archive-keyring
    rm -rf "$root"
    debian_root_create "$root" trixie make
    touch "$root/.created"
fi

# The last build stays, so that only what has changed is compiled.
mkdir -p "$root/btkit"
find "$root/btkit" -mindepth 1 -maxdepth 1 ! -name build -exec rm -rf {} +
tar --create --exclude=./build --exclude=./.git . | tar --extract --directory="$root/btkit"

cat >"$root/check" <<'SCRIPT'
set -euo pipefail
cd /btkit
make -s deps demo >demo.log 2>&1 || { cat demo.log; exit 1; }
grep 'transfer .*bank\.c:[0-9]' demo.log || { cat demo.log; exit 1; }
mk/apt-install.sh bats bats-assert bats-support parallel jq python3 python3-msgpack procps time \
    bsdutils g++ elfutils gdb llvm-22 libc6-dbg dwz zstd xz-utils lz4 bzip2 >/dev/null
make -s test TESTS="$(echo tests/{pipeline,unwind,core,stream,unit,sym_*}.bats)"
SCRIPT

debian_root_run "$root" env --ignore-environment HOME=/root PATH=/usr/sbin:/usr/bin \
    ${BTKIT_CI_RUN:+"BTKIT_CI_RUN=$BTKIT_CI_RUN"} bash /check
