"""btsym beside the other symbolizers, with inlines and demangling, with no cache and with an index."""

from __future__ import annotations

import re
import shutil
import subprocess
from pathlib import Path

from harness import PROGRAMS, TOOLS, Bench, Measure, Row

LIBC = "/lib/x86_64-linux-gnu/libc.so.6"
LIBJVM = "/usr/lib/jvm/java-17-openjdk-amd64/lib/server/libjvm.so"
GIMLI = TOOLS / "gimli" / "bin" / "addr2line"
SLOW_MILLISECONDS = 1000


def debug_file(path: str) -> Path:
    notes = subprocess.run(["readelf", "--notes", path], capture_output=True, text=True).stdout
    found = re.search(r"Build ID: (..)(\w+)", notes)
    return Path("/usr/lib/debug/.build-id/{}/{}.debug".format(*found.groups()) if found else path)


def measure(bench: Bench, command: str, before: str = "true") -> Measure:
    """A command that takes seconds is run only once."""
    bench.shell(before)
    taken = bench.time_once(f"env time -f %M -o peak env {command}")
    if taken < SLOW_MILLISECONDS:
        return bench.measure([command], before, seconds=0.2)[0]
    return Measure(taken, "ms", int((bench.directory / "peak").read_text()) / 1024)


def add_row(bench: Bench, work: str, ours: Measure, peers: dict[str, Measure], goal: float) -> None:
    name = min(peers, key=lambda peer: peers[peer].value)
    bench.rows.append(Row(work, ours, name, peers[name], goal))


def compare(bench: Bench, name: str, path: Path, counts: list[int]) -> None:
    gsym = TOOLS / "gsym" / f"{name}-{path.stat().st_mtime_ns}"
    if not gsym.exists():
        gsym.parent.mkdir(parents=True, exist_ok=True)
        bench.shell(f"llvm-gsymutil-22 --quiet --convert {path} --out-file {gsym}")
    bench.shell(f"XDG_CACHE_HOME=$PWD/indexed btsym --index {path}")
    for count in counts:
        bench.shell(f"python3 {PROGRAMS}/sym/addresses.py {path} {count} | tee addresses | sed 's|$| {gsym}|' >pairs")
        arguments = f"-fiCe {path} <addresses"
        commands = {"llvm-symbolizer": f"llvm-symbolizer-22 {arguments}", "gimli": f"{GIMLI} {arguments}"}
        # binutils needs 20 s for the largest row, three times as long as gimli.
        if (name, count) != ("libjvm", 100_000):
            commands["binutils"] = f"addr2line {arguments}"
        peers = {peer: measure(bench, command) for peer, command in commands.items()}
        work = f"btsym {name}, {count:,} addresses"
        first = measure(bench, f"XDG_CACHE_HOME=$PWD/empty btsym {arguments}", before="rm -rf empty")
        add_row(bench, f"{work}, empty cache", first, peers, 2)
        bench.rows.append(Row(f"{work}, peak memory", Measure(first.peak_mib or 0, "MiB"), "llvm-symbolizer",
                              Measure(peers["llvm-symbolizer"].peak_mib or 0, "MiB"), 1))
        peers["GSYM"] = measure(bench, "llvm-gsymutil-22 --addresses-from-stdin <pairs")
        add_row(bench, f"{work}, indexed", measure(bench, f"XDG_CACHE_HOME=$PWD/indexed btsym {arguments}"), peers, 3)


def run(bench: Bench) -> None:
    if not (GIMLI.exists() and shutil.which("llvm-symbolizer-22")):
        bench.skipped.append("btsym: its peers are missing: run make test-deps")
        return
    for name, path, counts in [("python3.11d", Path("/usr/bin/python3.11d"), [30, 100_000]),
                               ("libc", debug_file(LIBC), [100_000]),
                               ("libjvm", debug_file(LIBJVM), [30, 100_000])]:
        if path.exists():
            compare(bench, name, path, counts)
        else:
            bench.skipped.append(f"btsym: {path} is missing: run make test-deps")
