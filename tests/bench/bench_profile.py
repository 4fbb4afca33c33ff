"""What --running costs a busy thread, and how true its shares are, beside perf."""

from __future__ import annotations

import re
import shutil
import statistics
import subprocess
import time

from harness import PROGRAMS, Bench, Measure, Row

SHARES = ("seventy", "twenty", "ten")
BUSY_JAVA = """
public class Rounds {
    static long mix(long value) { return value * 31 + (value >>> 7); }
    public static void main(String[] arguments) throws Exception {
        long value = 1;
        for (System.out.println("ready"); ; ) {
            long start = System.nanoTime();
            for (int i = 0; i < 10_000_000; i++) value = mix(value);
            System.out.println(System.nanoTime() - start + " " + value);
        }
    }
}
"""


def slowdown(bench: Bench, name: str, *command: str) -> None:
    """The command prints the nanoseconds that each of its equal rounds of work took."""
    log = bench.directory / "rounds.txt"
    with log.open("w") as output, subprocess.Popen(command, cwd=bench.directory, stdout=output) as target:
        def median_round(profiler: str) -> float:
            # Its start-up is left out.
            with subprocess.Popen(["sh", "-c", f"exec {profiler}"], cwd=bench.directory,
                                  stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
                time.sleep(0.3)
                first = len(log.read_text().splitlines())
                time.sleep(0.6)
                rounds = log.read_text().splitlines()[first:-1]
            return statistics.median(int(line.split()[0]) for line in rounds)

        def percent(profiler: str) -> Measure:
            ratio = statistics.median(median_round(profiler) / median_round("true") for _ in range(3))
            return Measure(max(100 * (ratio - 1), 0.01), "%")

        try:
            time.sleep(1)
            ours = percent(f"btsnap -p {target.pid} --running -r 1000 -d 1 -o profile.bt")
            theirs = percent(f"perf record -F 1000 --call-graph dwarf -o perf.data -p {target.pid} -- sleep 1")
        finally:
            target.kill()
    work = f"--running at 1,000 Hz, a busy {name} thread: slowdown"
    bench.rows.append(Row(work, ours, "the limit", Measure(2, "%"), goal=1))
    bench.rows.append(Row("the same", ours, "perf record --call-graph dwarf", theirs))


def burst_shares(bench: Bench) -> None:
    def shares(stacks: list[tuple[str, int]]) -> list[float]:
        counts = [sum(count for stack, count in stacks if re.search(rf"\b{name}\b", stack)) for name in SHARES]
        return [100 * count / sum(counts) for count in counts]

    with bench.target("./load", "bursts", "50") as pid:
        folded = bench.shell(f"btstack {pid} --running -r 9973 -d 3 -f folded 2>/dev/null")
        script = bench.shell(f"perf record -q -F 9973 --call-graph dwarf,1024 -o perf.data -p {pid} -- sleep 3"
                             " && perf script -i perf.data -F ip,sym --no-inline")
    ours = shares([(line, int(line.split()[-1])) for line in folded.splitlines()])
    theirs = shares([(stack, 1) for stack in script.split("\n\n")])
    gap = max(abs(mine - other) for mine, other in zip(ours, theirs))
    bench.rows.append(Row("--running on bursts of 50 µs: largest difference from perf's shares",
                          Measure(gap, "points"), "the limit", Measure(3, "points"), goal=1))


def run(bench: Bench) -> None:
    if not shutil.which("perf") or not shutil.which("java"):
        bench.skipped.append("perf or Java is not installed")
        return
    bench.shell(f"cc -O2 -g -D_GNU_SOURCE -pthread {PROGRAMS}/live/load.c -o load")
    (bench.directory / "Rounds.java").write_text(BUSY_JAVA)
    bench.shell("javac Rounds.java")
    slowdown(bench, "native", "./load", "rounds")
    slowdown(bench, "Java", "java", "Rounds")
    burst_shares(bench)
