"""dotnet_tiers.py OURS.json PERF_MAP: prints each JIT frame's tier, and fails if the map has another."""

import json
import sys

TIERS = {"QuickJitted": "tier-0", "InstrumentedTier": "tier-0-instrumented", "OptimizedTier1": "tier-1",
         "InstrumentedTierOptimized": "tier-1-instrumented", "OptimizedTier1OSR": "tier-1-osr",
         "Optimized": "jit", "MinOptJitted": "jit"}


def read_map(path: str) -> list[tuple[range, str]]:
    bodies = []
    for line in open(path, encoding="utf-8"):
        start, size, name = line.split(" ", 2)
        bodies.append((range(int(start, 16), int(start, 16) + int(size, 16)), name.rstrip("]\n").rpartition("[")[2]))
    return bodies


def main() -> None:
    bodies = read_map(sys.argv[2])
    for thread in json.load(open(sys.argv[1]))["threads"]:
        for frame in thread["frames"]:
            if frame["kind"] == "dotnet" and frame["tier"] != "ready-to-run" and "wrapper" not in frame:
                theirs = [TIERS[tier] for body, tier in bodies if int(frame["pc"], 16) - 1 in body and tier in TIERS]
                assert theirs == [frame["tier"]], (frame, theirs)
                print(frame["function"], frame["tier"])


main()
