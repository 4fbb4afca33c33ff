"""From a core to the reason for the crash, beside gdb, which must be told where to look."""

from __future__ import annotations

from pathlib import Path

from harness import PROGRAMS, Bench


def run(bench: Bench) -> None:
    if Path("/proc/sys/kernel/core_pattern").read_text().strip() != "core":
        bench.skipped.append("causes: core_pattern does not write ./core")
        return
    bench.shell(f"cc -O2 -g -w -pthread -o faults {PROGRAMS}/cause/faults.c")
    bench.shell(f"g++ -O2 -g -w -pthread -o throws {PROGRAMS}/cause/throws.cc")
    for title, program, how, question in [
        ("a failed assert", "faults", "assert", "x/s __abort_msg->msg"),
        ("a null pointer", "faults", "null", "x/i $pc"),
        ("an uncaught exception (gdb: the stack alone)", "throws", "thread", "echo"),
    ]:
        bench.shell(f"rm -f core*; (ulimit -c unlimited; ./{program} {how}) >/dev/null 2>&1; mv core* dump")
        bench.compare(f"the cause and stack of {title}", "btstack dump",
                      {"gdb": f"gdb -nx -batch -ex '{question}' -ex bt {program} dump"})
