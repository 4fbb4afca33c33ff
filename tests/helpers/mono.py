"""Compares btrender's JSON with what Mono says of itself: mono.py dump|offsets|lines JSON OUTPUT."""

import json
import re
import sys
from itertools import takewhile

DUMP_FRAME = re.compile(r"  at (.*?) (?:<0x(\w+)>|\[0x(\w+)\] in (.*):(\d+))\s*$")
TRACE_FRAME = re.compile(r"\s+at .*? \[0x\w+\] in (/.*):(\d+)\s*$")


def managed_frames(path):
    with open(path, encoding="utf-8") as file:
        threads = json.load(file)["threads"]
    # A thread with no name of its own inherits that of the main thread, which comes first.
    return {thread.get("name"): [frame for frame in thread["frames"] if frame["kind"] == "mono"]
            for thread in reversed(threads)}


def sections(text, heading):
    """The lines under each heading, by the thread's name."""
    parts = re.split(heading, text, flags=re.MULTILINE)
    return {name: body.splitlines() for name, body in zip(parts[1::2], parts[2::2])}


def as_dumped(frame, like):
    """With a line, the dump rounds the IL offset down, so only one of the two can be compared."""
    wrapper = f"(wrapper {frame['wrapper']}) " if "wrapper" in frame else ""
    name = f"{wrapper}{frame.get('function')} {frame.get('signature')}".replace(":", ".")
    if like and like[1] == "line":
        return name, "line", frame.get("file"), frame.get("line")
    if "bytecode_offset" in frame:
        return name, "il", frame["bytecode_offset"]
    return name, "native", frame.get("native_offset")


def parse_dump(lines):
    for match in filter(None, map(DUMP_FRAME.match, lines)):
        name, native, il, file, line = match.groups()
        if name == "<unknown>":
            continue
        if native:
            yield name, "native", int(native, 16)
        elif line != "0":
            yield name, "line", file, int(line)
        else:
            yield name, "il", int(il, 16)


def compare_dump(ours, text):
    dumped = sections(text.partition("Full thread dump:")[2], r'^"(.*?)"')
    for name in sections(text, r"^trace (.*)$"):
        expected = list(parse_dump(dumped.get(name, [])))
        likes = expected + [None] * len(ours[name])
        yield name, expected, [as_dumped(frame, like) for frame, like in zip(ours[name], likes)]


def compare_offsets(ours, text):
    """The dump shows an interpreted frame as only its offset, and stops at one that has none."""
    dumped = sections(text.partition("Full thread dump:")[2], r'^"(.*?)"')
    for name in sections(text, r"^trace (.*)$"):
        offsets = re.findall(r"at <unknown> <0x(?!ffffffff)(\w+)>", "\n".join(dumped.get(name, [])))
        found = [frame.get("native_offset") for frame in ours[name] if frame["tier"] == "interpreted"]
        if name.startswith("Filter"):  # the dump goes on to list the thread again, from the throw
            offsets = offsets[:len(found)]
        yield name, [int(offset, 16) for offset in offsets], list(takewhile(lambda offset: offset is not None, found))


def compare_lines(ours, text):
    """The trace was taken inside Park, so the two agree from its caller outwards."""
    for name, lines in sections(text.partition("Full thread dump:")[0], r"^trace (.*)$").items():
        traced = [(match[1], int(match[2])) for match in map(TRACE_FRAME.match, lines) if match]
        traced = [place for place in traced if place[0].endswith("/Scenes.cs")]
        found = [(frame["file"], frame["line"]) for frame in ours[name] if frame.get("file", "").endswith("/Scenes.cs")]
        if name.startswith("Filter") and ours[name][0]["tier"] == "interpreted":  # as in the dump
            traced = traced[:len(found)]
        if name.startswith("SecondDomain"):  # a trace has lines for its own domain only
            found = found[:-1]
        yield name, traced[1:], found[1:]


def main(mode, json_path, output_path):
    with open(output_path, encoding="utf-8") as file:
        text = file.read()
    compare = {"dump": compare_dump, "offsets": compare_offsets, "lines": compare_lines}[mode]
    results = list(compare(managed_frames(json_path), text))
    wrong = [result for result in results if not result[1] or result[1] != result[2]]
    for name, expected, actual in wrong:
        print(f"{name}: Mono says", *expected, "and btkit", *actual, sep="\n  ")
    print(f"{len(results) - len(wrong)} threads agree, with {sum(len(result[1]) for result in results)} frames")
    return 1 if wrong or not results else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
