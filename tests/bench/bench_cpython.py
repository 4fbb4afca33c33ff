"""Mixed Python and native stacks of 200 threads, beside py-spy."""

from __future__ import annotations

import statistics
import subprocess
from collections.abc import Sequence
from pathlib import Path

from harness import FILTERS, PROGRAMS, TOOLS, Bench, Measure, Row

PY_SPY = TOOLS / "py-spy" / "bin" / "py-spy"
PEER = "py-spy dump --native"
THREADS = "200"


def commands(pid: int) -> list[str]:
    return [f"btsnap -p {pid} | {FILTERS}", f"{PY_SPY} dump --native --pid {pid}"]


def pauses(bench: Bench, python: Path) -> Sequence[Measure]:
    """The median of the longest gap that a thread of the target sees during each command."""
    with subprocess.Popen([python, PROGRAMS / "cpython" / "pause.py", THREADS], text=True, bufsize=1,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
        assert target.stdin and target.stdout
        questions, answers = target.stdin, target.stdout

        def longest_gap() -> float:
            questions.write("\n")
            return float(answers.readline())

        def pause_of(command: str) -> float:
            longest_gap()
            bench.time_once(command)
            return longest_gap()

        answers.readline()
        return [Measure(statistics.median(pause_of(command) for _ in range(11)))
                for command in commands(target.pid)]


def run(bench: Bench) -> None:
    for version in ("3.11", "3.13"):
        python = TOOLS / f"python-{version}" / "bin" / "python3"
        if not (python.exists() and PY_SPY.exists()):
            bench.skipped.append(f"Python {version} or py-spy is not installed")
            continue
        work = f"Python {version}, {THREADS} threads"
        with bench.target(python, "-B", PROGRAMS / "cpython" / "threads.py", THREADS) as pid:
            ours, theirs = commands(pid)
            bench.compare(f"{work}: mixed stacks", ours, {PEER: theirs}, goal=5)
        mine, peer = pauses(bench, python)
        bench.rows.append(Row(f"{work}: pause", mine, PEER, peer, goal=10))
