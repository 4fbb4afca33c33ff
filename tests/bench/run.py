"""Runs the benchmarks named on the command line, or all, and prints one Markdown table."""

from __future__ import annotations

import importlib
import os
import sys
import tempfile
from pathlib import Path

from harness import BUILD, Bench, Measure, Row


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def cell(measure: Measure) -> str:
    peak = f", {figure(measure.peak_mib)} MiB" if measure.peak_mib else ""
    return f"{figure(measure.value)} {measure.unit}{peak}"


def line(row: Row) -> str:
    peer = ratio = goal = ""
    if row.peer:
        times = row.peer.value / row.ours.value if row.ours.value > 0 else float("inf")
        peer, ratio = f"{row.peer_name}: {cell(row.peer)}", f"{figure(times)}x"
        if row.goal:
            goal = f"{figure(row.goal)}x" + ("" if times >= row.goal else " **missed**")
    return f"| {row.work} | {cell(row.ours)} | {peer} | {ratio} | {goal} |"


def main(names: list[str]) -> None:
    os.environ["PATH"] = f"{BUILD / 'bin'}:{os.environ['PATH']}"
    os.environ.pop("DEBUGINFOD_URLS", None)
    everything = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    skipped: list[str] = []
    print("| work | btkit | peer | ratio | target |\n|---|---|---|---|---|", flush=True)
    for name in names or everything:
        with tempfile.TemporaryDirectory() as directory:
            os.environ["XDG_CACHE_HOME"] = f"{directory}/cache"
            bench = Bench(Path(directory))
            importlib.import_module(f"bench_{name}").run(bench)
        for row in bench.rows:
            print(line(row), flush=True)
        skipped += bench.skipped
    for reason in skipped:
        print(f"\nSkipped: {reason}")


if __name__ == "__main__":
    main(sys.argv[1:])
