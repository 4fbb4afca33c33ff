"""Writes an emulated Mac process in each form that crashes arrive in."""

from __future__ import annotations

import struct
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Region:
    address: int
    size: int
    protection: int
    is_stack: bool
    contents: bytes = b""


@dataclass
class Image:
    path: str
    uuid: bytes = b""
    segments: list[tuple[bytes, int, int]] = field(default_factory=list)

    @property
    def address(self) -> int:
        return self.segments[0][1]


@dataclass
class Thread:
    registers: dict[str, int]
    sp: int
    stack: list[int]


@dataclass
class Process:
    cpu: int
    regions: list[Region] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    threads: list[Thread] = field(default_factory=list)

    @property
    def is_arm(self) -> bool:
        return self.cpu == 0x0100000C


class File:
    """Bytes that grow at the end, after room for a header."""

    def __init__(self, header_size: int) -> None:
        self.contents = bytearray(header_size)

    def add(self, data: bytes) -> int:
        self.contents += bytes(-len(self.contents) % 8) + data
        return len(self.contents) - len(data)

    def locate(self, data: bytes) -> bytes:
        return struct.pack("<II", len(data), self.add(data))

    def finish(self, header: bytes) -> bytes:
        return header + self.contents[len(header):]


def command(kind: int, body: bytes) -> bytes:
    return struct.pack("<II", kind, len(body) + 8) + body


def note(file: File, owner: bytes, data: bytes) -> bytes:
    return command(0x31, struct.pack("<16sQQ", owner, file.add(data), len(data)))


def image_list(file: File, process: Process) -> list[bytes]:
    entries = b""
    for image in process.images:
        segments = b"".join(struct.pack("<16sQQ", name, address, 0) for name, address, _ in image.segments)
        entries += struct.pack("<Q16sQQII", file.add(image.path.encode() + b"\0"), image.uuid,
                               image.address, file.add(segments), len(image.segments), 1)
    header = struct.pack("<IIQII", 1, len(process.images), file.add(entries), 48, 0)
    return [note(file, b"all image infos", header)]


def single_images(file: File, process: Process) -> list[bytes]:
    return [note(file, b"load binary",
                 struct.pack("<I16sQQ", 1, image.uuid, image.address, 0) + image.path.encode() + b"\0")
            for image in process.images]


def core(process: Process, stacks_only: bool = False,
         notes: Callable[[File, Process], list[bytes]] | None = None, faulted: bool = False) -> bytes:
    file = File(0x1000 + 0x200 * len(process.threads) + 0x48 * len(process.regions))
    commands = notes(file, process) if notes else []
    if process.is_arm:
        commands.append(note(file, b"addrable bits", struct.pack("<IIQ", 3, 47, 0)))
    for region in process.regions:
        if region.is_stack or not stacks_only:
            commands.append(command(0x19, struct.pack(
                "<16sQQQQIIII", b"", region.address, region.size, file.add(region.contents),
                region.size if region.protection else 0, 7, region.protection, 0, 0)))
    for thread in process.threads:
        flavour, words = (6, 34) if process.is_arm else (4, 21)
        state = [*thread.registers.values(), 0, 0, 0, 0][:words]
        # The last thread took a data abort, and the others made a system call.
        syndrome = (0x24 if thread is process.threads[-1] else 0x15) << 26
        exception = struct.pack("<IIQII", 7, 4, 0x45, syndrome, 0) if faulted else b""
        commands.append(command(4, struct.pack(f"<II{words}Q", flavour, 2 * words, *state) + exception))
    table = b"".join(commands)
    subtype = 0 if process.is_arm else 3
    return file.finish(struct.pack("<8I", 0xFEEDFACF, process.cpu, subtype, 4, len(commands), len(table), 0, 0) + table)


def context(process: Process, thread: Thread) -> bytes:
    if process.is_arm:
        return struct.pack("<II33Q", 0x00400007, 0, *thread.registers.values()).ljust(912, b"\0")
    order = "rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15 rip".split()
    return struct.pack("<48xI68x17Q", 0x0010000F, *(thread.registers[name] for name in order)).ljust(1232, b"\0")


def minidump(process: Process) -> bytes:
    """The main thread is listed last, and only the exception has its registers."""
    file = File(0x100)

    def string(text: str) -> int:
        return file.add(struct.pack("<I", 2 * len(text)) + (text + "\0").encode("utf-16-le"))

    def listing(entries: list[bytes]) -> bytes:
        return struct.pack("<I", len(entries)) + b"".join(entries)

    threads = []
    for index, thread in reversed(list(enumerate(process.threads))):
        stack = next(region for region in process.regions if 0 <= thread.sp - region.address < region.size)
        start = thread.sp - 128
        threads.append(struct.pack("<I20xQ", 100 + index, start) + file.locate(stack.contents[start - stack.address:])
                       + file.locate(context(process, thread) if index else bytes(1232)))
    modules = [struct.pack("<QI8xI52x", image.address, image.segments[0][2], string(image.path))
               + file.locate(b"RSDS" + uuid.UUID(bytes=image.uuid).bytes_le + bytes(5)) + bytes(24)
               for image in process.images]
    streams = {
        3: listing(threads),
        4: listing(modules),
        6: struct.pack("<I4xII8xQ128x", 100, 1, 1, 0x45) + file.locate(context(process, process.threads[0])),
        7: struct.pack("<H18xII28x", 12 if process.is_arm else 9, 0x8101, string("")),
        15: struct.pack("<III12x", 24, 1, 4321),
        24: listing([struct.pack("<IQ", 101, string("wörker"))]),
    }
    directory = b"".join(struct.pack("<I", kind) + file.locate(data) for kind, data in streams.items())
    return file.finish(struct.pack("<4sIIIIIQ", b"MDMP", 0xA793, len(streams), 32, 0, 0, 0) + directory)


FORMATS: dict[str, Callable[[Process], bytes]] = {
    "full": core,
    "image-list": lambda process: core(process, True, image_list),
    "single-images": lambda process: core(process, True, single_images),
    "bare": lambda process: core(process, True),
    "faulted": lambda process: core(process, faulted=True),
    "minidump": minidump,
}
