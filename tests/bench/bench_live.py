"""What a live capture costs the target, and how fast sampling can go."""

from __future__ import annotations

import json
import re
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from harness import PROGRAMS, TOOLS, Bench, Measure, Row

PY_SPY = TOOLS / "py-spy" / "bin" / "py-spy"
PYTHON = TOOLS / "python-3.11" / "bin" / "python3"
BUSY_PYTHON = """
def fibonacci(n): return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
print("ready", flush=True)
while True: fibonacci(20)
"""
FLOOR = "bare stop, copy and detach"
RUNS = 21


class Stalls(NamedTuple):
    """Milliseconds for which the busy thread did not run."""

    longest: float
    total: float


StallMeter = Callable[[str], Stalls]


@contextmanager
def stall_meter(bench: Bench) -> Iterator[tuple[int, StallMeter]]:
    """Yields the pid of one busy and 200 idle threads, and what they suffer during a command."""
    with subprocess.Popen(["./load", "stalls", "200"], cwd=bench.directory, text=True,
                          stdout=subprocess.PIPE) as target:
        assert target.stdout
        answers = target.stdout

        def since_last() -> Stalls:
            answers.readline()
            target.send_signal(signal.SIGUSR1)
            return Stalls(*(int(word) / 1e6 for word in answers.readline().split()))

        def during(command: str) -> Stalls:
            time.sleep(0.02)
            since_last()
            # The busy thread has the last processor, which the command must not take from it.
            bench.time_once(f"taskset -c 0 {command}")
            return since_last()

        try:
            yield target.pid, during
        finally:
            target.kill()


def median_of(measure: Callable[[], float], runs: int = RUNS) -> Measure:
    return Measure(statistics.median(measure() for _ in range(runs)))


def stalls(bench: Bench) -> None:
    with stall_meter(bench) as (pid, during):
        def longest(command: str) -> Measure:
            return median_of(lambda: during(command).longest)

        bench.rows.append(Row("200 threads: longest stall of a busy thread", longest(f"btsnap -p {pid}"),
                              FLOOR, longest(f"./bare_stop {pid}"), goal=1 / 1.5))
        bench.rows.append(Row("the same with --rolling", longest(f"btsnap -p {pid} --rolling"),
                              "eu-stack", longest(f"eu-stack -q -p {pid}"), goal=1))

        def percent_lost(command: str) -> float:
            start = time.perf_counter()
            return during(command).total / 10 / (time.perf_counter() - start)

        lost = statistics.median(percent_lost(f"btsnap -p {pid} -r 99 -d 1.5") - percent_lost("sleep 1")
                                 for _ in range(3))
        bench.rows.append(Row("sampling at 99 Hz, 1 busy and 200 idle threads: slowdown",
                              Measure(max(lost, 0), "%"), "the limit", Measure(2, "%"), goal=1))


def idle_process(bench: Bench) -> None:
    with bench.target("./load", "idle", "200") as pid:
        def pause() -> float:
            rendered = bench.shell(f"btsnap -p {pid} -o pause.bt && btunwind pause.bt | btrender -f json 2>/dev/null")
            return float(json.loads(rendered)["pause_ns"]) / 1e6

        floor = median_of(lambda: int(bench.shell(f"./bare_stop {pid}")) / 1e6)
        bench.rows.append(Row("200 threads: from the first stop to the last detach", median_of(pause),
                              FLOOR, floor, goal=1 / 1.5))
        bench.compare("200 threads: btsnap alone", f"btsnap -p {pid}", {"eu-stack -q": f"eu-stack -q -p {pid}"})


def many_threads(bench: Bench) -> None:
    for count in (1000, 10000):
        with bench.target("./load", "idle", str(count)) as pid:
            bench.compare(f"{count:,} threads: btsnap alone", f"btsnap -p {pid}", {FLOOR: f"./bare_stop {pid}"})


def long_run(bench: Bench) -> None:
    with bench.target("./load", "split", "5") as pid:
        def peak(count: int) -> Measure:
            return Measure(bench.peak_mib(f"btsnap -p {pid} -r 1000000 -n {count}"), "MiB")

        bench.rows.append(Row("sampling: peak memory over 100,000 samples", peak(100_000),
                              "over 10,000", peak(10_000), goal=0.9))


def several_processes(bench: Bench) -> None:
    with bench.target("./load", "split", "50") as first, bench.target("./load", "idle", "50") as second:
        def kib_per_sample(pids: str) -> Measure:
            return Measure(int(bench.shell(f"btsnap -p {pids} -n 300 2>/dev/null | wc -c")) / 300 / 1024, "KiB")

        bench.rows.append(Row("sampling at 99 Hz, one process of 50 threads: size of a sample", kib_per_sample(f"{first}")))
        bench.rows.append(Row("the same, two processes", kib_per_sample(f"{first},{second}")))


def highest_rate(bench: Bench) -> None:
    if not (PYTHON.exists() and PY_SPY.exists()):
        bench.skipped.append("Python 3.11 or py-spy is not installed")
        return
    samples = 5000
    with bench.target(PYTHON, "-c", BUSY_PYTHON) as pid:
        ours = bench.time_once(f"btsnap -p {pid} -r 1000000 -n {samples}") / samples
        # py-spy ends after rate x duration samples, however long they take.
        start = time.perf_counter()
        report = bench.shell(f"{PY_SPY} record --native --rate {samples} --duration 1 --format raw"
                             f" --output spy.txt --pid {pid} 2>&1")
        elapsed = (time.perf_counter() - start) * 1000
    taken = re.search(r"Samples: (\d+)", report)
    assert taken, report
    bench.rows.append(Row("sampling Python and native frames: time per sample at the highest rate",
                          Measure(ours), "py-spy record --native", Measure(elapsed / int(taken[1])), goal=2))


def run(bench: Bench) -> None:
    for name in ("load", "bare_stop"):
        bench.shell(f"cc -O2 -g -D_GNU_SOURCE -pthread {PROGRAMS}/live/{name}.c -o {name}")
    stalls(bench)
    idle_process(bench)
    many_threads(bench)
    long_run(bench)
    several_processes(bench)
    highest_rate(bench)
