"""Run inside gdb: writes what `bt full` shows of each frame to gdb.json, as numbers and trees."""

from __future__ import annotations

import json
import re

import gdb

INTEGRAL = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_PTR)
ELEMENT_LIMIT = 16
DEPTH_LIMIT = 4
SCRATCH_REGISTER = re.compile(r"\$(r[acd]x|r[sd]i|r[89]|r1[01]|xmm\d+|x\d|x1[0-8]|v[0-7]|v1[6-9]|v[23]\d)\b")


def describe(value: gdb.Value, depth: int = 0) -> dict[str, object] | None:
    """None for what gdb cannot show either."""
    try:
        # gdb 13 aborts on a member of a value in pieces that it has not fetched.
        value.fetch_lazy()
        kind = value.type.strip_typedefs()
        if kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION) and depth < DEPTH_LIMIT:
            fields = [field for field in kind.fields() if field.name and hasattr(field, "bitpos")]
            return {"members": {field.name: describe(value[field], depth + 1) for field in fields}}
        if kind.code == gdb.TYPE_CODE_ARRAY and depth < DEPTH_LIMIT:
            count = min(kind.range()[1] + 1, ELEMENT_LIMIT)
            return {"elements": [describe(value[index], depth + 1) for index in range(count)]}
        text = value.format_string(raw=True)
        if value.is_optimized_out or text.startswith("<unavailable>") or "<synthetic pointer>" in text:
            return None
        if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            return {"integer": int(value.referenced_value().address)}
        if kind.code == gdb.TYPE_CODE_FLT:
            return {"float": text, "size": kind.sizeof}
        if kind.code == gdb.TYPE_CODE_ENUM:
            return {"integer": int(value), "text": text}
        if kind.code in INTEGRAL and kind.sizeof > 0:
            number = int(value) if kind.sizeof <= 8 else int(text, 0)
            return {"integer": number, "text": text}
    except (gdb.error, TypeError):
        pass
    return None


def is_overwritten(frame: gdb.Frame, symbol: gdb.Symbol) -> bool:
    """gdb assumes that calls preserve every register, and clang describes values in any."""
    callee = frame.newer()
    while callee and callee.type() == gdb.INLINE_FRAME:
        callee = callee.newer()
    if not callee or "clang" not in (symbol.symtab.producer or ""):
        return False
    frame.select()
    text = gdb.execute(f"info address {symbol.name}", to_string=True)
    ranges = re.findall(r"Range (\w+)-(\w+): (.*?)(?=Range|\Z)", text, re.S)
    places = [place for start, end, place in ranges if int(start, 16) < frame.pc() <= int(end, 16)]
    return any(SCRATCH_REGISTER.search(place) and "entry_value" not in place
               for place in (places if ranges else [text]))


def variables(frame: gdb.Frame) -> list[dict[str, object]]:
    """Innermost block first."""
    found = []
    try:
        block = frame.block()
    except RuntimeError:
        return []
    while block and not block.is_static and not block.is_global:
        for symbol in block:
            is_constant = symbol.addr_class == gdb.SYMBOL_LOC_CONST_BYTES or (
                symbol.is_constant and not is_enumerator(symbol))
            if symbol.is_argument or symbol.is_variable or is_constant:
                try:
                    value = describe(symbol.value(frame))
                except gdb.error:
                    value = None
                found.append({"name": symbol.name, "is_argument": symbol.is_argument, "value": value,
                              "is_overwritten": value is not None and is_overwritten(frame, symbol)})
        block = None if block.function else block.superblock
    return found


def is_enumerator(symbol: gdb.Symbol) -> bool:
    return symbol.type.code == gdb.TYPE_CODE_ENUM and any(
        field.name.endswith(symbol.name) for field in symbol.type.fields())


def frames() -> list[dict[str, object]]:
    found = []
    frame = gdb.newest_frame()
    while frame:
        found.append({"function": frame.name(), "pc": frame.pc(), "variables": variables(frame),
                      "inlined": frame.type() == gdb.INLINE_FRAME,
                      "tail_call": frame.type() == gdb.TAILCALL_FRAME})
        frame = frame.older()
    return found


gdb.execute("set backtrace past-main on")
threads = {}
for thread in gdb.selected_inferior().threads():
    thread.switch()
    threads[thread.ptid[1] or thread.ptid[0]] = frames()
with open("gdb.json", "w") as output:
    json.dump(threads, output)
