"""Core files, beside eu-stack and gdb on the same core and at the same output."""

from __future__ import annotations

import subprocess
from pathlib import Path

from harness import PROGRAMS, Bench

OURS = "btstack core"
PEERS = {
    "eu-stack -i -s": "eu-stack -i -s -n 0 --core core -e crash",
    "gdb": "gdb -nx -batch -ex 'thread apply all bt' crash core",
}


def dump(bench: Bench, arguments: str) -> None:
    subprocess.run(["bash", "-c", f"rm -f core*; ulimit -c unlimited; ./crash segv {arguments}; mv core.* core"],
                   cwd=bench.directory, check=False, capture_output=True)


def run(bench: Bench) -> None:
    if Path("/proc/sys/kernel/core_pattern").read_text().strip() != "core":
        bench.skipped.append("cores: core_pattern does not write ./core")
        return
    bench.shell(f"gcc -O2 -g -pthread -o crash {PROGRAMS}/core/crash.c {PROGRAMS}/core/library.c")

    dump(bench, "200")
    bench.compare("a core of 200 threads", OURS, PEERS, goal=50)
    bench.compare("a core of 200 threads, empty cache", OURS, PEERS, before='rm -rf "$XDG_CACHE_HOME"')
    dump(bench, "8 10")
    bench.compare("a sparse core of 10 GB, with 8 threads", OURS, PEERS, goal=10)
    dump(bench, "2000")
    # eu-stack takes most of a minute here, so this row only shows how btkit grows.
    bench.compare("a core of 2,000 threads", OURS, {})
    bench.shell("rm core")
