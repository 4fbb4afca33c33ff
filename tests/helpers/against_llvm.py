"""against_llvm.py STREAM JSON: checks each native frame's inline chain against llvm-symbolizer."""

import json
import os
import subprocess
import sys

import msgpack


def chains(snapshot, biases):
    """Yields (module, file address, frames) for each physical native frame."""
    for thread in snapshot["threads"]:
        chain = []
        for frame in (frame for frame in thread["frames"] if frame["kind"] == "native"):
            chain.append(frame)
            if not frame.get("inlined"):
                before = 0 if "interrupted" in frame.get("flags", []) else 1
                yield frame["module"], int(frame["pc"], 16) - biases[frame["module"]] - before, chain
                chain = []


def place(file, line):
    return (os.path.normpath(file), line) if line else None


def aliases(module, name):
    """Symbols at the same address as `name`: either tool may prefer any of them."""
    tables = subprocess.run(["eu-nm", "-C", "-f", "posix", "--defined-only", "-D", module], text=True, capture_output=True)
    rows = [line.rsplit(" ", 3) for line in tables.stdout.splitlines()]
    addresses = {row[2] for row in rows if row[0] == name}
    return {row[0] for row in rows if len(row) == 4 and row[2] in addresses}


def main(stream_path, json_path):
    with open(stream_path, "rb") as stream:
        module_lists = [body["modules"] for kind, body in msgpack.Unpacker(stream) if kind == "modules"]
    ours = {}
    with open(json_path) as lines:
        for line, modules in zip(lines, module_lists):
            biases = {module["path"]: module.get("bias", 0) for module in modules}
            for module, address, chain in chains(json.loads(line), biases):
                ours[module, address] = chain

    queries = "".join(f'"{module}" {address:#x}\n' for module, address in ours)
    answers = subprocess.run(["llvm-symbolizer-22", "--output-style=JSON"], input=queries, text=True, capture_output=True, check=True)
    wrong = 0
    for ((module, address), chain), answer in zip(ours.items(), answers.stdout.splitlines(), strict=True):
        theirs = json.loads(answer)["Symbol"]
        same = len(chain) == len(theirs)
        for frame, other in zip(chain, theirs):
            same &= place(frame.get("file"), frame.get("line")) == place(other["FileName"], other["Line"])
            name = frame.get("function", "")
            same &= name.replace(" ", "") == other["FunctionName"].replace(" ", "") or name in aliases(module, other["FunctionName"])
        if not same:
            wrong += 1
            print(f"{module} {address:#x}:\n  ours {chain}\n  llvm {theirs}")
    if wrong:
        sys.exit(f"{wrong} of {len(ours)} differ")
    print(f"{len(ours)} addresses agree, {sum(len(chain) > 1 for chain in ours.values())} with inlines")


main(*sys.argv[1:])
