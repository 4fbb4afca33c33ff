"""compare.py TRACES SNAPSHOT: each trace that scenes.js printed must be one thread's frames.

Prints each scene's tiers, as `scene function tier`.
"""
import json
import sys


def of_v8(frame):
    name = frame["function"]
    if (frame["file"] or "").startswith("wasm:"):
        return name, frame["file"]
    return name, frame["file"], frame["line"], frame["column"]


def of_ours(frame):
    name = frame.get("function", "?")
    if frame.get("file", "").startswith("wasm:"):
        return None if name.startswith("wasm-function[") else name.removeprefix("$"), frame["file"]
    return name, frame.get("file"), frame.get("line"), frame.get("column")


def agree(expected, found):
    """V8 adds `get ` to an accessor's name, `$` to a WebAssembly one, and has none where we infer."""
    name = (expected[0] or "").removeprefix("get ").removeprefix("$")
    return expected[1:] == found[1:] and name == ("" if found[0] in (None, "<anonymous>") else found[0].removeprefix("get "))


threads = json.load(open(sys.argv[2]))["threads"]
incomplete = [thread["end"] for thread in threads if thread["end"] != "complete"]
stacks = []
for thread in threads:
    frames = [frame for frame in thread["frames"] if frame["kind"] == "js"]
    if frames:
        assert [frame["function"] for frame in frames[:2]] == ["wait", "gate"], frames[:2]
        stacks.append(frames[2:])

traces = [json.loads(line) for line in open(sys.argv[1]) if line.startswith("{")]
assert len(traces) == len(stacks) >= 10, (len(traces), len(stacks))
failed = False
for trace in traces:
    expected = [of_v8(frame) for frame in trace["frames"]]
    score = lambda stack: sum(agree(left, of_ours(right)) for left, right in zip(expected, stack))
    best = max(stacks, key=score)
    if score(best) != len(expected) or len(best) != len(expected):
        failed = True
        print("MISMATCH", trace["scene"], len(expected), len(best))
        for left, right in zip(expected, best):
            if not agree(left, of_ours(right)):
                print("  ", left, of_ours(right))
    for frame in best:
        print(trace["scene"], frame["function"], frame.get("tier"), *(["inlined"] if frame.get("inlined") else []))
assert not incomplete, incomplete
sys.exit(failed)
