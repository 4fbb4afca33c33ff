"""pause.py COUNT: idle threads, and one that reports the longest time that it was kept from running.

Each line on standard input is answered with that time in milliseconds, and starts a new measurement.
"""

import sys
import threading
import time

longest = 0.0


def idle(depth):
    return idle(depth - 1) if depth else threading.Event().wait()


def watch():
    global longest
    before = time.perf_counter()
    while True:
        time.sleep(0.0001)
        now = time.perf_counter()
        longest, before = max(longest, now - before), now


for _ in range(int(sys.argv[1])):
    threading.Thread(target=idle, args=(10,), daemon=True).start()
threading.Thread(target=watch, daemon=True).start()
print("ready", flush=True)
for _ in sys.stdin:
    time.sleep(0.002)
    print(longest * 1000, flush=True)
    longest = 0.0
