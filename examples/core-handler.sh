#!/usr/bin/env bash
# core-handler.sh FOLDER PID TIME: stores the core on standard input as a small snapshot. For
#   kernel.core_pattern = |/usr/local/sbin/core-handler.sh /var/crash/btkit %P %t
set -euo pipefail
umask 077
export PATH=$PATH:/usr/local/bin

time=${3:?usage: core-handler.sh FOLDER PID TIME}
name=$1/$time-$2
mkdir -p "$1"

# A pipe can be read once, and only btsnap's status tells whether the core is still needed.
zstd -q -1 -o "$name.core.zst"

# A container's files are under its own root, which is there if kernel.core_pipe_limit is set.
root=()
[[ ! -d /proc/$2/root/ ]] || root=(--sysroot "/proc/$2/root")

status=0
btsnap -c "$name.core.zst" "${root[@]}" -o "$name.bt" 2>"$name.log" || status=$?
[[ ! -e $name.bt ]] || zstd -q --rm "$name.bt"
# Status 3 means that a file was missing, and the log names it.
((status != 0)) || rm "$name.core.zst"
[[ -s $name.log ]] || rm "$name.log"
exit "$status"
