#!/usr/bin/env bats
# Repeated snapshots.

load helpers/common
load helpers/live

setup_file() {
    build_live load shapes
}

# sample_in_background OPTION...: writes samples.bt, and sets SAMPLER once it has begun.
sample_in_background() {
    btsnap -p "$PID" -o samples.bt "$@" 2>sampler.err 3>&- &
    SAMPLER=$!
    STARTED+=("$SAMPLER")
    wait_until test -s samples.bt
}

# sampled FUNCTION: it is in what has been written so far.
sampled() {
    { to_text -f folded <samples.bt 2>/dev/null || true; } | grep "$1" >/dev/null
}

@test "a known 70/20/10 split shows within 3 points" {
    start_live load split 0
    btsnap -p "$PID" -n 4000 -r 1999 2>/dev/null | to_text -f folded >profile.folded
    run awk '{ total += $NF } /;seventy/ { a += $NF } /;twenty/ { b += $NF } /;ten[; ]/ { c += $NF }
        function near(count, share) { return (100 * count / total - share) ^ 2 <= 9 }
        END { print total, a, b, c; exit !(near(a, 70) && near(b, 20) && near(c, 10)) }' profile.folded
    assert_success
    assert_output --regexp '^4000 '
}

@test "wall-clock samples hold every thread, and --running only the busy one" {
    start_live load split 5
    snap -n 20 -r 200
    assert_equal "$(wc -l <snap.json)" 20
    holds '.period_ns == 5000000 and .simultaneous == false'
    holds '(.threads | length) == 6 and all(.threads[]; .end == "complete")'
    holds 'named("idle") | calls("wait_deep")'
    snap -n 100 -r 200 --running
    assert_equal "$(jq -sc '[.[].threads[].name] | unique' snap.json)" '["load"]'
}

@test "a thread that has not run is neither stopped nor written again" {
    start_asleep load idle 50
    sample_in_background -r 200
    wait_until all_asleep "$PID"
    local before size
    grown() { (($(stat -c %s samples.bt) >= size + 5000)); }
    size=$(stat -c %s samples.bt)
    wait_until grown
    before=$(switch_counts)
    size=$(stat -c %s samples.bt)
    wait_until grown
    assert_equal "$(switch_counts)" "$before"
    kill -TERM "$SAMPLER"
    wait "$SAMPLER"

    btsnap -p "$PID" -n 200 -r 1000 -o many.bt 2>/dev/null
    btsnap -p "$PID" -n 1 -o one.bt
    (($(stat -c %s many.bt) < 2 * $(stat -c %s one.bt)))
}

@test "several processes are sampled in deltas too, and one that exits loses no sample" {
    start_asleep load idle 50
    local other=$PID
    start_asleep shapes threads 1
    btsnap -p "$other,$PID" -n 100 -r 1000 -o many.bt 2>/dev/null
    btsnap -p "$other,$PID" -n 1 -o one.bt
    (($(stat -c %s many.bt) < 20 * $(stat -c %s one.bt)))
    to_json <many.bt >snap.json
    assert_equal "$(jq -sc 'group_by(.pid) | map(length)' snap.json)" '[100,100]'
    holds '.threads[] | .end == "complete"'

    run -0 btsnap -o brief.bt -r 200 -- sh -c 'sleep 0.8; :'
    to_json <brief.bt | jq -es 'any(.command == "sh") and any(.command == "sleep")'
}

@test "sampling follows dlopen and new threads" {
    build_plugin plugin.so
    start_asleep shapes late-plugin ./plugin.so
    sample_in_background -r 100
    kill -USR1 "$PID"
    wait_until sampled 'plugin_wait.*;plugin_original'
}

@test "sampling follows exec, and threads that come and go" {
    start_live shapes exec
    snap_some() { snap -n 100 -r 500 && has_parked_thread; }
    wait_until snap_some
    assert_equal "$(wc -l <snap.json)" 100
    assert_parked_or_starting
    stop_target "$PID"
    start_live shapes churn
    snap -n 300 -r 1000
    holds '[named("spawner") | select(calls("spawn_for_ever") or .note)] | length == 2'
    jq -es 'any(.[].threads[].frames[]?; .function == "spawn_for_ever")' snap.json
}

@test "--children follows a process that is born during the run" {
    mkfifo cue
    start_target sh -c "echo ready; read line <cue; setpriv --pdeathsig KILL $BATS_FILE_TMPDIR/shapes threads 1; :"
    sample_in_background -r 50 --children
    echo >cue
    wait_until sampled ';park'
}

@test "sampling ends well when the process exits, or when the time is up" {
    start_asleep shapes threads 1
    timeout 60 btsnap -p "$PID" -d 0.2 -r 50 2>/dev/null | to_json >snap.json
    (($(wc -l <snap.json) <= 10))
    holds 'named("parked") | calls("park")'
    sample_in_background -r 100
    finish_target
    wait "$SAMPLER"
    btunwind samples.bt >/dev/null
}

@test "Ctrl-C ends the sampling, and the picture still comes out" {
    start_live load split 0
    run python3 - "$PID" <<'PYTHON'
import os, signal, subprocess, sys, time

def as_in_a_terminal():
    os.setpgid(0, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)

command = f"trap : INT; btsnap -p {sys.argv[1]} -r 200 | btunwind | btruntime | btsym | btrender -f flame >app.svg"
shell = subprocess.Popen(["bash", "-o", "pipefail", "-c", command], preexec_fn=as_in_a_terminal)

def bytes_read_by_renderer():
    found = subprocess.run(["pgrep", "-P", str(shell.pid), "btrender"], capture_output=True, text=True)
    return int(open(f"/proc/{int(found.stdout)}/io").read().split()[1]) if found.stdout else 0

while bytes_read_by_renderer() < 150_000 and shell.poll() is None:
    time.sleep(0.05)
os.killpg(shell.pid, signal.SIGINT)
sys.exit(shell.wait())
PYTHON
    assert_success
    grep -q seventy app.svg
    grep -q '</svg>' app.svg
}

@test "missed ticks are reported, and a terminal shows progress" {
    start_asleep load idle 50
    run -0 btsnap -p "$PID" -r 1000000 -d 0.1 -o samples.bt
    assert_output --regexp '^btsnap: missed [0-9]+ of 100000 ticks'
    run -0 script -qec "btsnap -p $PID -n 3 -o samples.bt" /dev/null
    assert_output --partial '1 samples, 0 missed'
}

@test "memory stays flat over a long run" {
    [[ -z ${BTKIT_SANITIZED-} ]] || skip "the sanitizer holds on to freed memory"
    start_live load split 5
    local count peaks=()
    for count in 1200 5200; do
        command time -f %M -o peak btsnap -p "$PID" -n "$count" -r 100000 >/dev/null 2>&1
        peaks+=("$(<peak)")
    done
    ((peaks[1] < peaks[0] + 512))
}
