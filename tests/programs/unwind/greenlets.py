"""Sleeps in a greenlet that began on a deep stack, whose remains still lie above it."""

import time

import greenlet


def work() -> None:
    main.switch()
    print("ready", flush=True)
    time.sleep(600)


def start(depth: int) -> None:
    if depth:
        list(map(start, [depth - 1]))
    else:
        worker.switch()


main = greenlet.getcurrent()
worker = greenlet.greenlet(work)
start(10)
worker.switch()
