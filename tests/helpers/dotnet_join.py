"""dotnet_join.py CORE LIBRARY: makes the segment that has the library's first page start a page earlier,
as createdump does whenever it also keeps the page of a neighbour."""

import struct
import sys

PAGE = 4096
LOAD, NOTE, NT_FILE = 1, 4, 0x46494C45
SEGMENT = struct.Struct("<IIQQQQQQ")


def start_of(notes: bytes, library: bytes) -> int:
    while notes:
        name_size, size, kind = struct.unpack_from("<III", notes)
        body = notes[12 + (name_size + 3) // 4 * 4:]
        if kind == NT_FILE:
            count = struct.unpack_from("<Q", body)[0]
            paths = body[16 + 24 * count:size].split(b"\0")[:count]
            return min(struct.unpack_from("<Q", body, 16 + 24 * index)[0]
                       for index, path in enumerate(paths) if path.endswith(library))
        notes = body[(size + 3) // 4 * 4:]
    sys.exit("the core lists no files")


def main() -> None:
    with open(sys.argv[1], "r+b") as core:
        def read(offset: int, size: int) -> bytes:
            core.seek(offset)
            return core.read(size)

        table, count = struct.unpack("<Q", read(32, 8))[0], struct.unpack("<H", read(56, 2))[0]
        segments = [list(fields) for fields in SEGMENT.iter_unpack(read(table, count * SEGMENT.size))]
        start = start_of(next(read(each[2], each[5]) for each in segments if each[0] == NOTE), sys.argv[2].encode())
        for segment in segments:
            kind, _, offset, address, _, size, _, _ = segment
            if kind == LOAD and address == start:
                data = bytes(PAGE) + read(offset, size)
                segment[2:7] = [core.seek(0, 2), start - PAGE, 0, len(data), len(data)]
                core.write(data)
            elif kind == LOAD and address + size == start:
                segment[5:7] = [size - PAGE] * 2
        core.seek(table)
        core.write(b"".join(SEGMENT.pack(*segment) for segment in segments))


main()
