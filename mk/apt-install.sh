#!/usr/bin/env bash
# Installs those of the Debian packages named that are missing, through sudo unless run as root.
set -euo pipefail

if ! command -v apt-get >/dev/null; then
    echo "This system has no apt. Install its packages of what Debian calls these, and run make: $*" >&2
    exit 1
fi

missing=()
for package; do
    dpkg-query --show --showformat='${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
        missing+=("$package")
done
((${#missing[@]})) || exit 0

apt=(env DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes -o DPkg::Lock::Timeout=600)
((EUID == 0)) || apt=(sudo "${apt[@]}")
"${apt[@]}" update
"${apt[@]}" install --no-install-recommends "${missing[@]}"
