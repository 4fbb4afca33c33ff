#!/usr/bin/env bash
# build.sh DOTNET_ROOT NAME.dll CSC_OPTION...: compiles NAME.cs of this folder to run on that .NET or a later one.
set -euo pipefail
root=$1 output=$2
shift 2
export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 DOTNET_EnableDiagnostics=0
references=("$root"/packs/Microsoft.NETCore.App.Ref/*/ref/*/*.dll)
echo '{"runtimeOptions": {"rollForward": "Major",
    "framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"}}}' >"${output%.dll}.runtimeconfig.json"
exec "$root/dotnet" "$root"/sdk/*/Roslyn/bincore/csc.dll -nologo -noconfig -unsafe -warn:0 -out:"$output" \
    "${references[@]/#/-r:}" "$@" "$(realpath "$(dirname "$0")")/$(basename "$output" .dll).cs"
