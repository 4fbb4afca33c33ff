"""dotnet.py OURS.json OUTPUT: compares a snapshot of Scenes.dll with the traces that it printed."""

import json
import sys

# Frames of the exception dispatcher, and of what threw, are on the stack but in no trace.
DISPATCHING = {"Catch", "Fault", "Finally"}


def ours_of(thread):
    frames = [frame for frame in thread["frames"] if frame["kind"] == "dotnet"]
    assert all("function" in frame for frame in frames), frames
    start = [frame["function"] for frame in frames].index("Sample.Scenes.Park") + 1
    return [
        (frame["function"] + frame.get("signature", "()"), frame.get("bytecode_offset", -1),
         frame.get("file", ""), frame.get("line", 0), frame.get("approximate", False))
        for frame in frames[start:] if frame.get("wrapper") != "il-stub"
    ]


def same(ours, theirs):
    # .NET 10 gives offset 0 for code with no mapping, where 8 and 9 give the nearest, as we do.
    if ours[4] and theirs[1] == 0:
        return ours[0] == theirs[0]
    # .NET 8 loses the line of a dynamic method's caller.
    if theirs[0] == "Sample.Scenes.Dynamic()" and not theirs[2]:
        return ours[:2] == theirs[:2]
    return ours[:4] == theirs


def main():
    threads = {thread["tid"]: thread for thread in json.load(open(sys.argv[1]))["threads"]}
    traces, count = {}, 0
    for line in open(sys.argv[2], encoding="utf-8"):
        kind, *fields = line.rstrip("\n").split("\t")
        if kind == "frame":
            traces.setdefault(fields[0], []).append((fields[4], int(fields[1]), fields[2], int(fields[3])))
        elif kind == "thread":
            name, thread = fields[0], threads[int(fields[1])]
            ours, theirs = ours_of(thread), traces[name]
            if name in DISPATCHING:
                rest = iter(ours)
                agree = all(any(same(frame, wanted) for frame in rest) for wanted in theirs)
            else:
                agree = len(ours) == len(theirs) and all(map(same, ours, theirs))
            if agree and thread.get("name") == name and thread["end"] == "complete":
                count += 1
            else:
                print(name, thread.get("name"), thread["end"], "ours:", *ours, "theirs:", *theirs, sep="\n  ")
    print(count, "threads agree")


main()
