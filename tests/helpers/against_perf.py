"""against_perf.py RECORDING JSON [EVENT]: checks each of btkit's samples against perf script's.

Threads must have the same samples in the same order, with the same name, weight, kernel functions
and innermost address. Where both reach the root, every frame must be the same. perf often stops
sooner, as after exec or in generated code. Now and then it guesses by frame pointer, as within mmap.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HEADING = re.compile(r"\s*(.*?)\s+(-?\d+)/(-?\d+)\s+(\d+)\s+(\S+):\s*$")
FRAME = re.compile(r"\s+([0-9a-f]+) (.*) \((.*)\)$")
PIPE_HEADER_SIZE = 16
ROOTS = ("_start", "clone3", "__clone3", "__GI___clone3")
FIXED_BASE = 0x400000  # of a program that is not position-independent: perf gives offsets in the file
FIRST_KERNEL_ADDRESS = 0xFFFF800000000000


@dataclass
class Sample:
    name: str
    weight: int
    kernel: list[str] = field(default_factory=list)
    user: list[tuple[str, int, str]] = field(default_factory=list)  # file, offset and function
    kernel_addresses: list[int] = field(default_factory=list)
    end: str = ""


Threads = dict[tuple[int, int], list[Sample]]


def read_perf(recording: str, event: str) -> Threads:
    data = Path(recording).read_bytes()
    is_piped = data[8] == PIPE_HEADER_SIZE
    text = subprocess.run(
        ["perf", "script", "-i", "-" if is_piped else recording, "--no-inline", "--max-stack", "1000",
         "-F", "comm,pid,tid,period,event,ip,sym,dso"],
        input=data if is_piped else b"", check=True, stdout=subprocess.PIPE).stdout.decode()
    threads: Threads = defaultdict(list)
    sample = Sample("", 0)
    for line in text.splitlines():
        if frame := FRAME.match(line):
            address = int(frame[1], 16)
            if "kernel" in frame[3] or (address >= FIRST_KERNEL_ADDRESS and not sample.user):
                sample.kernel.append(frame[2])
                sample.kernel_addresses.append(address)
            elif address != 2**64 - 1:
                sample.user.append((Path(frame[3]).name, address, frame[2]))
        elif heading := HEADING.match(line):
            sample = Sample(heading[1], int(heading[4]))
            if heading[5].startswith(event):
                threads[int(heading[2]), int(heading[3])].append(sample)
    return threads


def read_ours(path: str) -> Threads:
    threads: Threads = defaultdict(list)
    for line in Path(path).read_text().splitlines():
        snapshot = json.loads(line)
        (thread,) = snapshot["threads"]
        sample = Sample(thread.get("name", ""), snapshot.get("period_ns") or snapshot["weight"], end=thread["end"])
        frame: dict[str, Any]
        for frame in thread["frames"]:
            if frame["kind"] == "kernel":
                sample.kernel.append(frame.get("function", "[unknown]"))
            elif not frame.get("inlined"):
                sample.user.append((Path(frame.get("module", "")).name, int(frame.get("offset", frame["pc"]), 16),
                                    frame.get("function", "")))
        threads[snapshot["pid"], thread["tid"]].append(sample)
    return threads


def kernel_addresses() -> dict[str, set[int]]:
    addresses: dict[str, set[int]] = defaultdict(set)
    for line in Path("/proc/kallsyms").read_text().splitlines():
        words = line.split()
        addresses[words[2]].add(int(words[0], 16))
    return addresses


def same_kernel_frames(ours: Sample, theirs: Sample, addresses: dict[str, set[int]]) -> bool:
    mine = [function for function in ours.kernel if function != "[unknown]"]
    others = [pair for pair in zip(theirs.kernel, theirs.kernel_addresses) if pair[0] != "[unknown]"]
    # perf names a return address itself, which after a function's last call starts the next.
    return bool(ours.kernel) == bool(theirs.kernel) and len(mine) == len(others) and all(
        function == other or addresses[function] & addresses[other] or address in addresses[other]
        for function, (other, address) in zip(mine, others))


def same_frame(ours: tuple[str, int, str], theirs: tuple[str, int, str]) -> bool:
    if not ours[0]:
        return theirs[0] == "[unknown]" or theirs[0].startswith("perf-")
    # After unwinding, perf gives a return address less one. Libraries have several names for a function.
    # perf gives the start of the PLT to _init, which has no size.
    is_library = ours[0].startswith(("lib", "ld-", "[vdso]")) or theirs[2] == "_init"
    return (ours[0] == theirs[0] and ours[1] - theirs[1] in (0, 1, FIXED_BASE, FIXED_BASE + 1)
            and (is_library or ours[2] == theirs[2].split(".")[0] or theirs[2] == "[unknown]" or "@plt" in ours[2]))


def main() -> None:
    theirs = read_perf(sys.argv[1], sys.argv[3] if len(sys.argv) > 3 else "")
    ours = read_ours(sys.argv[2])
    counts = [{key: len(samples) for key, samples in threads.items()} for threads in (ours, theirs)]
    assert counts[0] == counts[1], counts
    addresses = kernel_addresses()
    total = equal = guessed = 0
    for key, samples in ours.items():
        for mine, other in zip(samples, theirs[key]):
            assert mine.weight == other.weight and (mine.name == other.name or not mine.name), (mine, other)
            assert same_kernel_frames(mine, other, addresses), (mine, other)
            known = [frame for frame in other.user if frame[0] != "[unknown]"]
            starts_alike = len(mine.user) >= len(known) and all(map(same_frame, mine.user, known))
            is_equal = starts_alike and len(mine.user) == len(known)
            if len(known) > 1 and known[-1][2] in ROOTS and not known[-1][0].startswith("ld-") and mine.end == "complete":
                assert is_equal, (mine, other)
            elif mine.user and mine.user[0][0] and known:
                assert same_frame(mine.user[0], other.user[0]), (mine, other)
            total += 1
            equal += is_equal
            guessed += not starts_alike
    outcome = f"of {total} samples, {equal} have perf's user frames, and {total - equal - guessed} have more"
    assert equal > total / 4 and guessed < 5 + total / 50, outcome
    print(outcome)


main()
