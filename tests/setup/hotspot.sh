#!/usr/bin/env bash
# The five long-term releases of the JDK: 17 from Debian, the rest from conda-forge.
set -euo pipefail
source "$(dirname "$0")/common.bash"

apt_install openjdk-17-jdk-headless
for release in 8 11 21 25; do
    conda_install "jdk$release" "openjdk=$release"
done
