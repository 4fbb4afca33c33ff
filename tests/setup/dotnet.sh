#!/usr/bin/env bash
# conda-forge's .NET SDKs, which compile with no package source.
set -euo pipefail
source "$(dirname "$0")/common.bash"

apt_install jq
for version in 8 9 10; do
    conda_install "dotnet-$version" "dotnet-sdk=$version"
done
