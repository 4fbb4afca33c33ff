#!/usr/bin/env bash
# Every supported CPython, with its headers, and py-spy for the benchmark.
set -euo pipefail
source "$(dirname "$0")/common.bash"

apt_install python3 python3-dev jq
for version in 3.11 3.12 3.13 3.14; do
    conda_install "python-$version" "python=$version"
done
conda_install python-3.14t python=3.14 python-freethreading
conda_install py-spy py-spy
