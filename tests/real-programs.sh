#!/usr/bin/env bash
# real-programs.sh SAMPLES: samples a real program in each interpreter, and checks every stack
# against the interpreter's own trace of the same work. 99.5% must be complete, and none impossible.
set -euo pipefail
source "$(dirname "$0")/setup/common.bash"
samples=$1
export PATH=${BTKIT_BUILD:-$ROOT/build}/bin:$PATH PYTHONHASHSEED=0 PERL_HASH_SEED=0

apt_install php-parser
work=$(mktemp -d)
pid=
trap '[[ -z $pid ]] || kill -KILL "$pid"; rm -rf "$work"' EXIT
cd "$work"
export TMPDIR=$work
status=0

# check KIND INTERPRETER...
check() {
    local program=("$ROOT/tests/programs/${1/python/cpython}"/real.*)
    "${@:2}" "${program[0]}" trace
    : >out
    "${@:2}" "${program[0]}" >>out &
    pid=$!
    disown
    until grep -q '^ready' out; do
        kill -0 "$pid"
        sleep 0.02
    done
    btsnap -p "$pid" -n "$samples" -r 1000 -o samples.bt
    kill -KILL "$pid"
    pid=
    btunwind <samples.bt | btruntime | btrender -f json |
        python3 "$ROOT/tests/helpers/check_traced_samples.py" "$1" trace >counts.json
    echo "${*:2}: $(<counts.json)"
    jq -e --argjson count "$samples" \
        '.samples == $count and .impossible == 0 and .incomplete <= $count / 200' counts.json >/dev/null || status=1
}

php=(/usr/bin/php -n -d extension=tokenizer -d extension=ctype)
jit=(-d opcache.enable_cli=1 -d opcache.jit=tracing -d opcache.jit_buffer_size=32M)
check ruby /usr/bin/ruby
check ruby /usr/bin/ruby --yjit
check ruby "$BTKIT_TOOLS/ruby-4.0/bin/ruby" --yjit
check php "${php[@]}"
check php "${php[@]}" -d zend_extension=opcache "${jit[@]}"
check php "$BTKIT_TOOLS/php-8.5/bin/php" -n -d 'error_reporting=E_ALL&~E_DEPRECATED' "${jit[@]}"
check perl /usr/bin/perl
check perl "$BTKIT_TOOLS/perl-5.20/bin/perl"
check perl "$BTKIT_TOOLS/perl-5.44/bin/perl"
check python "$BTKIT_TOOLS/python-3.8/bin/python"
check python /usr/bin/python3
check python "$BTKIT_TOOLS/python-3.15/bin/python"
exit "$status"
