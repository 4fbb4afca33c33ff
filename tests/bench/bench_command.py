"""What watching a command costs it, for a suite that does little but start processes."""

from __future__ import annotations

import shutil

from harness import Bench

SUITE = "sh -c 'for i in $(seq 300); do /bin/true; done'"


def run(bench: Bench) -> None:
    work = "300 short processes"
    bench.compare(f"{work}, --timeout", f"btsnap -o fail.bt --timeout 600 -- {SUITE}",
                  {"timeout": f"timeout 600 {SUITE}"})
    watched = f"btsnap -o fail.bt --on-crash -- {SUITE}"
    bench.compare(f"{work}, --on-crash", watched, {"unwatched": SUITE})
    if shutil.which("strace"):
        bench.compare(f"{work}, --on-crash", watched,
                      {"strace -f -e trace=none": f"strace -f -e trace=none -o /dev/null {SUITE}"})
    else:
        bench.skipped.append("strace is not installed")
