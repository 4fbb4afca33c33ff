"""btrender alone: on snapshots, on a long profile, and beside flamegraph.pl on folded text."""

from __future__ import annotations

import random
from pathlib import Path

from harness import PROGRAMS, Bench, Measure, Row

FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
LINES = 1_000_000


def write_folded(path: Path) -> None:
    """Unsorted walks through a call graph in which a few callees get most of the calls."""
    chance = random.Random(1)
    names = [f"module{number % 40}::function_{number}" for number in range(2000)]
    callees = [chance.sample(range(len(names)), 4) for _ in names]
    with path.open("w") as folded:
        for _ in range(LINES):
            function, stack = 0, ["main"]
            for choice in chance.choices(range(4), cum_weights=(70, 90, 97, 100), k=chance.randint(4, 16)):
                function = callees[function][choice]
                stack.append(names[function])
            folded.write(f"{';'.join(stack)} {chance.randint(1, 9)}\n")


def run(bench: Bench) -> None:
    bench.shell(f"cc -D_GNU_SOURCE -O2 -g -pthread -o scenes {PROGRAMS}/render/scenes.c")
    with bench.target("./scenes", "busy", "200") as pid:
        bench.shell(f"btsnap -p {pid} | btunwind | btruntime | btsym --drop-memory > one.bt")
        bench.shell(f"btsnap -p {pid} -r 1000 -n 1000 2>/dev/null | btunwind | btruntime"
                    " | btsym --drop-memory > samples.bt")
    for options in ("-f text", "-f json", "-f records", "--group"):
        bench.compare(f"btrender {options}: 200 threads", f"btrender {options} one.bt", {})
    bench.compare("btrender --group: 1,000 snapshots of 200 threads", "btrender --group" + " one.bt" * 1000, {})
    for name in ("folded", "pprof", "speedscope"):
        bench.compare(f"btrender -f {name}: 1,000 samples of 200 threads", f"btrender -f {name} samples.bt", {})
    for repeats in (1, 100):
        bench.compare(f"btrender -f flame: {repeats},000 samples of 200 threads",
                      "btrender -f flame" + " samples.bt" * repeats, {})

    if not FLAMEGRAPH.exists():
        bench.skipped.append("flamegraph.pl is not installed")
        return
    write_folded(bench.directory / "million.folded")
    [ours] = bench.measure(["btrender -f flame million.folded"])
    # One run of the peer is enough: it takes many seconds.
    theirs = Measure(bench.time_once(f"perl {FLAMEGRAPH} million.folded"))
    bench.rows.append(Row("flame graph of a million folded lines", ours, "flamegraph.pl", theirs, goal=20))
