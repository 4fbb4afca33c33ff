"""Recordings of the Python interpreter and of a build, beside perf script."""

from __future__ import annotations

import shutil
import sys

from harness import FILTERS, PROGRAMS, Bench

BUSY_PYTHON = """
import json, os, re, time, zlib
while time.process_time() < 1.25:
    text = json.dumps([{"number": number, "text": str(number)} for number in range(300)])
    json.loads(text), re.findall(r"\\d+", text), zlib.compress(text.encode()), os.listdir("/usr/lib")
"""


def run(bench: Bench) -> None:
    if not shutil.which("perf"):
        bench.skipped.append("perf is not installed")
        return
    (bench.directory / "busy.py").write_text(BUSY_PYTHON)
    bench.shell(f"cc -O2 -g -fno-omit-frame-pointer -pthread {PROGRAMS}/perf/work.c -o work")
    # Both caches, perf's and btkit's, are in the scratch folder.
    own = f"env HOME={bench.directory} XDG_CACHE_HOME={bench.directory}/cache"
    build = f"sh -c 'for i in $(seq 25); do cc -O2 -g -pthread {PROGRAMS}/perf/work.c -o /dev/null; done'"
    for name, options in {"python": f"-F 4000 --call-graph dwarf {sys.executable} busy.py",
                          "build": f"-F 2000 --call-graph dwarf {build}",
                          "chains": "-F 20000 -g ./work family 400 ./work"}.items():
        bench.shell(f"{own} perf record --quiet --no-bpf-event -e cpu-clock -o {name}.data {options}")

    def compare(work: str, name: str, option: str, goal: float | None, ours: str = "", before: str = "") -> None:
        ours = ours or f"{own} btstack {name}.data -f folded"
        bench.shell(f"{ours} >/dev/null 2>&1; {ours} >/dev/null 2>&1")
        count = int(bench.shell(f"{own} perf script -i {name}.data -G -F tid | wc -l"))
        bench.compare(work.format(f"{count:,} samples"), ours,
                      {f"perf script {option}": f"{own} perf script -i {name}.data {option}"}, goal, before)

    compare("a recording of Python, {} with DWARF call graphs", "python", "--inline", 10)
    compare("the same, with no symbol cache", "python", "--inline", None, before="rm -rf cache")
    compare("the same, through the pipeline", "python", "--inline", 10,
            ours=f"{own} sh -c 'btsnap -c python.data | {FILTERS} -f folded'")
    compare("the same, where perf leaves out inlined calls", "python", "--no-inline", 2)
    compare("a recording of a build, {} of short processes", "build", "--no-inline", 2)
    compare("a recording by frame pointer, {}", "chains", "--no-inline", 2)
