"""Mono: btstack beside native tools and the runtime's own dump, and the pause."""

from __future__ import annotations

import json
import shutil
import statistics

from harness import PROGRAMS, Bench, Measure, Row

SAMPLES = 2000


def snapshots(bench: Bench, command: str, fields: str) -> list:
    output = bench.shell(f"{command} | btunwind | btruntime | btrender -f json | jq -c '{fields}'")
    return [json.loads(line) for line in output.splitlines()]


def compare_parked(bench: Bench, work: str, *arguments: str) -> None:
    with bench.target("mono", *arguments) as pid:
        # Neither peer shows a managed frame, and eu-stack fails where it meets one.
        peers = {"eu-stack": f"eu-stack -p {pid} || true",
                 "gdb": f"gdb -q -nx -batch -p {pid} -ex 'thread apply all bt'"}
        bench.compare(f"Mono, {work}", f"btstack {pid}", peers, goal=2)
        pauses = [snapshots(bench, f"btsnap -p {pid}", ".pause_ns // 0")[0] for _ in range(11)]
        bench.rows.append(Row(f"Mono, {work}: pause", Measure(statistics.median(pauses) / 1e6)))
        size = int(bench.shell(f"btsnap -p {pid} | zstd | wc -c"))
        bench.rows.append(Row(f"Mono, {work}: compressed snapshot", Measure(size / 1024, "KiB")))


def sample_compiler(bench: Bench) -> None:
    source = PROGRAMS / "mono" / "Scenes.cs"
    with bench.target("mono", "Compile.exe", "/usr/lib/mono/4.5/mcs.exe", "-unsafe", "-out:out.exe", source) as pid:
        bench.shell(f"btsnap -p {pid} -n {SAMPLES} -r 500 -o samples.bt")
    samples = snapshots(bench, "cat samples.bt", '[.pause_ns // 0, all(.threads[]; .end == "complete")]')
    work = f"Mono, {SAMPLES:,} samples of a busy mcs"
    bench.rows.append(Row(f"{work}: pause", Measure(statistics.median(pause for pause, _ in samples) / 1e6)))
    bench.rows.append(Row(f"{work}: complete", Measure(sum(whole for _, whole in samples), "samples")))
    bench.compare(f"{work}: to folded stacks", "btstack samples.bt -f folded", {})


def run(bench: Bench) -> None:
    missing = [tool for tool in ("mono", "mcs", "gdb", "eu-stack") if not shutil.which(tool)]
    if missing:
        bench.skipped.append(f"Mono: {', '.join(missing)} not installed")
        return
    for name in ("Scenes", "Edges", "Compile"):
        bench.shell(f"mcs -debug -unsafe -out:{name}.exe {PROGRAMS}/mono/{name}.cs")
    compare_parked(bench, "15 managed threads", "Scenes.exe")
    compare_parked(bench, "200 managed threads", "Edges.exe", "crowd", "200")
    sample_compiler(bench)
