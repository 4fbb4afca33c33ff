#!/usr/bin/env bash
# Cores of an emulated Mac program.
set -euo pipefail
programs=$(dirname "$0")/../../programs/macos

for arch in x86_64 arm64; do
    "$programs/build.sh" "$arch" .
    for format in full image-list single-images bare; do
        /usr/bin/python3 -B "$programs/emulate.py" signal "$format" "$1/$arch-$format" >/dev/null
    done
done
