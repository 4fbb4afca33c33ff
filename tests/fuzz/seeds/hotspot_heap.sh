#!/usr/bin/env bash
# hotspot_heap.sh CORPUS: heap.bt in the working folder, from a JVM with virtual threads, and one input.
set -euo pipefail

jdk=$BTKIT_TOOLS/jdk25/lib/jvm
"$jdk/bin/javac" -J-XX:TieredStopAtLevel=1 -g -d classes "$(dirname "$0")/../../programs/hotspot/VirtualParked.java"
# With no class data archive, all that the reader needs is in writable memory.
exec {output}< <(MALLOC_ARENA_MAX=1 exec "$jdk/bin/java" -cp classes -Xshare:off -Xmx8m -Xss256k -XX:+UseSerialGC \
    --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED -Dcollect=true VirtualParked 20)
pid=$!
trap 'kill -KILL "$pid"' EXIT
read -r -u "$output" _
btsnap -p "$pid" --full >heap.bt
printf '%s' 1abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ >"$1/start"
