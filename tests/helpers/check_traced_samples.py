"""check_traced_samples.py KIND TRACE < JSON: counts samples of a real.* program, and prints wrong ones.

The program repeats the same work, and TRACE is the interpreter's own account of one round:

    call    SITE  CALLEE            the site is FILE:LINE, or the name of a caller that has no line
    body    NAME  FILE FIRST LAST   the lines of a function
    starts  NAME  LINE              a generator, which any caller may have at that line
"""

from __future__ import annotations

import json
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

Frame = dict[str, Any]
# Only YJIT gives the first two a frame, and the VM calls the last on a hidden object.
UNTRACED_IN_RUBY = ("to_s", "===", "lambda")


def plain(name: str) -> str:
    """Without what the interpreters' own traces spell in other ways: classes of Ruby, scopes of PHP."""
    if kind == "ruby":
        return re.sub(r"(?<![\w:<])(?:#<Class:\w+>::)?[A-Z][\w:]*[#.]", "", name)
    return "{closure}" if "{closure" in name else name


def is_internal(frame: Frame) -> bool:
    """Ruby's own methods in Ruby, which its backtraces pass over."""
    return frame.get("file", "").startswith("<internal:")


def position_of(frame: Frame) -> tuple[str, int] | None:
    return (frame["file"], frame["line"]) if frame.get("line") and not is_internal(frame) else None


def problem(frames: list[Frame]) -> str | None:
    if not frames or "/real." not in frames[-1].get("file", ""):
        return "does not start at the main program"
    for frame, caller in zip(frames, frames[1:]):
        name, position, site = plain(frame["function"]), position_of(frame), position_of(caller)
        if "/real." in frame.get("file", "") or name == "(eval)":
            continue
        # Evaluated code has the name of a function in another file.
        if position and name in bodies and position[0] in files and not any(
                file == position[0] and first <= position[1] <= last for file, first, last in bodies[name]):
            return f"{name} has no line {position}"
        where = f"{site[0]}:{site[1]}" if site else plain(caller["function"])
        if (where, name) in calls or (frame is frames[0] and (name, frame.get("line")) in starts):
            continue
        if kind == "ruby" and (name in UNTRACED_IN_RUBY or is_internal(frame) or is_internal(caller)):
            continue
        # PHP's functions in C are not traced.
        if kind == "php" and "file" not in frame and site and name.split("::")[-1] in statement_at(*site):
            continue
        return f"{name} is not called at {where}"
    return None


def statement_at(file: str, line: int) -> str:
    return "".join(Path(file).read_text().splitlines()[max(0, line - 3):line + 1])


kind, trace = sys.argv[1:]
calls: set[tuple[str, str]] = set()
starts: set[tuple[str, int]] = set()
bodies: dict[str, list[tuple[str, int, int]]] = defaultdict(list)
for fact, first, *rest in (line.split("\t") for line in Path(trace).read_text().splitlines()):
    if fact == "call":
        calls.add((plain(first), plain(rest[0])))
    elif fact == "starts":
        starts.add((first, int(rest[0])))
    else:
        bodies[plain(first)].append((rest[0], int(rest[1]), int(rest[2])))
files = {file for places in bodies.values() for file, _, _ in places}

counts = dict.fromkeys(("samples", "incomplete", "impossible", "compiled"), 0)
reasons: Counter[str] = Counter()
for sample in sys.stdin:
    thread = json.loads(sample)["threads"][0]
    counts["samples"] += 1
    counts["compiled"] += any(frame["kind"] == "stub" for frame in thread["frames"])
    if thread["end"] != "complete":
        counts["incomplete"] += 1
        reasons[thread["end"]] += 1
    elif reason := problem([frame for frame in thread["frames"] if frame["kind"] == kind]):
        counts["impossible"] += 1
        reasons[reason] += 1
for reason, count in reasons.most_common(20):
    print(count, reason, file=sys.stderr)
print(json.dumps(counts))
