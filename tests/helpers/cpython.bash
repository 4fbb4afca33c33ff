# Running each CPython, and reading its frames.

export PYTHONDONTWRITEBYTECODE=1

# Python frames need no native symbols.
describe() { btunwind | btruntime "$@" | btrender -f json; }

# use_python VERSION: sets PYTHON and PREFIX. "debian" is the system's 3.11, and "loops" is a 3.14
# that has gevent and uvloop, as the system's does.
use_python() {
    PREFIX=$BTKIT_TOOLS/python-$1
    [[ $1 != debian ]] || PREFIX=/usr
    PYTHON=$PREFIX/bin/python3
    require "$PYTHON"
}

# start_python PROGRAM ARGUMENT...
start_python() {
    start_target "$PYTHON" "$PROGRAMS/cpython/$1.py" "${@:2}"
    wait_until all_asleep "$PID"
}

# outline PREFIX: the stack of the thread so named in actual.json, with "C" for each run of native frames.
outline() {
    jq -r --arg name "$1" 'first(.threads[] | select(.name | startswith($name))) | .frames[]
        | if .kind == "python" then .function else "C" end' actual.json | uniq | paste -sd ' '
}
