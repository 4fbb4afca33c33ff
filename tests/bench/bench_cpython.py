"""Python and native stacks of 200 threads beside py-spy, and asyncio tasks beside `asyncio ps`."""

from __future__ import annotations

import statistics
import subprocess
from collections.abc import Sequence
from pathlib import Path

from harness import PROGRAMS, TOOLS, Bench, Measure, Row

PY_SPY = TOOLS / "py-spy" / "bin" / "py-spy"
PEER = "py-spy dump --native"
THREADS = "200"


def commands(pid: int, peer: str = PEER) -> list[str]:
    return [f"btstack {pid}", f"{PY_SPY.parent}/{peer} --pid {pid}"]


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


def threads(bench: Bench, name: str, python: Path, peer: str = PEER) -> None:
    if not (python.exists() and PY_SPY.exists()):
        bench.skipped.append(f"{name} or py-spy is not installed")
        return
    with bench.target(python, "-B", PROGRAMS / "cpython" / "threads.py", THREADS) as pid:
        ours, theirs = commands(pid, peer)
        bench.compare(f"{name}, {THREADS} threads", ours, {peer: theirs}, goal=8)


def tasks(bench: Bench, python: Path) -> None:
    if not python.exists():
        bench.skipped.append("Python 3.14 is not installed")
        return
    crowd = (python, "-B", PROGRAMS / "cpython" / "tasks.py", "crowd", "asyncio")
    with bench.target(*crowd, "10000") as pid:
        bench.compare("10,000 asyncio tasks", f"btstack {pid}",
                      {"python -m asyncio ps": f"{python} -m asyncio ps {pid}"}, goal=10)
    with bench.target(*crowd, "100000") as pid:  # too many for the peer
        bench.compare("100,000 asyncio tasks", f"btstack {pid}", {})
        size = int(bench.shell(f"btsnap -p {pid} | wc -c"))
        bench.rows.append(Row("100,000 asyncio tasks: size of each", Measure(size / 100_000, "bytes")))


def run(bench: Bench) -> None:
    newer = TOOLS / "python-3.13" / "bin" / "python3"
    # With --native, py-spy fails on this interpreter.
    threads(bench, "Debian's stripped Python 3.11", Path("/usr/bin/python3"), "py-spy dump")
    threads(bench, "Python 3.13", newer)
    if newer.exists() and PY_SPY.exists():
        mine, peer = pauses(bench, newer)
        bench.rows.append(Row(f"Python 3.13, {THREADS} threads: pause", mine, PEER, peer, goal=10))
    tasks(bench, TOOLS / "python-3.14" / "bin" / "python3")
