"""blank_threads.py CORE ids|registers: takes that from each thread of a 64-bit little-endian core."""

import itertools
import mmap
import struct
import sys

PT_NOTE, NT_PRSTATUS = 4, 1
ID, REGISTERS = 32, 112
numbers = itertools.count(1)

with open(sys.argv[1], "r+b") as file, mmap.mmap(file.fileno(), 0) as core:
    (headers,) = struct.unpack_from("<Q", core, 32)
    kind, _, at, _, _, size = struct.unpack_from("<IIQQQQ", core, headers)
    assert kind == PT_NOTE
    end = at + size
    while at < end:
        name_size, size, kind = struct.unpack_from("<III", core, at)
        at += 12 + (name_size + 3) // 4 * 4
        if kind == NT_PRSTATUS and sys.argv[2] == "ids":
            struct.pack_into("<I", core, at + ID, next(numbers))
        elif kind == NT_PRSTATUS:
            core[at + REGISTERS:at + size] = bytes(size - REGISTERS)
        at += (size + 3) // 4 * 4
