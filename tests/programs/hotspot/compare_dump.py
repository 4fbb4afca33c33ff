"""compare_dump.py DUMP JSON: fails unless btkit's tasks are the virtual threads of jcmd's JSON dump."""

import json
import re
import sys

# The dump leaves out these frames, which the JDK marks as hidden.
HIDDEN = re.compile(r"\$\$Lambda|Continuation\.(enter|enter0|yield|yield0)$|Thread\.runWith$|\.yieldContinuation$"
                    r"|VThreadContinuation\$1\.run$|^java\.lang\.invoke\.|AccessorImpl\.invoke|Accessor\.invokeImpl$")


def dumped_frame(text):
    function, place = re.fullmatch(r"(?:[\w.]+/)?(.*)\((.*)\)", text).groups()
    return function, int(place.partition(":")[2] or 0)


def visible(frames):
    return [frame for frame in frames if not HIDDEN.search(frame[0])]


def class_of(description):
    return description.partition("@")[0].replace("[I", "int[]")


def expected(thread):
    """JDK 21 gives nothing but the name and the frames."""
    facts = {"name": thread["name"], "end": "complete", "frames": visible(map(dumped_frame, thread["stack"]))}
    if "state" in thread:
        awaited = thread.get("blockedOn") or thread.get("waitingOn") or thread.get("parkBlocker", {}).get("object")
        held = [lock for frame in thread.get("monitorsOwned", []) for lock in frame["locks"] if lock != awaited]
        facts |= {"state": thread["state"], "awaited": awaited and class_of(awaited), "held": list(map(class_of, held))}
    return facts


def actual(task):
    return {
        "name": task.get("name", ""),
        "end": task["end"],
        "frames": visible((frame["function"], frame.get("line", 0)) for frame in task["frames"]),
        "state": task.get("state", "").partition(" ")[0],
        "awaited": task.get("waits_for", {}).get("type"),
        "held": [lock["type"] for frame in task["frames"] for lock in frame.get("locked", [])],
    }


with open(sys.argv[1], encoding="utf-8") as dump, open(sys.argv[2], encoding="utf-8") as ours:
    theirs = {int(thread["tid"]): thread for container in json.load(dump)["threadDump"]["threadContainers"]
              for thread in container["threads"] if any("VirtualThread.run" in frame for frame in thread["stack"])}
    snapshots = [{task["id"]: task for task in json.loads(line).get("tasks", [])} for line in ours]

problems = []
for tasks in snapshots:
    problems += [f"#{number} is in only one list" for number in tasks.keys() ^ theirs.keys()]
    for number in tasks.keys() & theirs.keys():
        mine = actual(tasks[number])
        problems += [f"#{number}: {what}:\n  jcmd  {value}\n  btkit {mine[what]}"
                     for what, value in expected(theirs[number]).items() if value != mine[what]]
print("\n".join(problems[:20]) or f"{len(theirs)} virtual threads agree in {len(snapshots)} snapshots")
sys.exit(bool(problems) or not theirs or not snapshots)
