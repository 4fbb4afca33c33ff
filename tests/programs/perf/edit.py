"""edit.py CHANGE <IN >OUT: rewrites an uncompressed recording that perf record wrote to a pipe."""

from __future__ import annotations

import struct
import subprocess
import sys
from collections.abc import Iterator

SAMPLE, LOST, ROUND, FIRST_OF_PERF, PADDED_COMPRESSED = 9, 2, 68, 64, 83
KERNEL_CONTEXT, USER_CONTEXT = 2**64 - 128, 2**64 - 512


def split(data: bytes) -> Iterator[tuple[int, bytes]]:
    offset = 0
    while offset < len(data):
        kind, _, size = struct.unpack_from("<IHH", data, offset)
        yield kind, data[offset:offset + size]
        offset += size


def make(kind: int, body: bytes) -> bytes:
    return struct.pack("<IHH", kind, 0, 8 + len(body)) + body


def as_idle(record: bytes) -> bytes:
    """A sample that starts with its pc and ids and ends with its chain, as an idle processor would give it."""
    words = struct.unpack_from(f"<{len(record) // 8 - 1}Q", record, 8)
    if KERNEL_CONTEXT not in words:
        return b""
    start = words.index(KERNEL_CONTEXT)
    chain = words[start:words.index(USER_CONTEXT) if USER_CONTEXT in words else None]
    changed = (words[0], 0, *words[2:start - 1], len(chain), *chain)
    body = struct.pack(f"<{len(changed)}Q", *changed)
    return record[:6] + struct.pack("<H", 8 + len(body)) + body


def main() -> None:
    data = sys.stdin.buffer.read()
    records = list(split(data[16:]))
    own = b"".join(record for kind, record in records if kind >= FIRST_OF_PERF and kind != ROUND)
    kernel = [record for kind, record in records if kind < FIRST_OF_PERF]
    write = sys.stdout.buffer.write
    write(data[:16] + own)
    if sys.argv[1] == "reverse":
        # All in one round, as if each record had come from another processor.
        first = next(index for index, record in enumerate(kernel) if record[0] == SAMPLE)
        write(b"".join(kernel[:first] + kernel[first:][::-1]))
    elif sys.argv[1] == "compress":
        # As from Linux 6.16 on, in pieces that end within records.
        packed = subprocess.run(["zstd", "-c"], input=b"".join(kernel), check=True, stdout=subprocess.PIPE).stdout
        for start in range(0, len(packed), 1001):
            piece = packed[start:start + 1001]
            write(make(PADDED_COMPRESSED, struct.pack("<Q", len(piece)) + piece + bytes(-len(piece) % 8)))
    elif sys.argv[1] == "idle":
        write(b"".join(as_idle(record) if record[0] == SAMPLE else record for record in kernel))
    elif sys.argv[1] == "lose":
        write(b"".join(kernel) + make(LOST, struct.pack("<QQ", 0, 42) + bytes(16)))
    elif sys.argv[1] == "repeat":
        write(b"".join(kernel))
        samples = b"".join(record for record in kernel if record[0] == SAMPLE) + make(ROUND, b"")
        for _ in range(int(sys.argv[2])):
            write(samples)


main()
