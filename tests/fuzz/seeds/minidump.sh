#!/usr/bin/env bash
# Minidumps of an emulated Mac program, and a Linux one with the streams that those lack.
set -euo pipefail
programs=$(dirname "$0")/../../programs/macos

for arch in x86_64 arm64; do
    "$programs/build.sh" "$arch" .
    /usr/bin/python3 -B "$programs/emulate.py" signal minidump "$1/$arch" >/dev/null
done
obj2yaml "$1/x86_64" | sed 's/MacOSX/Linux/; /^\.\.\.$/d' | cat - "$programs/linux_streams.yaml" |
    yaml2obj -o "$1/linux"
