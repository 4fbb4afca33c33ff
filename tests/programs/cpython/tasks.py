"""tasks.py SCENARIO [asyncio|uvloop|python] [COUNT]: suspends asyncio tasks in many ways.

expected.json has what Python itself says of each task, and whom the scenario made it await.
"""

import asyncio
import gc
import json
import os
import socket
import sys
import threading

NEVER, _ = os.pipe()
FOREVER = 1e6
LOOP = sys.argv[2] if len(sys.argv) > 2 else "asyncio"
COUNT = int(sys.argv[3]) if len(sys.argv) > 3 else 3
kept = []  # the loop holds its tasks weakly
awaits = {}


def start(name, coroutine, awaited=()):
    task = asyncio.create_task(coroutine, name=name)
    kept.append(task)
    awaits[task] = awaited
    return task


def sleepers(prefix, count=2):
    return [start(f"{prefix}-{index}", asyncio.sleep(FOREVER)) for index in range(count)]


async def await_this(awaitable):
    await awaitable


async def nested(depth, secret="hunter" + str(2**20)):
    await (nested(depth - 1) if depth else asyncio.sleep(FOREVER))


async def iterate():
    async def items():
        yield await nested(0)

    async for _ in items():
        pass


class Custom:
    def __await__(self):
        yield from nested(0).__await__()


async def in_group(children, *coroutines):
    async with asyncio.TaskGroup() as group:
        for coroutine in coroutines:
            children.append(group.create_task(coroutine))


async def limited(task, seconds):
    async with asyncio.timeout(seconds):
        await task


async def many_ways():
    for index in range(COUNT):
        start(None, nested(index % 3))
    start("généré 関数", iterate())
    start("custom", await_this(Custom()))
    start("future", await_this(asyncio.Future()))
    lock = asyncio.Lock()
    await lock.acquire()
    start("lock", lock.acquire())
    start("queue", asyncio.Queue().get())
    kept.extend(socket.socketpair())
    kept[-1].setblocking(False)
    start("socket", await_this(asyncio.get_running_loop().sock_recv(kept[-1], 1)))
    done = start("done", asyncio.sleep(0))
    await done

    (one,) = sleepers("direct", 1)
    start("awaits", await_this(one), [one])
    start("shield", await_this(asyncio.shield(one)), [one])
    start("wait_for", asyncio.wait_for(one, FOREVER), [one])
    some, more = sleepers("gathered"), sleepers("regathered")
    start("gather", await_this(asyncio.gather(*some, done, asyncio.gather(*more))), some + more)
    start("wait", asyncio.wait(some + [done]), some)
    start("first", asyncio.wait(more, return_when=asyncio.FIRST_COMPLETED), more)
    children = []
    start("group", in_group(children, nested(0), nested(1)), children)


def cycle(name, link):
    """Two tasks: one awaits the other directly, which awaits the first by `link`."""

    async def through_link():
        await link(second)

    first = start(f"{name}-1", through_link())
    second = start(f"{name}-2", await_this(first), [first])
    awaits[first] = [second]
    return first


async def deadlocks():
    cycle("direct", lambda task: task)
    cycle("gather", lambda task: asyncio.gather(task))
    cycle("wait", lambda task: asyncio.wait([task]))
    cycle("unlimited", lambda task: limited(task, None))
    children = []

    async def child():
        await parent

    parent = start("group", in_group(children, child()), children)
    await asyncio.sleep(0)
    children[0].set_name("group-child")
    awaits[children[0]] = [parent]


async def false_alarms():
    """Each of these cycles can end."""
    cycle("timeout", lambda task: limited(task, FOREVER))
    cycle("wait_for", lambda task: asyncio.wait_for(task, FOREVER))
    cycle("wait", lambda task: asyncio.wait([task], timeout=FOREVER))
    cycle("future", lambda task: asyncio.wait([task, asyncio.Future()], return_when="FIRST_COMPLETED"))
    others = sleepers("other", 1)
    first = cycle("first", lambda task: asyncio.wait([task] + others, return_when="FIRST_COMPLETED"))
    awaits[first] += others


async def crowd():
    for index in range(COUNT):
        start(None, nested(index % 3))


async def churn():
    """Tasks that stay, among others that come and go all the time."""

    async def brief(turns):
        for _ in range(turns):
            await asyncio.sleep(0)

    async def spawn():
        while True:
            await asyncio.gather(*[brief(turns % 5) for turns in range(50)])

    for index in range(COUNT):
        start(f"stays-{index}", nested(1))
        if index % 100 == 0:
            start("spawner", spawn())
            await asyncio.sleep(0)
    await asyncio.sleep(0)
    os.write(1, b"ready\n")
    await asyncio.sleep(FOREVER)


async def computes():
    os.write(1, b"ready\n")
    while True:
        sorted(range(10), key=lambda number: -number)


def place(frame):
    return [frame.f_code.co_qualname, frame.f_code.co_filename, frame.f_lineno, frame.f_lasti]


def chain(awaitable):
    while True:
        if type(awaitable).__name__ in ("coroutine_wrapper", "async_generator_asend"):
            awaitable = gc.get_referents(awaitable)[0]
        for prefix, link in ("cr", "cr_await"), ("gi", "gi_yieldfrom"), ("ag", "ag_await"):
            if hasattr(awaitable, link):
                break
        else:
            return
        if type(awaitable).__module__ == "builtins" and hasattr(awaitable, f"{prefix}_suspended") or prefix != "cr":
            yield place(getattr(awaitable, f"{prefix}_frame"))
        else:
            yield [awaitable.__qualname__]  # Cython's
        awaitable = getattr(awaitable, link)


def report():
    """Blocks the loop, so that the task that calls it is the one that runs."""
    tasks = asyncio.all_tasks() - {asyncio.current_task()}
    with open("expected.json", "w") as expected:
        json.dump({task.get_name(): {"id": id(task), "frames": list(chain(task.get_coro()))[::-1],
                                     "awaits": sorted(id(other) for other in awaits.get(task, ()))}
                   for task in tasks}, expected)
    os.write(1, b"ready\n")
    os.read(NEVER, 1)


async def main():
    asyncio.current_task().set_name("main")
    await globals()[sys.argv[1]]()
    for _ in range(10):
        await asyncio.sleep(0)
    if sys.argv[1] == "crowd":
        os.write(1, b"ready\n")
        await asyncio.sleep(FOREVER)
    start("unstarted", nested(0))
    report()


def run():
    loop = __import__("uvloop").new_event_loop() if LOOP == "uvloop" else asyncio.new_event_loop()
    if LOOP == "python":
        if sys.version_info >= (3, 14):
            asyncio.current_task = asyncio.tasks.current_task = asyncio.tasks._py_current_task
            asyncio.all_tasks = asyncio.tasks._py_all_tasks
        loop.set_task_factory(lambda loop, coroutine, **options: asyncio.tasks._PyTask(coroutine, loop=loop, **options))
    loop.run_until_complete(main())


thread = threading.Thread(target=run, name="loop")
thread.start()
thread.join()
