"""real.py [TRACE]: runs pydoc, tokenize and difflib until stopped. See check_traced_samples.py."""

from __future__ import annotations

import difflib
import dis
import inspect
import pydoc
import sys
import textwrap
import tokenize
from types import CodeType, FrameType


def work() -> None:
    pydoc.html.document(textwrap)
    with open(textwrap.__file__) as source:
        lines = tokenize.untokenize(tokenize.generate_tokens(source.readline)).splitlines()[:60]
    list(difflib.ndiff(lines, [line.replace("the", "a") for line in lines]))


def name_of(code: CodeType) -> str:
    return getattr(code, "co_qualname", code.co_name)


def trace(path: str) -> None:
    calls: set[tuple[CodeType, str, CodeType]] = set()

    def note(frame: FrameType, event: str, _: object) -> None:
        if event == "call" and (caller := frame.f_back):
            calls.add((caller.f_code, f"{caller.f_code.co_filename}:{caller.f_lineno}", frame.f_code))

    sys.setprofile(note)
    work()
    sys.setprofile(None)
    with open(path, "w") as facts:
        for caller, site, code in calls:
            lines = [code.co_firstlineno, *(line for _, line in dis.findlinestarts(code) if line)]
            print("call", site, name_of(code), sep="\t", file=facts)
            print("call", name_of(caller), name_of(code), sep="\t", file=facts)
            print("body", name_of(code), code.co_filename, min(lines), max(lines), sep="\t", file=facts)
            if code.co_flags & inspect.CO_GENERATOR:  # it runs for an instant where it is made or dropped
                print("starts", name_of(code), code.co_firstlineno, sep="\t", file=facts)


work()
if sys.argv[1:]:
    trace(sys.argv[1])
else:
    print("ready", flush=True)
    while True:
        work()
