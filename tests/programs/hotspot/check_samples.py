"""check_samples.py JAVAP CLASSPATH THREAD < JSON: checks a thread's sampled stacks against the bytecode.

A frame is impossible if its bytecode offset starts no instruction, or if the frame inside it is a
Java method that the instruction there does not call.
"""

import collections
import json
import re
import subprocess
import sys

javap, classpath, thread_name = sys.argv[1:]
ends = collections.Counter()
calls = {}
tids = set()
stacks = 0
previous = None


def site(frame):
    return frame.get("function"), frame.get("signature"), frame.get("bytecode_offset")


def note_calls(number, frames):
    callee = None
    for frame in frames:
        if frame["kind"] == "java":
            calls.setdefault((site(frame), callee), number)
        callee = frame.get("function") if frame["kind"] == "java" else None


def disassemble(classes):
    """From each function's name to each overload's instructions by offset."""
    listing = subprocess.run([javap, "-c", "-p", "-cp", classpath, *classes], capture_output=True, text=True).stdout
    methods = collections.defaultdict(list)
    for line in listing.splitlines():
        if match := re.match(r"(?:[a-z-]+ )*(?:class|interface) ([\w.$]+)", line):
            owner = match[1]
        elif match := re.match(r"  (?=\S)(?:static \{\}|.*?([\w.$]+)\()", line):
            name = "<init>" if match[1] == owner else match[1] or "<clinit>"
            methods[f"{owner}.{name}"].append(code := {})
        elif match := re.match(r" +(\d+): ([a-z].*)", line):
            code[int(match[1])] = match[2]
    return methods


def may_call(instruction, callee):
    if callee is None or re.search(r"invokedynamic|java/lang/invoke/(Method|Var)Handle\.", instruction):
        return True
    name = callee.rpartition(".")[2]
    return instruction.startswith("invoke") and re.search(rf'[ ."]{re.escape(name)}"?:', instruction)


for number, line in enumerate(sys.stdin, 1):
    for thread in json.loads(line)["threads"]:
        if thread["name"] == thread_name:
            tids.add(thread["tid"])
        # While a full collection moves objects, a thread has only the kernel's name.
        if thread["tid"] in tids:
            stacks += 1
            # A thread that gets no processor is seen at the same place many times in a row.
            ends[thread["end"]] += thread["frames"] != previous
            previous = thread["frames"]
            note_calls(number, thread["frames"])

methods = disassemble({function.rpartition(".")[0] for (function, _, _), _ in calls if function and "/" not in function})
checked = 0
impossible = set()
for ((function, signature, offset), callee), number in calls.items():
    if function is not None and (offset is None or function not in methods or "$Holder." in function):
        continue
    checked += 1
    if not any(offset in code and may_call(code[offset], callee) for code in methods.get(function, [])):
        impossible.add(number)
        print(f"impossible: {function}{signature} at {offset}, calling {callee}, in snapshot {number}", file=sys.stderr)
print(json.dumps({"stacks": stacks, "ends": ends, "checked": checked, "impossible": len(impossible)}))
