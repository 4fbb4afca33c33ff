"""compare_jstack.py JSTACK JSON: fails unless both show the same threads, states, frames and locks."""

import json
import re
import sys


def plain(function):
    """Before JDK 15 the number after an anonymous class's name is not part of the name."""
    return function if hidden_names else re.sub(r"/(0x)?[0-9a-f]+\.", ".", function)


def held_in_jstack(block):
    """The classes of each frame's monitors. jstack also lists the one that wait() has given up."""
    released = re.findall(r"- waiting (?:on|to re-lock in wait\(\)) <(\w+)>", block)
    frames = [re.findall(r"- locked <(\w+)> \(a (\S+?)(?: for .*)?\)", lines) for lines in block.split("\n\tat ")[1:]]
    if "java.lang.Object.wait" in block and not released:
        released = [address for locks in frames for address, _ in locks][:1]
    return [[name.replace("[I", "int[]") for address, name in locks if address not in released] for locks in frames]


def read_jstack(text):
    threads = {}
    for block in text.split("\nFound ")[0].split("\n\n"):
        header = re.match(r'"(.*)" #\d+ .*nid=(\w+)', block)
        state = re.search(r"Thread.State: (.*)", block)
        if header and state:
            frames = []
            for function, place in re.findall(r"^\tat (.*)\((.*)\)$", block, re.M):
                file, _, line = place.rpartition("/")[2].partition(":")
                frames.append((plain(function), file if line else None, int(line or 0)))
            lock = re.search(r"- (?:waiting to lock|parking to wait for) +<(\w+)> \(a (.*)\)", block)
            threads[int(header[2], 0)] = (header[1], state[1], frames, lock, held_in_jstack(block))
    return threads


def java_frames(thread):
    return [(plain(frame["function"]), frame.get("file") if "line" in frame else None, frame.get("line", 0))
            for frame in thread["frames"] if frame["kind"] == "java"]


text = open(sys.argv[1], encoding="utf-8").read()
hidden_names = not re.search(r"VM \((25\.\d+-b|9|1[0-4])", text)
ours = {thread["tid"]: thread for thread in json.load(open(sys.argv[2], encoding="utf-8"))["threads"]}
problems = [f"{thread['name']}: ends {thread['end']}" for thread in ours.values() if thread["end"] != "complete"]
compared = 0
for tid, (name, state, frames, lock, held) in read_jstack(text).items():
    if not frames:
        continue
    thread = ours[tid]
    compared += 1
    pairs = [("state", state, thread.get("runtime_state")), ("frames", frames, java_frames(thread))]
    pairs.append(("locked", held, [[monitor["type"] for monitor in frame.get("locked", [])]
                                   for frame in thread["frames"] if frame["kind"] == "java"]))
    # jstack garbles a character that straddles two of its reads.
    if "\ufffd" not in name:
        pairs.append(("name", name, thread["name"]))
    if lock:
        pairs.append(("lock", lock[2].replace("[I", "int[]"), thread.get("waits_for", {}).get("type")))
    problems += [f"{name}: {what}:\n  jstack {theirs}\n  btkit  {mine}" for what, theirs, mine in pairs if theirs != mine]
    problems += [f"{name}: approximate {frame}" for frame in thread["frames"] if frame.get("approximate")]
print("\n".join(problems) or f"{compared} threads agree")
sys.exit(bool(problems) or compared < 20)
