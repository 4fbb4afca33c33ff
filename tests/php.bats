#!/usr/bin/env bats
# PHP frames, against what the interpreter itself reports.

load helpers/common
load helpers/interpreters

# use_php VERSION [JIT]: sets the array PHP.
use_php() {
    use_interpreter php "$1"
    PHP=("$INTERPRETER" -n)
    if [[ -n ${2-} ]]; then
        [[ $1 == 8.5 ]] || PHP+=(-d zend_extension=opcache)
        PHP+=(-d opcache.enable_cli=1 -d "opcache.jit=$2" -d opcache.jit_buffer_size=4M
            -d opcache.memory_consumption=16 -d opcache.file_update_protection=0)
    fi
}

# check_stacks SCENARIO...
check_stacks() {
    for scenario; do
        snapshot_asleep "${PHP[@]}" "$PROGRAMS/php/stacks.php" "$scenario"
        assert_frames php
    done
}

check_version() {
    use_php "$1"
    check_stacks methods generators fiber eval deep through_c
    assert_regex "$(outline php 'execute_ex|zend_sort')" \
        '^sleep, Shop.park, [^,]*closure[^,]*, execute_ex, array_map, [^,]*closure[^,]*, execute_ex, (zend_sort, )?usort, Shop.through_c, .main., execute_ex$'
    for mode in tracing function; do
        use_php "$1" "$mode"
        check_stacks generators hot
    done
    assert_regex "$(outline stub none)" 'opcache JIT code'
}

@test "php: frames match debug_backtrace in Debian's 8.2, with and without the JIT" {
    check_version debian
}

@test "php: frames match in 8.1" {
    check_version 8.1
}

@test "php: frames match in 8.5" {
    check_version 8.5
}

@test "php: a stack is whole while the JIT compiles, and its code is not executable" {
    use_php debian function
    cc -shared -fPIC -o writable_code.so "$PROGRAMS/php/writable_code.c"
    snapshot_asleep env LD_PRELOAD="$PWD/writable_code.so" "${PHP[@]}" "$PROGRAMS/php/stacks.php" hot
    assert_frames php
    assert_regex "$(outline stub none)" 'opcache JIT code'
}

@test "php: a pool of FPM is found by name, and shows its busy worker, and no frames in the others" {
    use_php debian
    require /usr/sbin/php-fpm8.2 cgi-fcgi
    printf '%s\n' '[global]' 'error_log = /dev/stderr' '[pool]' "listen = $PWD/socket" 'pm = static' \
        'pm.max_children = 2' 'chdir = /' >fpm.conf
    local name=php-fpm$BASHPID # so that no other pool is read
    ln -s /usr/sbin/php-fpm8.2 "$name"
    start_background "./$name" -n -F -R -y fpm.conf
    local master=$PID
    wait_until grep -q 'ready to handle' target.out
    mapfile -t workers < <(pgrep -P "$master")
    STARTED+=("${workers[@]}")
    cp "$PROGRAMS/php/stacks.php" .
    start_background env SCENARIO=methods SCRIPT_FILENAME="$PWD/stacks.php" REQUEST_METHOD=GET \
        cgi-fcgi -bind -connect "$PWD/socket"
    wait_until pool_sleeps "$name"
    assert_frames php
    jq -se 'map([.threads[].frames[] | select(.kind == "php")] | length > 0) | sort == [false, false, true]' pool.json
}

pool_sleeps() {
    btstack -f json "$@" >pool.json
    jq 'select(any(.threads[].frames[]; .kind == "php" and .function == "sleep"))' pool.json >actual.json
    [[ -s actual.json ]]
}

@test "php: a core gives the same frames" {
    use_php debian function
    core_asleep "${PHP[@]}" "$PROGRAMS/php/stacks.php" hot
    assert_frames php
    assert_equal "$(jq -r '.threads[0].end' actual.json)" complete
}

@test "php: samples of a busy program are whole and possible" {
    [[ -n ${BTKIT_SLOW_TESTS-} ]] || skip "samples for seconds: set BTKIT_SLOW_TESTS=1"
    use_php debian
    check_samples php "${PHP[@]}"
    for version in debian 8.5; do
        use_php "$version" tracing
        check_samples php "${PHP[@]}"
        jq -e '.compiled > 0' counts.json
    done
}

@test "php: the layouts match each version's headers" {
    for version in debian 8.1 8.5; do
        use_php "$version"
        require "$PREFIX/bin/php-config"
        read -ra includes < <("$PREFIX/bin/php-config" --includes)
        compile_headers 'php.h zend_generators.h' "${includes[@]}"
        check_layout php "$(awk '$2 == "ZEND_MODULE_API_NO" { print $3 }' \
            "$("$PREFIX/bin/php-config" --include-dir)/Zend/zend_modules.h")" headers.o
    done
}

@test "php: an unknown version gives native frames and one message" {
    use_php debian
    # The API number of each module in the executable: 20220829 becomes 20220830.
    perl -0777 -pe 's/\xa8\0\0\0\x9d\x8b\x34\x01/\xa8\0\0\0\x9e\x8b\x34\x01/g' "$INTERPRETER" >php
    chmod +x php
    assert_refused php 'only PHP [0-9., and]+ are supported' ./php -n -r 'echo "ready\n"; sleep(1000);'
}
