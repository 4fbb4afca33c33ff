"""threads.py COUNT: blocks COUNT threads in many ways, and writes what Python itself says of them.

expected.json maps each thread's name to its frames, innermost first, from sys._current_frames().
"""

import asyncio
import contextlib
import functools
import json
import os
import queue
import sys
import threading
import time

NEVER, _ = os.pipe()
throwers = {}


def block(*_):
    os.read(NEVER, 1)


def recurse(depth=30):
    return recurse(depth - 1) if depth else block()


def inner_key(item):
    block()


def outer_key(item):
    return max([1, 2], key=inner_key)


def through_c():
    sorted([2, 1], key=outer_key)


def generator():
    def leaf():
        yield block()

    def delegate():
        yield from leaf()

    for _ in delegate():
        pass


def comprehension():
    return sum([block() for _ in (1, 2)][0] for _ in (1, 2))


def coroutine():
    async def leaf():
        await asyncio.sleep(0)
        block()

    async def items():
        yield await leaf()

    async def task():
        async for _ in items():
            pass

    asyncio.run(task())


class Lingering:
    def __del__(self):
        block()


class LingeringInC:
    __del__ = staticmethod(functools.partial(os.read, NEVER, 1))


def finalizer(kind=Lingering):
    async def returns():
        local = kind()  # noqa: F841 - it is dropped as the coroutine returns

    returns().send(None)


def bare_finalizer():
    finalizer(LingeringInC)


class Shop:
    class Cart:
        def __init__(self, wait):
            if wait:
                self.total

        @property
        def total(self):
            return block()


def constructor():
    for turn in range(2000):  # long enough for the call to be specialized
        Shop.Cart(turn == 1999)


def handlers():
    @contextlib.contextmanager
    def cleanup():
        try:
            yield
        finally:
            block(
                "a call",
                "on several lines",
            )

    with cleanup():
        raise ValueError


def café():
    def 関数():
        source = "\n" * 70000 + "def 𠮷():\n    block()\n𠮷()"
        exec(compile(source, "<généré \U0001f40d>", "exec"), {"block": block})

    関数()


def thrown():
    def leaf():
        try:
            yield
        except KeyError:
            block()

    def delegate():
        yield from leaf()

    suspended = delegate()
    next(suspended)
    throwers[suspended.gi_frame] = sys._getframe()
    suspended.throw(KeyError())


def on_queue():
    queue.Queue().get()


class Worker(threading.Thread):
    def __init__(self, **options):
        self.before = "the name"
        super().__init__(**options)


class Name(str):
    pass


SCENARIOS = [through_c, finalizer, bare_finalizer, recurse, generator, comprehension, coroutine,
             constructor, handlers, café, thrown, on_queue]


def start(index):
    scenario = SCENARIOS[index % len(SCENARIOS)]
    thread = (Worker if index % 2 else threading.Thread)(target=scenario, daemon=True)
    name = f"{scenario.__name__}-{index}, which is longer than the kernel allows"
    thread._name = Name(name) if index % 7 == 6 else name
    if index % 3 == 1:
        vars(thread)  # gives it a real dict
    if index % 5 == 2:
        for extra in range(40):  # more than its type's shared keys can hold
            setattr(thread, f"extra{extra}", extra)
    thread.start()
    return thread


def frames_from(frame):
    while frame:
        code = frame.f_code
        yield [getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno, frame.f_lasti]
        # 3.9 and 3.10 give a generator that throw() passes through no caller.
        frame = frame.f_back or (code.co_name == "delegate" and throwers[frame])


def activity(thread):
    """Changes while the thread runs or waits for the GIL, which wakes it every 5 ms."""
    with open(f"/proc/self/task/{thread.native_id}/status") as status:
        return "".join(line for line in status if line.startswith(("State", "voluntary")))


def settle(threads):
    before = None
    while (now := [activity(thread) for thread in threads]) != before or "running" in str(now):
        before = now
        time.sleep(0.05)


def main():
    threads = [start(index) for index in range(int(sys.argv[1]))]
    settle(threads)
    current = sys._current_frames()
    with open("expected.json", "w") as expected:
        json.dump({thread.name: list(frames_from(current[thread.ident])) for thread in threads},
                  expected)
    print("ready", flush=True)
    block()


main()
