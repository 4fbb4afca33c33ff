#!/usr/bin/env bash
# Images of x86-64 memory with an exception, a panic, glibc's message and a signal frame.
set -euo pipefail

python3 - "$1" <<'PYTHON'
import struct
import sys
from pathlib import Path

BASE = 0x10000


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def write(name: str, choices: list[int], pieces: dict[int, bytes]) -> None:
    memory = bytearray(0x2000)
    for offset, piece in pieces.items():
        memory[offset : offset + len(piece)] = piece
    Path(sys.argv[1], name).write_bytes(bytes(choices).ljust(8, b"\0") + memory)


FRAMES = {0x1000: b"\x53\x48\x89\xfb\x48\x83\xec\x40\xe8\0\0\0\0\xe8\0\0\0\0\x48\x83\xc4\x48\xc3",
          0x148: words(BASE + 0x100D)}
write("exception", [0, 0, 0, 1], {
    0x78: words(BASE + 0x400, BASE + 0x80), 0x400: words(BASE + 0x500), 0x450: b"\0++CCUNG",
    0x470: words(BASE + 0x600, BASE + 0x700), 0x500: words(BASE + 0x548, BASE + 0x780, BASE + 0x520),
    0x520: words(0, BASE + 0x790), 0x540: words(BASE + 0x560), 0x560: words(0, BASE + 0x7A0),
    0x610: words(BASE + 0x1100), 0x700: b"text", 0x780: b"4Fail", 0x790: b"St9exception",
    0x7A0: b"N10__cxxabiv120__si_class_type_infoE", 0x1100: b"\x74\x04\x48\x8b\x47\x08\xc3"})
write("panic", [0, 0, 0, 3, 13], FRAMES | {
    0x108: words(BASE + 0x400, BASE + 0x420, BASE + 0x440), 0x400: words(BASE + 0x700, 4),
    0x420: words(0, 16, 8), 0x440: words(BASE + 0x710, 4, 7), 0x700: b"text", 0x710: b"a.rs"})
write("python", [0, 0, 0, 0, 13], FRAMES | {0x230: b"function"})
write("glibc", [0, 0, 0, 2], {0: b"\0\x10\0\0free(): text\n", 0x1800: words(BASE)})
write("signal", [0, 0, 0, 2], {
    0x1000: b"\x48\xc7\xc0\x0f\0\0\0\x0f\x05\x8b\x00", 0x1A0: words(BASE + 0x800, BASE + 0x1009),
    0x1C8: words(14), 0x230: words(11, 1)})
PYTHON
