#!/usr/bin/env bash
# Every supported CPython, with its headers, and py-spy for the benchmark.
set -euo pipefail
source "$(dirname "$0")/common.bash"

apt_install python3 python3-dev python3-gevent python3-uvloop jq
for version in 3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.15; do
    conda_install "python-$version" "python=$version"
done
for version in 3.13 3.14; do
    conda_install "python-${version}t" "python=$version" python-freethreading
done
conda_install python-loops python=3.14 gevent uvloop
conda_install py-spy py-spy
