"""Goroutines, beside the runtime's own dump and Delve."""

from __future__ import annotations

import json
import statistics
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from harness import PROGRAMS, TOOLS, Bench, Measure, Row

GO = TOOLS / "go-1.26" / "bin" / "go"
DELVE = TOOLS / "go-programs" / "bin" / "dlv"


@contextmanager
def parked(bench: Bench, count: int) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(["./parked", str(count)], cwd=bench.directory, text=True, bufsize=1,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
        try:
            assert target.stdout
            if not any(line.startswith("ready") for line in target.stdout):
                raise RuntimeError("parked ended before it was ready")
            yield target
        finally:
            target.kill()


def own_dump(target: subprocess.Popen[str]) -> float:
    """Milliseconds for runtime.Stack, as the target times it."""
    assert target.stdin and target.stdout
    target.stdin.write("\n")
    return float(target.stdout.readline())


def pause(bench: Bench, pid: int, option: str) -> Measure:
    command = f"btstack {pid} {option} -f json --thread '^$'"
    return Measure(statistics.median(json.loads(bench.shell(command))["pause_ns"] / 1e6 for _ in range(7)))


def run(bench: Bench) -> None:
    if not GO.exists():
        bench.skipped.append("Go 1.26 is not installed")
        return
    bench.shell(f"GOCACHE={TOOLS}/go-cache CC=gcc CGO_ENABLED=1 {GO} build -o parked {PROGRAMS}/go/parked.go")
    with parked(bench, 100_000) as target:
        work = "100,000 goroutines"
        ours, = bench.measure([f"btstack {target.pid}"])
        theirs = Measure(statistics.median(own_dump(target) for _ in range(5)))
        bench.rows.append(Row(work, ours, "runtime.Stack", theirs, goal=1))
        bench.rows.append(Row(f"{work}: pause", pause(bench, target.pid, "--tasks"),
                              "--no-tasks", pause(bench, target.pid, "--no-tasks")))
        size = int(bench.shell(f"btsnap -p {target.pid} | wc -c"))
        bench.rows.append(Row(f"{work}: stream, for each", Measure(size / 100_000, "bytes")))
        if DELVE.exists():
            # About a minute, so it runs once.
            delve = bench.time_once(f"printf 'goroutines -t\\nquit\\nn\\n' | {DELVE} attach {target.pid} "
                                    "--allow-non-terminal-interactive")
            bench.rows.append(Row(work, ours, "Delve, goroutines -t", Measure(delve), goal=100))
    with parked(bench, 1_000_000) as target:
        ours, = bench.measure([f"btstack {target.pid}"])
        bench.rows.append(Row("1,000,000 goroutines", ours, "runtime.Stack", Measure(own_dump(target)), goal=1))
