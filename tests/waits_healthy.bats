#!/usr/bin/env bats
# Healthy programs wait for each other all the time. None of that is a deadlock.
# shellcheck disable=SC2016 # The quoted text is for other shells, and for make.

load helpers/common
load helpers/waits

SERVERS=$BTKIT_TOOLS/servers/bin

capture_tree() {
    btsnap -p "$PID" --children | btunwind | btruntime | btrender -f json >>captures.json
}

catch_wait() {
    grep -q "\"waits_for\":{\"kind\":\"$1\"" captures.json || { capture_tree && false; }
}

# assert_healthy ROUNDS KIND: no capture of PID's tree has a deadlock, and one shows such a wait.
assert_healthy() {
    local round
    for ((round = 0; round < $1; round++)); do
        capture_tree
    done
    wait_until catch_wait "$2"
    assert_equal "$(jq -c 'select(.deadlocks)' captures.json)" ""
}

# Neither server runs as root.
as_nobody() {
    ((EUID != 0)) && exec "$@"
    exec unshare --user --map-user=65534 --map-group=65534 "$@"
}

require_servers() {
    [[ -x $SERVERS/postgres ]] || skip "the servers are not installed: run make test-deps"
    (as_nobody true) || skip "namespaces are not allowed"
}

@test "healthy: pipelines, and two processes that answer each other through pipes" {
    start_target bash -c '
        yes | cat | cat >/dev/null &
        coproc cat
        echo ready
        while echo ping >&"${COPROC[1]}"; do read -r <&"${COPROC[0]}"; x=$(echo a | cat); done'
    assert_healthy 20 pipe
}

@test "healthy: processes that take turns with two file locks" {
    start_target bash -c '
        for worker in 1 2 3; do
            while :; do flock a flock b sleep 0.05; flock b true; done &
        done
        echo ready; wait'
    assert_healthy 15 file-lock
}

@test "healthy: make -j, with its job server" {
    printf '%s\n' 'all: a b c' 'a b c: ; @$(MAKE) -s jobs' 'jobs: $(shell seq -f job%g 2000)' \
        'job%: ; @echo ready | cat; sleep 0.1' >Makefile
    start_target env -u MAKEFLAGS make -s -j4
    assert_healthy 10 child
}

@test "healthy: nginx under load" {
    require_servers
    cat >nginx.conf <<END
daemon off; worker_processes 2; pid nginx.pid; events {}
http {
    access_log off;
    $(printf '%s_temp_path .; ' client_body proxy fastcgi uwsgi scgi)
    server { listen unix:$PWD/back; return 200 ready; }
    server { listen unix:$PWD/front; location / { proxy_pass http://unix:$PWD/back; } }
}
END
    serve() {
        as_nobody "$SERVERS/nginx" -p "$PWD" -e stderr -c nginx.conf &
        while :; do curl -s --noproxy '*' --unix-socket front 'http://localhost/[1-200]' || true; done
    }
    start_target serve
    assert_healthy 15 poll
}

@test "healthy: PostgreSQL, whose clients contend for one row" {
    require_servers
    (as_nobody "$SERVERS/initdb" --no-sync -A trust -U test data >/dev/null)
    start_background as_nobody "$SERVERS/postgres" -D data -h "" -k "$PWD" -c fsync=off
    wait_until "$SERVERS/psql" -qh "$PWD" -U test postgres -c 'create table t as select 1 as n'
    server=$PID
    echo 'update t set n = n + 1' >update.sql
    start_background "$SERVERS/pgbench" -nh "$PWD" -U test -c 4 -R 200 -T 1000 -f update.sql postgres
    has_clients() { [[ $(pgrep -cfP "$server" 'postgres: test') -ge 4 ]]; }
    wait_until has_clients
    PID=$server,$PID assert_healthy 8 poll
    run -0 jq -r .command_line < <(btstack --args --children -f json "$server")
    assert_line --partial "postgres: test postgres [local]"
    # An orderly end, so that it removes its shared memory.
    kill -QUIT "$server"
    wait "$server"
}
