"""Checks btkit's JSON for a Go program against the runtime's own dump, and against its code.

    go.py dump DUMP JSON          every goroutine has the dump's state, frames and creator
    go.py common DUMP JSON        the same for 80% of them: a server's may run in between
    go.py calls PROGRAM SAMPLES   every caller in the samples can call its callee
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
# On a goroutine's stack, these take the place of the function that left it.
STAND_INS = ("gogo", "runtime.systemstack_switch")


@dataclass
class Goroutine:
    state: str
    frames: list[str] = field(default_factory=list)
    origin: str | None = None
    creator: int | None = None


def plain(function: str) -> str:
    """As a traceback prints it."""
    function = re.sub(r"\[.*\]", "[...]", function)
    return "panic" if function == "runtime.gopanic" else function


def read_dump(path: str) -> dict[int, Goroutine]:
    """What SIGQUIT prints with GOTRACEBACK=system, which hides no frame."""
    goroutines: dict[int, Goroutine] = {}
    with open(path, encoding="utf-8") as dump:
        sections = dump.read().split("\n\n")
    for section in sections:
        header = re.search(r"^goroutine ([1-9]\d*) .*?\[([^],]*).*:\n", section, re.M)
        if not header:
            continue
        goroutine = goroutines.setdefault(int(header[1]), Goroutine(header[2]))
        if goroutine.frames:
            continue
        for call, place in re.findall(r"^(\S.*)\n\t(\S+:\d+)", section[header.end():], re.M):
            if created := re.fullmatch(r"created by .*?(?: in goroutine (\d+))?", call):
                goroutine.origin = place
                goroutine.creator = int(created[1]) if created[1] else None
            else:
                goroutine.frames.append(f"{plain(call[:call.rindex('(')])} {place}")
    return goroutines


def read_task(task: Json) -> Goroutine:
    frames = [f"{plain(frame['function'])} {frame['file']}:{frame['line']}" for frame in task["frames"]]
    origin = task.get("created_by", {})
    return Goroutine(task.get("wait_reason", task["state"]), frames,
                     f"{origin['file']}:{origin['line']}" if "file" in origin else None, origin.get("task"))


def trim_system_call(ours: Goroutine, theirs: Goroutine) -> None:
    """The dump starts where the runtime was told of the call, and btkit where the thread is."""
    ours.frames = ours.frames[-len(theirs.frames):]
    for frames in ours.frames, theirs.frames:
        frames[0] = frames[0].rsplit(":", 1)[0]


def check_dump(dump: str, snapshot: str, share_that_may_differ: float = 0) -> bool:
    theirs = read_dump(dump)
    with open(snapshot, encoding="utf-8") as text:
        tasks = json.load(text)["tasks"]
    ours = {task["id"]: read_task(task) for task in tasks}
    for task in tasks:
        if task["state"] == "syscall" and task["id"] in theirs:
            trim_system_call(ours[task["id"]], theirs[task["id"]])
    different = [number for number in sorted(ours.keys() | theirs.keys()) if ours.get(number) != theirs.get(number)]
    for number in different:
        print(f"goroutine {number}:\n  btkit {ours.get(number)}\n  Go    {theirs.get(number)}")
    allowed = {"complete", "changing"} if share_that_may_differ else {"complete"}
    incomplete = sum(task["end"] not in allowed for task in tasks)
    print(f"{len(theirs)} goroutines, {len(different)} differ, {incomplete} incomplete")
    return len(different) <= share_that_may_differ * len(theirs) and not incomplete


def read_code(program: str) -> tuple[dict[int, str | None], dict[str, set[str]], set[int]]:
    """The callee before each return address (None if indirect), the jumps out of each function,
    and where instructions start."""
    listing = subprocess.run(["objdump", "-d", "--no-show-raw-insn", program], check=True,
                             capture_output=True, text=True).stdout
    callees: dict[int, str | None] = {}
    jumps: dict[str, set[str]] = {}
    starts: set[int] = set()
    function = ""
    pending: list[str | None] = []
    for line in listing.replace(".abi0", "").splitlines():
        if line.endswith(">:"):
            function = line[line.index("<") + 1:-2]
        elif ":\t" in line:
            place, instruction = line.split(":\t", 1)
            starts.add(int(place, 16))
            if pending:
                callees[int(place, 16)] = pending.pop()
            if instruction.startswith(("call", "j")):
                direct = re.match(r"\w+ +[0-9a-f]+ <(.*?)(\+0x\w+)?>$", instruction)
                target = direct[1] if direct and "@plt" not in direct[1] else None
                if instruction.startswith("call"):
                    pending.append(target)
                elif target != function:
                    jumps.setdefault(function, set()).add(target or "*")
    return callees, jumps, starts


def can_reach(jumps: dict[str, set[str]], start: str, end: str) -> bool:
    reached, left = {start}, [start]
    while left:
        new = jumps.get(left.pop(), set()) - reached
        reached |= new
        left += new
    return bool(reached & {end, "*"})


def check_calls(program: str, samples: str) -> bool:
    callees, jumps, starts = read_code(program)
    total = complete = 0
    impossible: set[str] = set()
    with open(samples, encoding="utf-8") as lines:
        threads = [thread for line in lines for thread in json.loads(line)["threads"]]
    for thread in threads:
        total += 1
        complete += thread["end"] == "complete"
        frames = [frame for frame in thread["frames"] if not frame.get("inlined")]
        for callee, caller in zip(frames, frames[1:]):
            if not caller.get("module", "").endswith(program) or "signal" in caller["flags"]:
                continue
            address, name = int(caller["offset"], 16), callee.get("function", "?")
            if "interrupted" in caller["flags"] or caller["function"] == "runtime.goexit":
                possible = address in starts
            else:
                target = callees.get(address, "")
                possible = target is None or can_reach(jumps, target, name) or name in STAND_INS
            if not possible:
                impossible.add(f"{caller['function']} at {address:#x} cannot call {name}")
    print(*sorted(impossible), f"{total} stacks, {total - complete} incomplete, {len(impossible)} impossible", sep="\n")
    return not impossible and complete >= 0.995 * total


if __name__ == "__main__":
    check, first, second = sys.argv[1:]
    passed = check_calls(first, second) if check == "calls" else check_dump(first, second, 0.2 * (check == "common"))
    sys.exit(0 if passed else 1)
