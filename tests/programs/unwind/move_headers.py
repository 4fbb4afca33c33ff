"""move_headers.py FILE: as patchelf does, moves a library's program headers to a new last segment,
whose address differs from its offset in the file."""

import struct
import sys

PAGE, ENTRY_SIZE, PT_LOAD, PF_RW = 4096, 56, 1, 6

with open(sys.argv[1], "r+b") as file:
    image = bytearray(file.read())
    (old,), (count,) = struct.unpack_from("<Q", image, 32), struct.unpack_from("<H", image, 56)
    offset = -(-len(image) // PAGE) * PAGE
    address, size = offset + 256 * PAGE, (count + 1) * ENTRY_SIZE
    table = image[old : old + count * ENTRY_SIZE]
    table += struct.pack("<IIQQQQQQ", PT_LOAD, PF_RW, offset, address, address, size, size, PAGE)
    struct.pack_into("<Q", image, 32, offset)
    struct.pack_into("<H", image, 56, count + 1)
    file.seek(0)
    file.write(image.ljust(offset, b"\0") + table)
