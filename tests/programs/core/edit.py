"""edit.py CHANGE CORE: writes a changed copy of a 64-bit little-endian core to standard output."""

from __future__ import annotations

import struct
import sys
from collections.abc import Callable
from pathlib import Path

SEGMENT = struct.Struct("<IIQQQQQQ")
NT_FILE = 0x46494C45
Note = tuple[bytes, int, bytes]

core = Path(sys.argv[2]).read_bytes()
segments = [list(SEGMENT.unpack_from(core, 64 + index * SEGMENT.size))
            for index in range(struct.unpack_from("<H", core, 56)[0])]


def read_notes() -> list[Note]:
    notes = []
    offset, end = segments[0][2], segments[0][2] + segments[0][5]
    while offset < end:
        owner_size, size, kind = struct.unpack_from("<III", core, offset)
        start = offset + 12 + owner_size + -owner_size % 4
        notes.append((core[offset + 12:offset + 12 + owner_size], kind, core[start:start + size]))
        offset = start + size + -size % 4
    return notes


def pad(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


def rebuild(notes: list[Note], extra: int = 0) -> bytes:
    """The extra segments come first, and overflow e_phnum as the kernel's would."""
    packed = b"".join(struct.pack("<III", len(owner), len(data), kind) + pad(owner) + pad(data)
                      for owner, kind, data in notes)
    count = len(segments) + extra
    notes_offset = 64 + count * SEGMENT.size
    shift = notes_offset + len(packed) - segments[1][2]
    table = [[4, 0, notes_offset, 0, 0, len(packed), 0, 4]]
    table += [[1, 4, 0, 0x10000000 + index * 0x2000, 0, 0, 0x1000, 0x1000] for index in range(extra)]
    table += [[*segment[:2], segment[2] + shift, *segment[3:]] for segment in segments[1:]]
    result = bytearray(core[:64] + b"".join(SEGMENT.pack(*row) for row in table) + packed + core[segments[1][2]:])
    if extra:
        struct.pack_into("<Q", result, 40, len(result))
        struct.pack_into("<HHH", result, 56, 0xFFFF, 64, 1)
        result += struct.pack("<32xQII16x", 1, 0, count)
    return bytes(result)


def unterminated() -> bytes:
    def change(kind: int, data: bytes) -> bytes:
        return data[:-1] if kind == NT_FILE else data[:-96] + b"x" * 96 if kind == 3 else data

    return rebuild([(owner.rstrip(b"\0"), kind, change(kind, data)) for owner, kind, data in read_notes()])


def cut_after_thread_stacks() -> bytes:
    """The thread stacks were mapped last, so they lie below every library."""
    stacks = [segment for segment in segments if segment[5] == 256 * 1024]
    return core[:stacks[-1][2] + stacks[-1][5]]


def oversized_note() -> bytes:
    second_thread = core.index(struct.pack("<III5s", 5, 336, 1, b"CORE"), segments[0][2] + 1)
    return core[:second_thread + 4] + b"\xf0\xff\xff\xff" + core[second_thread + 8:]


def small() -> bytes:
    """For fuzzing: no vector registers, and of each segment's zeros only those in the middle."""
    global core
    notes = [note for note in read_notes() if note[0] == b"CORE\0"]
    original, core = core, core[:segments[1][2]]
    for segment in segments[1:]:
        contents = original[segment[2]:segment[2] + segment[5]].rstrip(b"\0")
        skipped = (len(contents) - len(contents.lstrip(b"\0"))) & -0x1000 if len(contents) > 0x10000 else 0
        contents = contents[skipped:] + bytes(-len(contents) % 0x1000)
        segment[2:7] = len(core), segment[3] + skipped, 0, len(contents), segment[6] - skipped
        core += contents
    return rebuild(notes)


def with_arm_notes() -> bytes:
    """What a kernel writes for each thread and qemu does not."""
    notes = []
    for index, note in enumerate(read_notes()):
        notes.append(note)
        if note[1] == 1:
            notes.append((b"LINUX\0", 0x401, struct.pack("<QQ", 0x7000 + index, 0)))
            notes.append((b"LINUX\0", 0x406, struct.pack("<QQ", 0xFF << 48, 0x0F << 48)))
    return rebuild(notes)


def without_program() -> bytes:
    """A static program at a fixed address is all that lies this low."""
    kept = [segment for segment in segments if segment[0] != 1 or segment[3] >= 0x800000]
    table = b"".join(SEGMENT.pack(*segment) for segment in kept)
    return core[:56] + struct.pack("<H", len(kept)) + core[58:64] + table + core[64 + len(table):]


CHANGES: dict[str, Callable[[], bytes]] = {
    "many-segments": lambda: rebuild(read_notes(), extra=70000),
    "no-file-list": lambda: rebuild([note for note in read_notes() if note[1] != NT_FILE]),
    "no-program": without_program,
    "NetBSD": lambda: rebuild([(b"NetBSD-CORE\0", 1, bytes(160))]),
    "FreeBSD": lambda: core[:7] + b"\x09" + core[8:],
    "arm-notes": with_arm_notes,
    "small": small,
    "unterminated": unterminated,
    "cut-after-thread-stacks": cut_after_thread_stacks,
    "oversized-note": oversized_note,
    "riscv": lambda: core[:18] + struct.pack("<H", 243) + core[20:],
    "absurd-segment-count": lambda: rebuild(read_notes(), extra=70000)[:-20] + b"\xff" * 20,
}
sys.stdout.buffer.write(CHANGES[sys.argv[1]]())
