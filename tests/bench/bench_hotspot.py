"""A JVM with 200 threads: btstack beside jstack, and the pause beside jhsdb's. Virtual threads beside jcmd."""

from __future__ import annotations

import json
import statistics
import subprocess
import time
from pathlib import Path

from harness import FILTERS, PROGRAMS, TOOLS, Bench, Measure, Row

WORKERS = 170  # with the program's other threads and the VM's own, about 200
SNAPSHOT_LIMIT_MIB = 3
VIRTUAL_THREADS = 100_000
TASK_LIMIT_BYTES = 500


def pause_of_ours(bench: Bench, pid: int) -> Measure:
    pauses = [json.loads(bench.shell(f"btsnap -p {pid} | {FILTERS} -f json"))["pause_ns"] for _ in range(9)]
    return Measure(statistics.median(pauses) / 1e6)


def pause_of_jhsdb(jdk: Path, pid: int) -> Measure:
    """How long the process's first thread is seen in a tracing stop."""
    stopped: list[float] = []
    with subprocess.Popen([jdk / "bin/jhsdb", "jstack", "--pid", str(pid)], stdout=subprocess.DEVNULL) as peer:
        while peer.poll() is None:
            if "(tracing stop)" in Path(f"/proc/{pid}/status").read_text():
                stopped.append(time.perf_counter())
            time.sleep(0.002)
    if peer.returncode != 0 or not stopped:
        raise RuntimeError("jhsdb did not read the target")
    return Measure((stopped[-1] - stopped[0]) * 1000)


def compare_virtual_threads(bench: Bench) -> None:
    jdk = TOOLS / "jdk25/lib/jvm"
    if not jdk.exists():
        bench.skipped.append("JDK 25 is not installed")
        return
    bench.shell(f"{jdk}/bin/javac -d classes {PROGRAMS}/hotspot/VirtualCrowd.java")
    with bench.target(jdk / "bin/java", "-cp", "classes", "VirtualCrowd", str(VIRTUAL_THREADS)) as pid:
        bench.compare("JVM, 100,000 virtual threads", f"btstack {pid}",
                      {"jcmd Thread.dump_to_file": f"{jdk}/bin/jcmd {pid} Thread.dump_to_file -overwrite dump.txt"},
                      goal=4)
        size = int(bench.shell(f"btsnap -p {pid} | wc -c")) / VIRTUAL_THREADS
        bench.rows.append(Row("JVM, 100,000 virtual threads: snapshot size for each", Measure(size, "bytes"),
                              "the limit", Measure(TASK_LIMIT_BYTES, "bytes"), goal=1))


def run(bench: Bench) -> None:
    compare_virtual_threads(bench)
    jdk = next((path.parents[1] for path in Path("/usr/lib/jvm").glob("java-17-openjdk-*/bin/jhsdb")), None)
    if not jdk:
        bench.skipped.append("JDK 17 is not installed")
        return
    bench.shell(f"{jdk}/bin/javac -d classes {PROGRAMS}/hotspot/Blocked.java")
    with bench.target(jdk / "bin/java", "-cp", "classes", "Blocked", str(WORKERS)) as pid:
        # jstack starts a thread in the JVM, whose frames must be in the symbol cache too.
        bench.shell(f"{jdk}/bin/jstack {pid} && btstack {pid} && btstack {pid}")
        bench.compare("JVM, 200 threads", f"btstack {pid}", {"jstack": f"{jdk}/bin/jstack {pid}"}, goal=10)
        bench.rows.append(Row("JVM, 200 threads: pause", pause_of_ours(bench, pid),
                              "jhsdb jstack", pause_of_jhsdb(jdk, pid), goal=100))
        size = int(bench.shell(f"btsnap -p {pid} | wc -c")) / 2**20
        bench.rows.append(Row("JVM, 200 threads: snapshot size", Measure(size, "MiB"),
                              "the limit", Measure(SNAPSHOT_LIMIT_MIB, "MiB"), goal=1))
