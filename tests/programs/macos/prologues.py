"""prologues.py ARCH: writes prologues.s with a function for each way to save registers, and prints
what the compact entry of each has to mean."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

Function = tuple[list[str], str]


def saves(places: list[tuple[str, int]]) -> str:
    return "".join(f" {name}@{offset}" for name, offset in places)


def x86_64() -> Iterator[Function]:
    names = ["rbx", "r12", "r13", "r14", "r15", "rbp"]
    for count in range(7):
        for pushed in itertools.permutations(names, count):
            size = 8 + 8 * count
            locals_size = 4096 if count == 2 else 24
            places = [(name, -16 - 8 * index) for index, name in enumerate(pushed)][::-1]
            yield ([f"push %{name}" for name in pushed]
                   + [f"sub ${locals_size}, %rsp", f".cfi_def_cfa_offset {size + locals_size}"]
                   + [f".cfi_offset %{name}, {offset}" for name, offset in places],
                   f"cfa=rsp+{size + locals_size} rip@-8{saves(places)}")
    for count in range(6):
        for pushed in itertools.permutations(names[:5], count):
            places = [(name, -24 - 8 * index) for index, name in enumerate(pushed)][::-1]
            yield (["push %rbp", ".cfi_def_cfa_offset 16", ".cfi_offset %rbp, -16", "mov %rsp, %rbp",
                    ".cfi_def_cfa_register %rbp"] + [f".cfi_offset %{name}, {offset}" for name, offset in places],
                   f"cfa=rbp+16 rip@-8 rbp@-16{saves(places)}")


def arm64() -> Iterator[Function]:
    for size in [*range(16, 16 * 700, 16), *[16, 32] * 1200]:
        yield [f".cfi_def_cfa_offset {size}"], f"cfa=sp+{size}"
    for pairs in range(32):
        saved = [f"x{19 + index}" for index in range(10) if pairs >> index // 2 & 1]
        for rule, names, cfa in [("def_cfa x29, 16", ["x30", "x29", *saved], "x29+16"),
                                 ("def_cfa_offset 96", saved, "sp+96")]:
            places = [(name, -8 - 8 * index) for index, name in enumerate(names)]
            yield ([f".cfi_{rule}"] + [f".cfi_offset {name}, {offset}" for name, offset in places],
                   f"cfa={cfa}{saves(places)}")


lines = [".subsections_via_symbols"]
for number, (body, meaning) in enumerate({"x86_64": x86_64, "arm64": arm64}[sys.argv[1]]()):
    lines += [f".globl _f{number}", ".p2align 2", f"_f{number}:", ".cfi_startproc", *body, "ret", ".cfi_endproc"]
    print(meaning)
Path("prologues.s").write_text("\n".join(lines) + "\n")
