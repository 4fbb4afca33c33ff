"""Native arguments and locals, beside gdb's `thread apply all bt full`."""

from __future__ import annotations

from harness import PROGRAMS, Bench

GDB = "gdb -nx -batch -ex 'thread apply all bt full'"


def run(bench: Bench) -> None:
    bench.shell(f"gcc -O2 -g -pthread -o threads {PROGRAMS}/variables/threads.c")
    for count, goal in [(200, 20), (1, None)]:
        with bench.target(bench.directory / "threads", str(count)) as pid:
            work = "200 threads" if goal else "2 threads"
            bench.compare(f"{work}, with variables", f"btstack --vars --all {pid}",
                          {"gdb bt full": f"{GDB} -p {pid}"}, goal=goal)
