#!/usr/bin/env bash
# Assemblies and both kinds of symbol file, from the test programs.
set -euo pipefail
programs=$(cd "$(dirname "$0")/../../programs/mono" && pwd)
csc=$BTKIT_TOOLS/mono-6.12/bin/csc
cd "$1"

for name in Scenes Variables; do
    mcs -debug -unsafe "-out:$name.exe" "$programs/$name.cs"
    if [[ -x $csc ]]; then
        "$csc" -nologo -debug:portable -unsafe "-out:$name-roslyn.exe" "$programs/$name.cs"
    fi
done
if [[ -x $csc ]]; then
    "$csc" -nologo -debug:embedded -out:embedded.exe "$programs/Variables.cs"
fi
