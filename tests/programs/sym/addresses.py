"""addresses.py FILE COUNT: prints random addresses in the file's .text, or all if COUNT is "all"."""

import random
import re
import subprocess
import sys


def text_section(path: str) -> range:
    listing = subprocess.run(["readelf", "--sections", "--wide", path], capture_output=True, text=True).stdout
    match = re.search(r"\] \.text +\w+ +(\w+) \w+ (\w+)", listing)
    if not match:
        sys.exit(f"{path} has no .text")
    start, size = (int(field, 16) for field in match.groups())
    return range(start, start + size)


if __name__ == "__main__":
    text = text_section(sys.argv[1])
    chosen = text if sys.argv[2] == "all" else random.Random(1).choices(text, k=int(sys.argv[2]))
    print("\n".join(map(hex, chosen)))
