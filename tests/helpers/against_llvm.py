"""against_llvm.py STREAM JSON: checks each native frame's inline chain against llvm-symbolizer.

Its names go through c++filt, since the two demanglers spell lambdas differently, and lose the
suffix of a compiler's clone. Where one address has several symbols, any of them will do.
"""

import functools
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator

import msgpack

Frames = list[dict]


def output_of(*command: str, given: str = "") -> str:
    return subprocess.run(command, input=given, text=True, capture_output=True, check=True).stdout


def chains(snapshot: dict, biases: dict[str, int]) -> Iterator[tuple[str, int, Frames]]:
    """Yields the module, file address and frames of each physical native frame."""
    for thread in snapshot["threads"]:
        chain = []
        for frame in (frame for frame in thread["frames"] if frame["kind"] == "native"):
            chain.append(frame)
            if not frame.get("inlined"):
                before = 0 if "interrupted" in frame.get("flags", []) else 1
                yield frame["module"], int(frame["pc"], 16) - biases[frame["module"]] - before, chain
                chain = []


def place(file: str, line: int) -> tuple[str, int] | None:
    return (os.path.normpath(file), line) if line else None


def plain(name: str) -> str:
    return re.sub(r"\.(cold|part|isra|constprop|lto_priv)\b.*|@.*", "", name)


@functools.cache
def symbols(module: str) -> list[list[str]]:
    """The address and name of each symbol, in the module and in its debug file."""
    build_id = re.search(r"Build ID: (..)(\w+)", output_of("readelf", "--notes", module))
    debug_file = "/usr/lib/debug/.build-id/{}/{}.debug".format(*build_id.groups())
    listing = output_of("nm", "--defined-only", "--demangle", debug_file if os.path.exists(debug_file) else module)
    return [line.split(" ", 2)[::2] for line in listing.splitlines()]


def are_aliases(module: str, *names: str) -> bool:
    left, right = ({address for address, symbol in symbols(module) if plain(symbol) == name} for name in names)
    return bool(left & right)


def agree(module: str, ours: Frames, theirs: Frames) -> bool:
    names = output_of("c++filt", "--no-verbose", given="".join(plain(frame["FunctionName"]) + "\n" for frame in theirs))
    return len(ours) == len(theirs) and all(
        place(frame.get("file"), frame.get("line")) == place(other["FileName"], other["Line"])
        and (frame.get("function", "") == name or are_aliases(module, frame.get("function", ""), name))
        for frame, other, name in zip(ours, theirs, names.splitlines(), strict=True))


def main(stream_path: str, json_path: str) -> None:
    with open(stream_path, "rb") as stream:
        module_lists = [body["modules"] for kind, body in msgpack.Unpacker(stream) if kind == "modules"]
    ours = {}
    with open(json_path) as lines:
        for line, modules in zip(lines, module_lists):
            biases = {module["path"]: module.get("bias", 0) for module in modules}
            for module, address, chain in chains(json.loads(line), biases):
                ours[module, address] = chain

    questions = "".join(f'"{module}" {address:#x}\n' for module, address in ours)
    answers = output_of("llvm-symbolizer-22", "--no-demangle", "--output-style=JSON", given=questions)
    wrong = 0
    for ((module, address), chain), answer in zip(ours.items(), answers.splitlines(), strict=True):
        theirs = json.loads(answer)["Symbol"]
        if not agree(module, chain, theirs):
            wrong += 1
            print(f"{module} {address:#x}:\n  ours {chain}\n  llvm {theirs}")
    if wrong:
        sys.exit(f"{wrong} of {len(ours)} differ")
    print(f"{len(ours)} addresses agree, {sum(len(chain) > 1 for chain in ours.values())} with inlines")


main(*sys.argv[1:])
