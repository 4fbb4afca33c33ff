"""Stacks that only the instructions describe, beside peers that stop after a frame or two."""

from __future__ import annotations

from harness import PROGRAMS, Bench

THREADS, DEPTH = 200, 30


def run(bench: Bench) -> None:
    bench.shell("musl-gcc -O2 -static -fno-asynchronous-unwind-tables -fomit-frame-pointer "
                f"-o crowd {PROGRAMS}/arch/crowd.c && strip -o stripped crowd")
    for program, kind in (("crowd", "musl with no tables"), ("stripped", "the same, stripped")):
        with bench.target(f"./{program}", str(THREADS), str(DEPTH)) as pid:
            bench.compare(f"{THREADS} threads, {kind}", f"btstack {pid}", {
                "eu-stack (stops early)": f"eu-stack -p {pid} || true",
                "gdb": f"gdb -nx -batch -ex 'thread apply all bt' -p {pid}",
            })
