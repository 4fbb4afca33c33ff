"""emulate.py SCENE FORMAT FILE: runs ./program under Unicorn, dumps it, and prints its true stacks.

The stacks come from watching calls and returns, not from unwinding. Scenes:
  stop    the main thread and a worker, each at the program's breakpoint
  signal  the same, and the main thread then takes a signal and stops in the handler
  waits   the main thread, in a system call
  steps   one thread for each instruction of the main thread's run, stopped there
"""

from __future__ import annotations

import json
import struct
import subprocess
import sys
from pathlib import Path

import unicorn
from unicorn import arm64_const, x86_const

import dumps
from dumps import Image, Process, Region, Thread

STACK_SIZE = 0x8000
PAGE = 0x4000
ARM64 = 0x0100000C
X86_STATE = "rax rbx rcx rdx rdi rsi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip".split()
ARM_STATE = [f"x{number}" for number in range(31)] + ["sp", "pc"]
SHARED_CACHE = 0x7FF800100000
SIGNATURE = 0x2A << 48


class Machine:
    def __init__(self) -> None:
        self.process = Process(cpu=struct.unpack_from("<I", Path("program").read_bytes(), 4)[0])
        self.is_arm = self.process.cpu == ARM64
        self.cpu = (unicorn.Uc(unicorn.UC_ARCH_ARM64, unicorn.UC_MODE_ARM) if self.is_arm
                    else unicorn.Uc(unicorn.UC_ARCH_X86, unicorn.UC_MODE_64))
        self.names = ARM_STATE if self.is_arm else X86_STATE
        self.pc, self.sp, self.argument = ("pc", "sp", "x0") if self.is_arm else ("rip", "rsp", "rdi")
        self.symbols: dict[tuple[str, str], int] = {}
        self.next_stack = 0x170000000

    def number(self, name: str) -> int:
        module, prefix = (arm64_const, "ARM64") if self.is_arm else (x86_const, "X86")
        return getattr(module, f"UC_{prefix}_REG_{name.upper()}")

    def get(self, name: str) -> int:
        return self.cpu.reg_read(self.number(name))

    def set(self, name: str, value: int) -> None:
        self.cpu.reg_write(self.number(name), value)

    def map(self, address: int, size: int, protection: int, is_stack: bool = False) -> None:
        size += -size % 0x1000
        self.cpu.mem_map(address, size)
        self.process.regions.append(Region(address, size, protection, is_stack))

    def load(self, file: str, path: str, slide: int) -> Image:
        contents = Path(file).read_bytes()
        image = Image(path)
        offset = 32
        for _ in range(struct.unpack_from("<I", contents, 16)[0]):
            command, size = struct.unpack_from("<II", contents, offset)
            if command == 0x1B:
                image.uuid = contents[offset + 8:offset + 24]
            elif command == 0x19:
                name, address, length, start, stored, _, protection = struct.unpack_from(
                    "<16sQQQQII", contents, offset + 8)
                if protection:
                    self.map(address + slide, length, protection)
                    self.cpu.mem_write(address + slide, contents[start:start + stored])
                    image.segments.append((name, address + slide, length))
            offset += size
        for line in subprocess.check_output(["llvm-nm", "--defined-only", file], text=True).splitlines():
            address, _, name = line.split()
            self.symbols[Path(path).name, name[1:]] = int(address, 16) + slide
        self.process.images.append(image)
        return image

    def load_all(self, slide: int) -> None:
        self.load("program", str(Path("program").resolve()), slide)
        for index, name in enumerate(["libsystem_pthread.dylib", "libsystem_platform.dylib", "libsystem_kernel.dylib"]):
            path = f"/usr/lib/system/{name}"
            self.load(f"root{path}", path, SHARED_CACHE + index * 0x100000)
        listed = list(self.process.images)
        dyld = self.load("root/usr/lib/dyld", "/usr/lib/dyld", 0x110000000)
        self.cpu.mem_write(dyld.address + 12, struct.pack("<I", 7))  # MH_DYLINKER
        heap = 0x120000000
        self.map(heap, PAGE, 3)
        for index, image in enumerate(listed):
            text = heap + 0x400 * (index + 1)
            self.cpu.mem_write(text, image.path.encode())
            self.cpu.mem_write(heap + 24 * index, struct.pack("<QQ", image.address, text))
        self.image_list = self.symbols["dyld", "dyld_all_image_infos"]
        self.cpu.mem_write(self.image_list, struct.pack("<IIQQQQ", 15, len(listed), heap, 0, 0, dyld.address))

    def begin(self, library: str, root: str, function: str, owner: str = "program") -> None:
        self.cpu.mem_map(self.next_stack, 0x1000)
        self.process.regions.append(Region(self.next_stack, 0x1000, 0, False))
        self.map(self.next_stack + 0x1000, STACK_SIZE, 3, is_stack=True)
        top = self.next_stack + 0x1000 + STACK_SIZE
        self.next_stack = top + 0x1000
        if not self.process.threads:
            program = self.process.images[0].path
            self.cpu.mem_write(top - 0x400, f"executable_path={program}\0SECRET=hunter2\0".encode())
        for name in self.names:
            self.set(name, 0)
        self.callers: list[int] = []
        self.enter(self.symbols[library, root], top - 0x500, self.symbols[owner, function])

    def enter(self, pc: int, frame: int, argument: int) -> None:
        self.set(self.sp, frame if self.is_arm else frame - 8)
        self.set(self.pc, pc)
        self.set(self.argument, argument)

    def at_breakpoint(self) -> bool:
        code = bytes(self.cpu.mem_read(self.get(self.pc), 4))
        return code == b"\x20\x00\x20\xd4" if self.is_arm else code[0] == 0xCC

    def step(self) -> None:
        pc, sp = self.get(self.pc), self.get(self.sp)
        if self.at_breakpoint():
            self.set(self.pc, pc + (4 if self.is_arm else 1))
            return
        word = int.from_bytes(self.cpu.mem_read(pc, 4), "little")
        self.cpu.emu_start(pc, 0, count=1)
        if self.is_arm:
            if word >> 26 == 0x25 or word & 0xFFFFFC1F == 0xD63F0000:
                self.callers.append(pc + 4)
        elif self.get(self.sp) == sp - 8 and not pc < self.get(self.pc) <= pc + 4:
            self.callers.append(int.from_bytes(self.cpu.mem_read(sp - 8, 8), "little"))
        if self.callers and self.get(self.pc) == self.callers[-1]:
            self.callers.pop()

    def run(self) -> None:
        while not self.at_breakpoint():
            self.step()

    def state(self) -> list[int]:
        return [self.get(name) for name in self.names]

    def deliver_signal(self) -> None:
        """Builds the frame that XNU's sendsig does. For arm64e it signs the saved pc."""
        state = self.state()
        size = 816 if self.is_arm else 1032
        frame = (self.get(self.sp) - 128 - 104 - 56 - size) & ~15
        if self.is_arm:
            context, machine = frame + 104, frame + 160
            state[-1] |= SIGNATURE
        else:
            context = self.get(self.sp) - 128 - 56
            machine = context - 104 - size
        self.cpu.mem_write(context + 40, struct.pack("<QQ", size, machine))
        self.cpu.mem_write(machine + 16, struct.pack(f"<{len(state)}Q", *state))
        self.callers.append(self.get(self.pc))
        self.enter(self.symbols["libsystem_platform.dylib", "_sigtramp"], frame,
                   self.symbols["program", "handler"])

    def finish(self) -> None:
        stack = [self.get(self.pc), *reversed(self.callers)]
        self.process.threads.append(Thread(dict(zip(self.names, self.state())), self.get(self.sp), stack))

    def play_steps(self) -> None:
        for count in range(1000):
            self.begin("dyld", "start", "main")
            while not self.callers:
                self.step()
            for _ in range(count):
                self.step()
            self.finish()
            if not self.callers:
                return

    def play_waits(self) -> None:
        """The callee's first instruction stands for a stub, which likewise has no frame."""
        self.begin("dyld", "start", "system_call", "libsystem_kernel.dylib")
        while not self.callers:
            self.step()
        self.set(*(("x16", 334) if self.is_arm else ("rcx", self.get(self.pc))))
        self.finish()

    def play(self, scene: str) -> None:
        if scene in ("steps", "waits"):
            getattr(self, f"play_{scene}")()
            return
        self.begin("dyld", "start", "main")
        self.run()
        if scene == "signal":
            self.deliver_signal()
            self.run()
        self.finish()
        self.begin("libsystem_pthread.dylib", "thread_start", "worker")
        self.run()
        self.finish()


def main(scene: str, form: str, file: str) -> None:
    machine = Machine()
    machine.load_all(slide=0 if form == "bare" else 0x2468000)
    machine.play(scene)
    process = machine.process
    process.regions.sort(key=lambda region: region.address)
    for region in process.regions:
        region.contents = bytes(machine.cpu.mem_read(region.address, region.size))
    # As in the shared cache, no segment begins with a system library: only dyld's list leads there.
    for region in process.regions:
        if region.address >= SHARED_CACHE and region.protection == 5:
            region.address, region.size = region.address - 0x1000, region.size + 0x1000
            region.contents = bytes(0x1000) + region.contents
    Path(file).write_bytes(dumps.FORMATS[form](process))
    Path("image-list").write_text(hex(machine.image_list))
    for thread in process.threads:
        print(json.dumps([hex(pc) for pc in thread.stack], separators=(",", ":")))


if __name__ == "__main__":
    main(*sys.argv[1:])
