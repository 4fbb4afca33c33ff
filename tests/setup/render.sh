#!/usr/bin/env bash
# The readers that btrender's output is checked with: browsers, flamegraph.pl, pprof and a schema.
set -euo pipefail
source "$(dirname "$0")/common.bash"

apt_install chromium chromium-driver firefox-esr python3-selenium fonts-dejavu-core libxml2-utils jq \
    libdevel-nytprof-perl golang-go python3-jsonschema python3-msgpack bsdutils zstd time lua5.4
conda_install geckodriver geckodriver

schema=$BTKIT_TOOLS/speedscope/file-format-schema.json
if ! command -v npm >/dev/null; then
    echo "npm is not installed: the check against speedscope's schema will be skipped" >&2
elif [[ ! -e $schema ]]; then
    mkdir -p "${schema%/*}"
    cd "${schema%/*}"
    package=$(npm pack --silent speedscope@1.25.0)
    tar --extract --file "$package" --strip-components 3 package/dist/release/file-format-schema.json
    rm "$package"
fi
