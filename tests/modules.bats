#!/usr/bin/env bats
# A module is recognized wherever its image lies, and however little of it a dump holds.

load helpers/common
load helpers/stacks

build() {
    gcc -O2 -g -D_GNU_SOURCE "$@" -o images "$PROGRAMS/core/images.c"
}

edit() { python3 "$PROGRAMS/core/edit.py" "$@"; }

# wait_in COMMAND...: starts it, and waits until it blocks.
wait_in() {
    allow_cores
    start_target "$@"
    wait_until all_asleep "$PID"
}

# filtered MASK COMMAND...: the same with a coredump_filter.
filtered() {
    wait_in "${@:2}"
    echo "$1" >"/proc/$PID/coredump_filter"
}

# The functions from `inner` to `main`, with their lines known, and how the stack ended.
own_frames() {
    to_json | jq -r '.threads[0] | [(.frames[] | select(.file // "" | test("(images|library)[.]c$")) |
        .function), .end] | join(" ")'
}

# everywhere EXPECTED COMMAND...: live, and in the cores of gdb and of the kernel.
everywhere() {
    require gcore
    wait_in "${@:2}"
    assert_equal "live: $(btsnap -p "$PID" | own_frames)" "live: $1"
    gcore -o gdb "$PID" &>/dev/null
    assert_equal "gcore: $(btsnap -c "gdb.$PID" | own_frames)" "gcore: $1"
    dump_kernel_core "$PID"
    assert_equal "kernel: $(btsnap -c "$CORE" | own_frames)" "kernel: $1"
    rm "$CORE"
}

# The first frame whose module has that name, as NAME+OFFSET.
place_in() {
    btunwind | btrender -f json | jq -r --arg name "/$1" \
        'first(.threads[0].frames[] | select(.module // "" | endswith($name))) | "\($name[1:])+\(.offset)"'
}

@test "program headers that BOLT has moved" {
    require llvm-bolt-16
    build -gdwarf-4 -Wl,--emit-relocs -no-pie
    "$(realpath "$(command -v llvm-bolt-16)")" images -o bolted -lite=0 --update-debug-sections &>bolt.log
    everywhere "inner outer main complete" ./bolted

    wait_in ./bolted
    dump_kernel_core "$PID"
    build -O1 -no-pie
    run -3 btsnap -c "$CORE" -e images -o stream
    assert_line --partial "it is not the file that the process loaded"
}

@test "code and headers that were moved to anonymous memory, as for huge pages" {
    build -no-pie -Wl,-z,noseparate-code
    everywhere "inner outer main complete" ./images headers
    everywhere "inner outer main complete" ./images huge-file
    build -pie -Wl,-z,separate-code
    for mode in code headers everything; do
        everywhere "inner outer main complete" "$PWD/images" "$mode"
    done
}

embed_library() {
    gcc -O2 -g -fPIC -shared -nostdlib -Wl,-Bsymbolic,-e,library_descend "$@" -o library.so \
        "$PROGRAMS/core/library.c"
    { yes | head -c $((5 * 4096)) || true; } >bundle
    cat library.so >>bundle
    rm library.so
}

@test "an image at an offset inside a larger file" {
    build
    local expected="inner library_descend library_descend outer main complete"
    for id in sha1 none; do
        embed_library -Wl,--build-id="$id"
        everywhere "$expected" ./images embedded bundle $((5 * 4096))
    done

    embed_library
    wait_in ./images embedded bundle $((5 * 4096))
    btsnap -p "$PID" | btunwind >stream
    stop_target "$PID"
    btsym --export symbols stream >/dev/null
    rm bundle
    run jq -r '.threads[0].frames[].function' <(btsym --debug-dir symbols stream | btrender -f json)
    assert_line library_descend
}

@test "a mapped file that is no image gives its name and an offset" {
    build
    printf 'int f(int depth, int (*callback)(void)) { return callback() + depth; }\n' >raw.c
    gcc -O0 -c raw.c
    objcopy -O binary -j .text raw.o code
    { head -c 8192 /dev/zero && cat code; } >blob
    local after_call
    after_call=$(objdump -d raw.o | grep -A1 call | awk -F: 'END { gsub(/ /, "", $1); print $1 }')
    wait_in ./images raw blob 8192
    assert_equal "$(btsnap -p "$PID" | place_in blob)" "$(printf 'blob+0x%x' $((8192 + 0x$after_call)))"
    assert_equal "$(btsnap -p "$PID" | own_frames)" "inner outer main complete"
}

@test "a core with no header pages gives names, or name and offset if the program is gone" {
    for kind in -pie -no-pie; do
        build "$kind"
        filtered 3 ./images
        local expected
        expected=$(btsnap -p "$PID" | place_in images)
        dump_kernel_core "$PID"
        assert_equal "$(btsnap -c "$CORE" | own_frames)" "inner outer main complete"
        rm images
        run -3 btsnap -c "$CORE" -o stream
        assert_line --regexp 'cannot find .*/images \(no build ID\)'
        assert_equal "$(place_in images <stream)" "$expected"
        # Nothing shows that a later file of that name is the same program.
        build -O1 "$kind"
        assert_equal "$(to_json <stream | grep -c images.c)" 0
    done
}

@test "a core with no segment at all for the program" {
    build -static
    wait_in ./images
    local expected
    expected=$(btsnap -p "$PID" | place_in images)
    dump_kernel_core "$PID"
    edit no-program "$CORE" >listed
    edit no-file-list listed >unlisted
    assert_equal "$(btsnap -c listed | own_frames)" "inner outer main complete"
    assert_equal "$(btsnap -c unlisted -e images | own_frames)" "inner outer main complete"
    rm images
    run -3 btsnap -c listed -o stream
    assert_equal "$(place_in images <stream)" "$expected"
}

@test "a core of another system is refused by its name" {
    build
    wait_in ./images
    dump_kernel_core "$PID"
    for system in NetBSD FreeBSD; do
        edit "$system" "$CORE" >other
        run -1 btsnap -c other -o stream
        assert_output "btsnap: cannot read other: it is from $system, not Linux or macOS"
    done
}

@test "a minidump's fault address is shown though it has no si_code, or lacks the thread" {
    require yaml2obj
    for thread in 7 8; do
        sed "s/THREAD/$thread/; s/CONTEXT/'$(printf '%02464d' 0)'/" "$PROGRAMS/core/fault.yaml" | yaml2obj -o fault.dmp
        btsnap -c fault.dmp -o stream
        assert_equal "$(to_json <stream | jq -r '"\(.signal) \(.fault_address)"')" "SIGSEGV 0x45"
        assert_regex "$(to_text <stream)" 0x45
    done
}

@test "pprof disassembles a fixed-address program, and one from lld" {
    require "$BTKIT_TOOLS/pprof/bin/pprof" ld.lld
    for flags in -no-pie '-pie -fuse-ld=lld'; do
        # shellcheck disable=SC2086 # two flags
        build $flags
        wait_in ./images
        btsnap -p "$PID" | to_text -f pprof -o profile.pb.gz
        run -0 "$BTKIT_TOOLS/pprof/bin/pprof" -symbolize=none -disasm outer images profile.pb.gz
        # The sample is counted at an instruction of the function.
        assert_line --regexp '^ +\. +1 +[0-9a-f]+: '
    done
}
