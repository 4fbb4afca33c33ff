#!/usr/bin/env bash
# deb.sh WORK VERSION PACKAGE: packs the tree installed under WORK/debian/btkit.
set -euo pipefail
umask 022

cd "$1"
version=$2 package=$3 tree=debian/btkit

strip "$tree"/usr/bin/*
gzip -9n "$tree"/usr/share/man/man?/*
mv "$tree/usr/share/doc/btkit/LICENSE" "$tree/usr/share/doc/btkit/copyright"

# owners NAME...: the packages of libraries that are loaded on demand, which dpkg-shlibdeps misses.
owners() {
    local name file
    for name; do
        file=$(realpath "$(gcc -print-file-name="lib$name.so")")
        dpkg-query --search "*/$(gcc -print-multiarch)/${file##*/}" | cut -d: -f1
    done | paste -s -d ,
}

mkdir "$tree/DEBIAN"
touch debian/control
linked=$(dpkg-shlibdeps -O "$tree"/usr/bin/* | cut -d= -f2-)

cat >"$tree/DEBIAN/control" <<EOF
Package: btkit
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: btkit maintainers
Section: devel
Priority: optional
Installed-Size: $(du -sk "$tree/usr" | cut -f1)
Depends: $linked, $(owners elf dwarf deflate zstd lzma z bz2 lz4 Zydis)
Suggests: libc6-dbg, $(owners debuginfod)
Description: show what every thread of a process is doing
 One command, and five filters, that snapshot a live process or a core, unwind
 its stacks, name native and managed frames, and render text or flame graphs.
EOF
chmod -R go=u-w "$tree"
dpkg-deb --root-owner-group --build "$tree" "$package"
