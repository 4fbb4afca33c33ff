"""Parks two threads, one of them through C, and prints faulthandler's view of both."""

import _thread
import faulthandler
import sys
import time


def park(lock):
    lock.acquire()


def compare_slowly(lock):
    return sorted([1], key=lambda _: park(lock))


def report(lock):
    while sum(frame.f_code.co_name == "park" for frame in sys._current_frames().values()) < 2:
        time.sleep(0.01)
    time.sleep(0.05)
    faulthandler.dump_traceback(sys.stdout)
    print("ready", flush=True)


held = _thread.allocate_lock()
held.acquire()
_thread.start_new_thread(compare_slowly, (held,))
_thread.start_new_thread(report, (held,))
park(held)
