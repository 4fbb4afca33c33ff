#!/usr/bin/env bats
# asyncio's tasks, against what the interpreter itself reports.

load helpers/common
load helpers/cpython

VERSIONS=(debian 3.12 3.13 3.13t 3.14 3.14t 3.15)

# The tasks of a stream are those in expected.json, and "main" runs on the thread "loop".
assert_tasks() {
    describe <"$1" >actual.json
    diff <(jq -S . expected.json) <(jq -S '.tasks | map(select(.name != "main") | {key: .name, value: {
        id, awaits: (.awaits // .awaits_any // [.waits_for.owner_task // empty] | sort),
        frames: [.frames[] | if .bytecode_offset then [.function, .file, .line, .bytecode_offset]
                             else [.function] end]}}) | from_entries' actual.json)
    assert_equal "$(jq -c '[.tasks[].end] | unique' actual.json)" '["complete"]'
    assert_equal "$(jq -c '(.threads[] | select(.name == "loop").tid) as $tid | .tasks[] | select(.name == "main")
        | [.state, .thread == $tid, .frames[].function]' actual.json)" '["running",true,"report","main"]'
}

# check_tasks SCENARIO [LOOP [COUNT]]
check_tasks() {
    start_python tasks "$@"
    btsnap -p "$PID" -o tasks.bt 2>errors
    stop_target "$PID"
    assert_equal "$(<errors)" ""
    assert_tasks tasks.bt
}

@test "asyncio: every task has its name, its coroutines and what it awaits" {
    for version in "${VERSIONS[@]}"; do
        use_python "$version"
        check_tasks many_ways asyncio 300
        assert_equal "$(jq -c '[.tasks[] | select(.name | test("^(lock|queue|future|unstarted|first|gather)$"))
            | [.name, .state, .wait_reason, .waits_for.kind]] | sort' actual.json)" \
            '[["first","waiting","wait","task"],["future","waiting","future",null],["gather","waiting","gather","task"],["lock","waiting","lock","lock"],["queue","waiting","queue get","queue"],["unstarted","ready",null,null]]'
        run -0 to_text --fail-on deadlock <tasks.bt
    done
}

@test "asyncio: the same under uvloop, whose own coroutines are named" {
    for version in debian loops; do
        use_python "$version"
        check_tasks many_ways uvloop
        assert_equal "$(jq -r '.tasks[] | select(.name == "socket").frames[0].function' actual.json)" Loop.sock_recv
    done
}

@test "asyncio: the same for tasks that are written in Python" {
    for version in debian 3.14; do
        use_python "$version"
        check_tasks many_ways python
    done
}

@test "asyncio: a core has the same tasks" {
    allow_cores
    ulimit -s 512
    for version in debian 3.14; do
        use_python "$version"
        MALLOC_ARENA_MAX=1 start_python tasks many_ways
        dump_kernel_core "$PID"
        btsnap -c "$CORE" -o core.bt
        rm "$CORE"
        assert_tasks core.bt
    done
}

@test "asyncio: each cycle of awaits is a deadlock" {
    for version in debian 3.13 3.15; do
        use_python "$version"
        check_tasks deadlocks
        run -3 to_text --all --fail-on deadlock <tasks.bt
        assert_equal "$(grep -c '^Deadlock' <<<"$output")" 5
    done
}

@test "asyncio: a cycle that a timeout or another future can end is none" {
    for version in "${VERSIONS[@]}"; do
        use_python "$version"
        check_tasks false_alarms
        run -0 to_text --fail-on deadlock <tasks.bt
    done
}

@test "asyncio: a task that computes is shown with its thread" {
    use_python 3.13
    start_target "$PYTHON" "$PROGRAMS/cpython/tasks.py" computes
    assert_equal "$(btsnap -p "$PID" | describe | jq -c '(.threads[] | select(.name == "loop").tid) as $tid
        | .tasks[] | [.name, .state, .thread == $tid]')" '["main","running",true]'
}

@test "asyncio: no task is lost or mixed up while others come and go" {
    for version in debian 3.14; do
        use_python "$version"
        start_target "$PYTHON" "$PROGRAMS/cpython/tasks.py" churn asyncio 1000
        for _ in 1 2 3; do
            btsnap -p "$PID" | describe >actual.json
            jq -r '.tasks[] | select(.state != "running" and .end == "complete")
                | "\(.name | sub("-[0-9]+"; "")) \([.frames[].function | sub(".*[.]"; "")] | join(" "))"' actual.json >stacks
            assert_equal "$(grep -c '^stays sleep nested nested$' stacks)" 1000
            run ! grep -vE '^(stays sleep nested nested|Task (__sleep0 sleep )?brief|spawner spawn|main sleep churn main)$' stacks
        done
        stop_target "$PID"
    done
}

@test "asyncio: variables are kept only with --vars" {
    use_python 3.14
    start_python tasks many_ways
    btsnap -p "$PID" -o plain.bt
    run ! grep -q hunter1048576 plain.bt
    assert_equal "$(btsnap -p "$PID" --vars | describe --vars | jq -c '.tasks[] | select(.name == "Task-3")
        | [.frames[] | select(.function == "nested").variables[].value]')" "[\"0\",\"'hunter1048576'\",\"1\",\"'hunter1048576'\"]"
}
