#!/usr/bin/env bash
# Each Node.js that is read, and the TypeScript compiler as a busy program.
set -euo pipefail
source "$(dirname "$0")/common.bash"
source "$(dirname "$0")/arch.bash"

apt_install jq python3 binutils gdb qemu-user
# Maglev is on in 22.8, and left out of later releases of 22.
for release in 18 20 22.8 22 24 26; do
    conda_install "node-$release" "nodejs=$release"
done

arm64_root node-arm64 nodejs

# Debian's is stripped. It is unpacked, not installed, since it would replace the system's own.
debian=$BTKIT_TOOLS/node-debian
if [[ ! -e $debian/.installed ]]; then
    apt_install libbrotli1 libc-ares2 libicu72 libnghttp2-14 libuv1
    rm -rf "$debian"
    mkdir -p "$debian"
    cd "$debian"
    apt-get --quiet=2 update
    version=$(apt-cache madison libnode108 | awk 'NR == 1 { print $3 }')
    apt-get --quiet=2 -o "APT::Sandbox::User=$(id -un)" download {nodejs,libnode108}="$version" \
        node-acorn node-cjs-module-lexer node-undici
    for archive in *.deb; do
        dpkg-deb --extract "$archive" .
        rm "$archive"
    done
    touch .installed
fi

typescript=$BTKIT_TOOLS/typescript
if ! command -v npm >/dev/null; then
    echo "npm is not installed: the samples of the TypeScript compiler will be skipped" >&2
elif [[ ! -e $typescript/lib/tsc.js ]]; then
    mkdir -p "$typescript"
    cd "$typescript"
    package=$(npm pack --silent typescript@5.6.3)
    tar --extract --file "$package" --strip-components 1
    rm "$package"
fi
