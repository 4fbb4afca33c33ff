""".NET: btstack beside a native process with as many threads, the pause, and samples of the compiler."""

from __future__ import annotations

import json
import os
import statistics
from pathlib import Path

from harness import PROGRAMS, TOOLS, Bench, Measure, Row

SAMPLES = 10000
# A stack is impossible if it has a frame that no table gave, or ends well but not at a thread's start.
VERDICT = """.threads[] | select(any(.frames[]; .kind == "dotnet")) | [.end == "complete",
    any(.frames[]; .kind == "dotnet" and .function == null),
    any(.frames[]; .via == "fp" or .via == "call") or
        (.end == "complete" and (.frames[-1].module | test("/(libc[.-][^/]*|dotnet)$") | not))]"""


def root_of(version: int) -> Path:
    return TOOLS / f"dotnet-{version}" / "lib" / "dotnet"


def compare_parked(bench: Bench, threads: int) -> None:
    work = f".NET 10, {threads} managed threads"
    with bench.target(root_of(10) / "dotnet", "Scenes.dll", "threads", str(threads)) as pid:
        others = len(os.listdir(f"/proc/{pid}/task")) - 1
        with bench.target("./workers", str(others), "12") as native:
            bench.compare(work, f"btstack {pid}", {"btstack, native process": f"btstack {native}"}, goal=0.5)
        # btstack would not stop a process that is wholly asleep.
        pause = f"btsnap -p {pid} | btunwind | btruntime | btrender -f json | jq .pause_ns"
        pauses = [int(bench.shell(pause)) for _ in range(11)]
        bench.rows.append(Row(f"{work}: pause", Measure(statistics.median(pauses) / 1e6)))


def sample_compiler(bench: Bench, version: int) -> None:
    root = root_of(version)
    references = [f"-r:{path}" for path in root.glob("packs/Microsoft.NETCore.App.Ref/*/ref/*/*.dll")]
    with bench.target(root / "dotnet", "Scenes.dll", "compile", next(root.glob("sdk/*/Roslyn/bincore/csc.dll")),
                      "-nologo", "-noconfig", "-unsafe", "-warn:0", "-out:out.dll", *references,
                      PROGRAMS / "dotnet" / "Scenes.cs") as pid:
        # A tick at which the compiler does not run gives no stack.
        verdicts: list[list[bool]] = []
        while len(verdicts) < SAMPLES:
            bench.shell(f"btsnap -p {pid} --running -n {SAMPLES // 2} -r 1000 -o samples.bt")
            output = bench.shell(f"btunwind samples.bt | btruntime | btrender -f json | jq -c '{VERDICT}'")
            assert output, "the compiler did not run"
            verdicts += map(json.loads, output.splitlines())
    work = f".NET {version}, {len(verdicts):,} stacks of a busy C# compiler"
    for label, column in zip(("complete", "with an unnamed method", "impossible"), zip(*verdicts)):
        bench.rows.append(Row(f"{work}: {label}", Measure(sum(column), "stacks")))


def run(bench: Bench) -> None:
    if not all((root_of(version) / "dotnet").exists() for version in (8, 9, 10)):
        bench.skipped.append(".NET: not installed")
        return
    os.environ.update(DOTNET_SYSTEM_GLOBALIZATION_INVARIANT="1", DOTNET_EnableDiagnostics="0")
    bench.shell(f"{PROGRAMS}/dotnet/build.sh {root_of(8)} Scenes.dll -debug:portable -optimize")
    bench.shell(f"g++ -O2 -g -pthread -o workers {PROGRAMS}/native/workers.cc")
    compare_parked(bench, 10)
    compare_parked(bench, 200)
    for version in (8, 9, 10):
        sample_compiler(bench, version)
