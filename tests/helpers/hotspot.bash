# Finds the JDKs, and starts the programs of tests/programs/hotspot on them.

JAVA_PROGRAMS=$PROGRAMS/hotspot
CLASSES=$BATS_SUITE_TMPDIR/java-classes

# jdk_home RELEASE: prints the folder of that JDK, if it is installed.
jdk_home() {
    local home
    for home in "$BTKIT_TOOLS/jdk$1"{/lib/jvm,} /usr/lib/jvm/java-"$1"-openjdk-*; do
        if [[ -x $home/bin/jstack ]]; then
            echo "$home"
            return
        fi
    done
}

# use_jdk RELEASE: sets JDK, or skips the test.
use_jdk() {
    JDK=$(jdk_home "$1")
    # Indexing libjvm's debug information once is enough.
    export XDG_CACHE_HOME=$BATS_SUITE_TMPDIR/hotspot-cache
    [[ -n $JDK ]] || skip "JDK $1 is not installed: run make test-deps"
    [[ -d $CLASSES ]] || skip "JDK 17, which compiles the programs, is not installed"
}

# Once for all the files, which may run side by side.
compile_java_programs() {
    (flock 9 && { [[ -d $CLASSES ]] || compile_java_once; }) 9>"$CLASSES.lock"
}

compile_java_once() {
    local home
    home=$(jdk_home 17)
    [[ -n $home ]] || return 0
    local javac=(-J-XX:TieredStopAtLevel=1 -g -nowarn -d "$CLASSES")
    "$home/bin/javac" "${javac[@]}" --release 8 "$JAVA_PROGRAMS"/{Blocked,Spin,Jni,Busy,Churn,Convoy,Frames,Moving,Reading}.java
    cc -O2 -g -shared -fPIC -I"$home/include" -I"$home/include/linux" -o "$CLASSES/libjni.so" \
        "$JAVA_PROGRAMS/jni.c"
    home=$(jdk_home 21)
    [[ -z $home ]] || "$home/bin/javac" "${javac[@]}" "$JAVA_PROGRAMS"/Virtual*.java
}

# start_java FLAG... CLASS ARGUMENT...: compiles in the foreground, so that each frame's tier is known.
start_java() {
    start_target "$JDK/bin/java" -cp "$CLASSES" -Xmx64m -Xbatch -XX:CompileCommand=quiet \
        -XX:CompileCommand=exclude,Blocked::{gate,rest,main} \
        -XX:CompileCommand=exclude,Frames::{gate,call} -XX:CompileCommand=exclude,Virtual::{bottom,interpreted} "$@"
}

# snapshot_java: snapshots and ends the target, and only then replays into out.json.
snapshot_java() {
    btsnap -p "$PID" -o java.bt
    stop_target "$PID"
    to_json <java.bt >out.json
}

# agrees_with_jstack FLAG...: runs Blocked, and compares every thread.
agrees_with_jstack() {
    start_java "$@" Blocked
    btsnap -p "$PID" -o untouched.bt
    "$JDK/bin/jstack" -J-Xshare:auto -J-XX:TieredStopAtLevel=1 "$PID" >jstack.txt
    snapshot_java
    run python3 "$JAVA_PROGRAMS/compare_jstack.py" jstack.txt out.json
    assert_success
}

# of_thread NAME FILTER: applies a jq filter to that thread of out.json.
of_thread() {
    jq -r --arg name "$1" ".threads[] | select(.name == \$name) | $2" out.json
}

# functions_of NAME PATTERN: that thread's functions which match, innermost first, on one line.
functions_of() {
    of_thread "$1" "[.frames[].function // empty | select(test(\"$2\"))] | join(\" \")"
}

# line_of FILE TEXT: the number of the one line of a test program that holds the text.
line_of() {
    grep -nF -- "$2" "$JAVA_PROGRAMS/$1" | cut -d: -f1
}
