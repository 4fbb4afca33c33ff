# Builds and runs programs for each architecture, on an x86-64 host.
# shellcheck disable=SC2034 # the arrays are for the test files

TABLES=(-fasynchronous-unwind-tables -fomit-frame-pointer)
NO_TABLES=(-fno-asynchronous-unwind-tables -fno-unwind-tables)
FRAME_POINTERS=("${NO_TABLES[@]}" -fno-omit-frame-pointer)
NEITHER=("${NO_TABLES[@]}" -fomit-frame-pointer)

# use_architecture NAME: sets ARCH, CC, SYSROOT, and EMULATOR, which is empty for a native one.
use_architecture() {
    [[ $(uname -m) == x86_64 ]] || skip "needs an x86-64 host"
    local triple
    ARCH=$1
    case $ARCH in
    x86_64) triple=x86_64-linux-gnu EMULATOR=() ;;
    i386) triple=i686-linux-gnu EMULATOR=() ;;
    aarch64) triple=aarch64-linux-gnu EMULATOR=(qemu-aarch64 -cpu "${CPU:-cortex-a72}") ;;
    powerpc) triple=powerpc-linux-gnu EMULATOR=(qemu-ppc) ;;
    ppc64le) triple=powerpc64le-linux-gnu EMULATOR=(qemu-ppc64le) ;;
    esac
    CC=$triple-gcc
    SYSROOT=/usr/$triple
    export QEMU_LD_PREFIX=$SYSROOT
    require "$CC" "${EMULATOR[@]:0:1}"
}

# allow_guest_cores: qemu writes its guest's core itself; the filter keeps qemu's own one small.
allow_guest_cores() {
    ulimit -c unlimited || skip "the hard limit forbids cores"
    echo 0 >/proc/self/coredump_filter
}

# collect_guest_core PID: waits for a crashing guest, and sets CORE.
collect_guest_core() {
    wait "$1" || true
    stop_target "$1"
    CORE=$(find . -maxdepth 1 -name 'qemu_*.core' -print -quit)
    [[ -n $CORE ]] || fail "qemu wrote no core"
}

# functions THREAD: the names in stacks.json, with "signal" for a trampoline, and how the stack ended.
functions() {
    jq -r --argjson index "$1" '.threads[$index] | [(.frames[] |
        if any(.flags[]?; . == "signal") then "signal" else .function // "?" end), .end] | join(" ")' \
        stacks.json
}

EMULATED_JAVA_FLAGS=(-Xmx32m -XX:+UseSerialGC -XX:-UsePerfData -XX:ReservedCodeCacheSize=16m
    -XX:CompressedClassSpaceSize=16m -Xss512k -Xbatch -Dfile.encoding=UTF-8 -XX:CompileCommand=quiet
    '-XX:CompileCommand=exclude,Blocked::'{gate,rest,main})

# assert_python_frames OUTPUT JSON: the two threads that parked.py parks are as it printed them.
assert_python_frames() {
    local theirs ours
    theirs=$(awk '/^(Current t|T)hread/ { print "" } /^  File/ { printf "%s:%s ", $NF, $(NF - 2) }' "$1" |
        grep '^park' | sort)
    ours=$(jq -r '.threads[] | select(.end == "complete") |
        [.frames[] | select(.kind == "python") | "\(.function | sub(".*[.]"; "")):\(.line) "] | join("")' "$2" |
        grep '^park' | sort)
    assert_equal "$(wc -l <<<"$theirs")" 2
    assert_equal "$ours" "$theirs"
}
