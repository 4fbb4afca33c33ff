"""Blocks in frames with many kinds of variable, and writes what Python itself says of them.

expected.json maps each function to its variables: role, name, type and repr().
"""

import inspect
import json
import os
import sys

NEVER, _ = os.pipe()
PLAIN = (type(None), bool, int, float, str, bytes, tuple, list, dict, set, frozenset)


class Cart:
    pass


class Disguised(int):
    pass


Disguised.__name__ = "int"


def variables_of(frame):
    arguments = inspect.getargvalues(frame)
    names = arguments.args + [arguments.varargs, arguments.keywords]
    return sorted(["argument" if name in names else "local", name, type(value).__name__,
                   repr(value) if type(value) in PLAIN else f"<{type(value).__name__} at {id(value):#x}>"]
                  for name, value in frame.f_locals.items())


def report():
    frames = sys._getframe(1), sys._getframe(2), sys._getframe(3)
    with open("expected.json", "w") as expected:
        json.dump({frame.f_code.co_name: variables_of(frame) for frame in frames}, expected)
    os.write(1, b"ready\n")
    os.read(NEVER, 1)


def outer(captured, count, /, *rest, flag=True, **options):
    shared = [1, (2,), None]

    def generator(step):
        nothing, no, zero, negative = None, False, 0, -5
        wide, huge = 2**64, -(10**100) + 1
        reals = (0.1, -0.0, 1e15, 1e16, 1e-5, 5e-324, float("inf"), float("nan"))
        text, wider, data = "tab\t\\ \0 é", "関数 \U0001f40d \udc80", b"\xff\x00abc\n"
        members, empty = frozenset({3}), (set(), {}, [], (), "")
        cart, disguised = Cart(), Disguised(7)
        deleted = 1
        del deleted
        yield innermost(captured, len(shared))
        never_bound = 1

    next(generator(2.5))


def innermost(first, second):
    report()


def large():
    text, items, nested, number = "x" * 10**6, list(range(10**5)), [[[[1]]]], 2**3000
    table = dict.fromkeys(range(100))
    loop = []
    loop.append(loop)
    outer("hunter" + str(2**20), 3, 4, 5, colour="red")


large()
