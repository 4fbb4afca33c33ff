"""agreement.py ADDRESSES FILE [REFERENCE]: sets `btsym -e FILE` beside llvm-symbolizer on REFERENCE.

Two answers agree when every function, file and line of their inline chains does. Names are
compared mangled, and two symbols at one address count as the same function. Prints the first
differences, then "AGREED of TOTAL agree, N with lines, N inlined"; fails below 99.9%.
"""

import os
import re
import subprocess
import sys
from collections import defaultdict

Frame = tuple[str, str, str]
LLVM = os.environ.get("LLVM_SYMBOLIZER", "llvm-symbolizer-22")


def answers(command: list[str], addresses: str) -> list[tuple[str, list[Frame]]]:
    with open(addresses) as questions:
        output = subprocess.run(command, stdin=questions, stdout=subprocess.PIPE, text=True, check=True).stdout
    result: list[tuple[str, list[Frame]]] = []
    lines = iter(output.splitlines())
    for line in lines:
        if line.startswith("0x"):
            result.append((line, []))
        else:
            file, _, number = re.sub(r" \(discriminator \d+\)$", "", next(lines)).rpartition(":")
            result[-1][1].append((line.partition("@")[0], file, number.replace("?", "0")))
    return result


def symbol_addresses(path: str) -> dict[str, set[str]]:
    found = defaultdict(set)
    for line in subprocess.run(["nm", "--defined-only", path], capture_output=True, text=True).stdout.splitlines():
        address, _, name = line.split(" ", 2)
        found[name.partition("@")[0]].add(address)
    return found


def main(addresses: str, path: str, reference: str) -> bool:
    ours = answers(["btsym", "-afi", "-e", path], addresses)
    theirs = answers([LLVM, "--output-style=GNU", "--no-demangle", "-a", "--obj", reference], addresses)
    symbols = symbol_addresses(reference)

    def agree(left: list[Frame], right: list[Frame]) -> bool:
        return left == right or (left[:-1] == right[:-1] and left[-1][1:] == right[-1][1:]
                                 and bool(symbols[left[-1][0]] & symbols[right[-1][0]]))

    differences = [(address, left, right)
                   for (address, left), (_, right) in zip(ours, theirs, strict=True) if not agree(left, right)]
    for address, left, right in differences[:int(os.environ.get("SHOW", "5"))]:
        print(f"{address}\n  btsym {left}\n  llvm  {right}")
    print(f"{len(ours) - len(differences)} of {len(ours)} agree,",
          f"{sum(chain[0][2] != '0' for _, chain in ours)} with lines,",
          f"{sum(len(chain) > 1 for _, chain in ours)} inlined")
    return len(differences) * 1000 <= len(ours)


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1], sys.argv[2], sys.argv[-1]))
