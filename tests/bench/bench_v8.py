"""Node.js beside a native process with as many threads. No peer reads it from outside."""

from __future__ import annotations

import json
import statistics
from pathlib import Path

from harness import PROGRAMS, TOOLS, Bench, Measure, Row

PAUSE_LIMIT_MS = 5
SCRIPT = """(function down(depth) { if (depth) return down(depth - 1) + 1; console.log('ready');
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); })(36)"""


def run(bench: Bench) -> None:
    node = TOOLS / "node-22" / "bin" / "node"
    if not node.exists():
        bench.skipped.append("Node.js 22 is not installed")
        return
    bench.shell(f"g++ -O2 -g -pthread -o workers {PROGRAMS}/native/workers.cc")
    with bench.target(node, "-e", SCRIPT) as pid:
        threads = len(list(Path(f"/proc/{pid}/task").iterdir()))
        with bench.target("./workers", str(threads - 1), "36") as native:
            bench.compare(f"Node.js, {threads} threads", f"btstack {pid}",
                          {"btstack on a native process": f"btstack {native}"}, goal=0.5)
        pauses = [json.loads(bench.shell(f"btstack {pid} -f json"))["pause_ns"] for _ in range(9)]
        bench.rows.append(Row("Node.js: pause", Measure(statistics.median(pauses) / 1e6),
                              "the limit", Measure(PAUSE_LIMIT_MS), goal=1))
