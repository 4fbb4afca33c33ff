"""Usage: against_gdb.py GDB_JSON OUR_JSON

Fails if any value differs from gdb's, or if a tail call of gdb's is missing. Prints how many of
gdb's scalar variables are shown and equal, and how many members, elements and strings were compared.
A value that gdb takes from a register which a call may have overwritten need not be shown.
"""

from __future__ import annotations

import json
import math
import re
import struct
import sys
from collections import Counter
from typing import Any

Json = dict[str, Any]
TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|\'(?:\\.|[^\'\\])*\'|->|.', re.S)
counts: Counter[str] = Counter()


def split_items(text: str) -> list[str]:
    """The items between the outer braces."""
    items, depth = [""], 0
    for token in TOKEN.findall(text[1:-1]):
        depth += (token in "{(<") - (token in "})>")
        if token == "," and depth == 0:
            items.append("")
        else:
            items[-1] += token
    return [item.strip() for item in items]


def same_float(theirs: Json, ours: str) -> bool:
    left, right = float(theirs["float"].partition("(")[0]), float(ours)
    if theirs["size"] == 4:
        left, right = struct.unpack("ff", struct.pack("ff", left, right))
    return left == right or (math.isnan(left) and math.isnan(right))


def same_scalar(theirs: Json, ours: str) -> bool:
    if "float" in theirs:
        return same_float(theirs, ours)
    first = ours.lstrip("@").split()[0]
    if not re.match(r"-?\d", first):
        return ours == re.sub(r"\w+::|[()]", "", re.sub(r"^.*>::", "", theirs["text"]))
    # A string, or a function's name, follows an address.
    for pattern in (r' ("[ !#-\[\]-~]{0,150}")$', r" <(\w+)>$"):
        left, right = re.search(pattern, theirs.get("text", "")), re.search(pattern, ours)
        if left and right and "->" not in ours:
            counts["parts"] += 1
            # One function may have several symbols.
            if not (left[1].endswith(right[1]) or right[1].endswith(left[1])):
                return False
    return int(first, 0) == theirs["integer"]


def differences(theirs: Json | None, ours: str, path: str) -> list[str]:
    if not theirs or ours.startswith("<") or ours == "...":
        return []
    if "members" in theirs or "elements" in theirs:
        items = split_items(ours) if ours.startswith("{") else []
        if "elements" in theirs:
            pairs = list(zip(range(len(items)), theirs["elements"], items))
        else:
            named = [item.partition(" = ") for item in items]
            pairs = [(name.strip("<>"), theirs["members"].get(name.strip("<>")), text)
                     for name, _, text in named if text]
        return [line for key, value, text in pairs for line in differences(value, text, f"{path}.{key}")]
    counts["parts"] += "." in path.rpartition(": ")[2]
    return [] if same_scalar(theirs, ours) else [f"DIFFERS {path}: gdb has {theirs}, we have {ours}"]


def compare_frame(theirs: Json, ours: Json | None) -> list[str]:
    remaining = list(reversed(ours.get("variables", []))) if ours else []
    problems = []
    for variable in theirs["variables"]:
        role = "argument" if variable["is_argument"] else "local"
        name = variable["name"]
        match = next((own for own in remaining if own["name"] == name and own["role"] == role), None)
        remaining = [own for own in remaining if own is not match]
        value, text = variable["value"], match["value"] if match else "<absent>"
        path = f"{theirs['function']}: {name}"
        problems += differences(value, text, path)
        if variable["is_overwritten"] and text.startswith("<"):
            counts["overwritten"] += value is not None
        elif value and ("integer" in value or "float" in value):
            counts["scalars"] += 1
            counts["shown"] += not text.startswith("<")
            if text.startswith("<"):
                print(f"missing {path}: gdb has {value}, we have {text}")
    return problems


def by_place(frames: list[Json]) -> dict[tuple[int, int, int], Json]:
    """By physical frame, tail call after it, and depth of inlining. gdb shows no calls inlined into
    a tail call's frame."""
    places, chain = {}, []
    physical, jump = -1, 0
    for frame in frames:
        chain.append(frame)
        if not frame.get("inlined"):
            physical, jump = (physical, jump + 1) if frame.get("tail_call") else (physical + 1, 0)
            places.update({(physical, jump, depth): call for depth, call in enumerate(reversed(chain))})
            chain = []
    return places


def compare_thread(their_frames: list[Json], our_frames: list[Json]) -> list[str]:
    theirs = by_place(their_frames)
    ours = by_place([frame for frame in our_frames if frame["kind"] == "native"])
    problems = []
    for place, frame in theirs.items():
        if frame["tail_call"]:
            # It gives that frame the name and variables of the innermost one.
            place = max((key for key in ours if key[:2] == place[:2]), default=place)
            counts["tail calls"] += 1
            problems += [] if place in ours else [f"NO TAIL CALL {frame['function']}"]
        problems += compare_frame(frame, ours.get(place))
    return problems


def main() -> None:
    with open(sys.argv[1]) as their_file, open(sys.argv[2]) as our_file:
        theirs, ours = json.load(their_file), json.load(our_file)
    problems = [line for thread in ours["threads"]
                for line in compare_thread(theirs[str(thread["tid"])], thread["frames"])]
    print(*problems, sep="\n")
    print(f"{counts['shown']} of {counts['scalars']} scalars, {counts['parts']} parts, "
          f"{counts['tail calls']} tail calls, {counts['overwritten']} overwritten")
    sys.exit(bool(problems))


main()
