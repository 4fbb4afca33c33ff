# Streams of the scenes in tests/programs/render, captured once for a test file.

build_scenes() {
    export SCENES=$BATS_FILE_TMPDIR/scenes
    cc -D_GNU_SOURCE -O2 -g -pthread -o "$SCENES" "$PROGRAMS/render/scenes.c"
}

# capture_scene NAME [BTSNAP_OPTION...]: writes NAME.bt, with frames and names.
capture_scene() {
    local scene=$1
    shift
    start_target "$SCENES" "$scene"
    [[ $scene == busy ]] || wait_until all_asleep "$PID"
    btsnap -p "$PID" "$@" | btunwind | btruntime | btsym >"$scene.bt"
    stop_target "$PID"
}

# capture_crash NAME OUTPUT
capture_crash() {
    btsnap -o crash.raw -- "$SCENES" "$1" 2>crash.err || true
    btunwind <crash.raw | btruntime | btsym >"$2"
}

# The total of the counts in folded text.
total_count() {
    awk '{ total += $NF } END { print total + 0 }'
}
