"""check_samples.py KIND PROGRAM < JSON: counts samples of a busy.* program, and prints wrong ones.

Each function of the program is a single line, so the source says which stacks are possible.
"""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import Any

Frame = dict[str, Any]


def problem(frames: list[Frame], program: str, lines: list[str], defined: dict[str, int]) -> str | None:
    if not frames or "main" not in frames[-1]["function"]:
        return "does not start at the main program"
    for frame, caller in zip(frames, frames[1:]):
        name = re.split(r"[#: ]", frame["function"])[-1]
        if frame.get("file") != program and not frame["function"].startswith("main::"):
            continue
        if name not in defined:
            continue
        if (frame.get("file", program), frame.get("line", defined[name])) != (program, defined[name]):
            return f"{name} is not at that line"
        is_block = " in " in frame["function"]
        if not is_block and (caller.get("file") != program
                             or ("line" in caller and name not in lines[caller["line"] - 1])):
            return f"{name} is not called there"
    return None


def main() -> None:
    kind, program = sys.argv[1:]
    lines = Path(program).read_text().splitlines()
    defined = {match[1]: number for number, line in enumerate(lines, 1)
               if (match := re.match(r"(?:def|function|sub) (\w+)", line))}
    samples = incomplete = impossible = compiled = 0
    for line in sys.stdin:
        thread = json.loads(line)["threads"][0]
        frames = [frame for frame in thread["frames"] if frame["kind"] == kind]
        samples += 1
        compiled += any(frame["kind"] == "stub" for frame in thread["frames"])
        if thread["end"] != "complete":
            incomplete += 1
        elif reason := problem(frames, program, lines, defined):
            impossible += 1
            print(reason, [(frame["function"], frame.get("line")) for frame in frames], file=sys.stderr)
    print(json.dumps({"samples": samples, "incomplete": incomplete, "impossible": impossible,
                      "compiled": compiled}))


main()
