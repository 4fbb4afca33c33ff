"""Native arguments and locals, beside gdb's `thread apply all bt full`."""

from __future__ import annotations

from harness import PROGRAMS, Bench

GDB = "gdb -nx -batch -ex 'thread apply all bt full'"


def run(bench: Bench) -> None:
    bench.shell(f"g++ -O2 -g -fomit-frame-pointer -pthread -o workers {PROGRAMS}/native/workers.cc")
    bench.shell(f"gcc -O2 -g -pthread -o threads {PROGRAMS}/variables/threads.c")
    for work, command, goal in [("200 threads of C++", ["./workers", "200", "36"], 20),
                                ("200 threads of C", ["./threads", "200"], 20),
                                ("1 thread of C", ["./threads", "0"], None)]:
        with bench.target(*command) as pid:
            bench.compare(f"{work}, with variables", f"btstack --vars --all {pid}",
                          {"gdb": f"{GDB} -p {pid}"}, goal=goal)
