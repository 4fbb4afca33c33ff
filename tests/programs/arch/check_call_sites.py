"""check_call_sites.py TOOL ARCHITECTURE TRIPLE LIBRARY: at each call in a library, sets the frame
size that the instruction analysis finds beside the one in the compiler's tables, as binutils reads
them. Prints the counts as JSON, with and without the function's bounds.
"""

import json
import re
import subprocess
import sys
from bisect import bisect_right
from collections import Counter
from typing import NamedTuple

CALL = re.compile(r"^ *([0-9a-f]+):\t(call|blr?)\s+(\S+).*\n *([0-9a-f]+):", re.MULTILINE)
FUNCTION = re.compile(r"FDE cie=\S+ pc=([0-9a-f]+)\.\.([0-9a-f]+)")
ROW = re.compile(r"([0-9a-f]+) (\S+) +(?:\S+ +)*$")
STACK_POINTER_RULE = re.compile(r"[re]?sp\+(\d+)")


class Row(NamedTuple):
    address: int
    start: int
    end: int
    size: int | None  # None where the frame is not described in terms of sp


def output(*command: str, text: str = "") -> str:
    return subprocess.run(command, input=text, check=True, text=True, stdout=subprocess.PIPE).stdout


def read_rows(triple: str, library: str) -> list[Row]:
    rows: list[Row] = []
    start = end = 0
    for line in output(f"{triple}-readelf", "-wN", "-wF", library).splitlines():
        if function := FUNCTION.search(line):
            start, end = int(function[1], 16), int(function[2], 16)
        elif " CIE" in line:
            start = end = 0
        elif end and (row := ROW.match(line)):
            rule = STACK_POINTER_RULE.fullmatch(row[2])
            rows.append(Row(int(row[1], 16), start, end, int(rule[1]) if rule else None))
    return sorted(rows, key=lambda row: row.address)


def main() -> None:
    tool, architecture, triple, library = sys.argv[1:]
    rows = read_rows(triple, library)
    calls = CALL.findall(output(f"{triple}-objdump", "-d", "--no-show-raw-insn", library))
    # A call through a register could have led anywhere, so it tells the analysis nothing.
    anywhere = next(after for _, _, target, after in calls if re.match(r"\*%|x\d", target))
    sites: list[tuple[int, Row]] = []
    for address, _, _, after in calls:
        row = rows[bisect_right(rows, int(address, 16), key=lambda row: row.address) - 1]
        if row.size and row.start <= int(address, 16) < row.end:
            sites.append((int(after, 16), row))

    report: dict[str, Counter[str]] = {"symbols": Counter(), "stripped": Counter()}
    for name, counts in report.items():
        known = name == "symbols"
        lines = (f"{pc} {-(row.size or 0) % 16} {row.start * known} {row.end * known}\n" for pc, row in sites)
        sizes = output(tool, architecture, library, f"0x{anywhere}", text="".join(lines)).split()
        for (pc, row), size in zip(sites, sizes, strict=True):
            verdict = {str(row.size): "right", "none": "declined", "root": "root"}.get(size, "wrong")
            counts[verdict] += 1
            if verdict == "wrong":
                print(f"{name}: {pc:x} has {row.size}, not {size}", file=sys.stderr)
    print(json.dumps(report))


if __name__ == "__main__":
    main()
