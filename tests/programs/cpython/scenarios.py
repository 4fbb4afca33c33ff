"""scenarios.py NAME: puts the interpreter in one state, and prints "ready"."""

import ctypes
import os
import sys
import threading
import time

NEVER, _ = os.pipe()


def ready():
    os.write(1, b"ready\n")


def block():
    ready()
    os.read(NEVER, 1)


def gil():
    def wants_gil():
        while True:
            time.sleep(0.001)

    def keeps_gil():
        libc = ctypes.PyDLL(None)
        libc.write(1, b"ready\n", 6)
        libc.pause()

    sys.setswitchinterval(1000)
    threading.Thread(target=wants_gil, name="waiter").start()
    threading.Thread(target=keeps_gil, name="holder").start()
    os.read(NEVER, 1)


def deadlock():
    mutex = ctypes.create_string_buffer(64)
    locked = threading.Event()

    def lock_and_run():
        ctypes.CDLL(None).pthread_mutex_lock(mutex)
        locked.set()
        while True:
            time.sleep(0.001)

    threading.Thread(target=lock_and_run, name="locker").start()
    locked.wait()
    ready()
    ctypes.PyDLL(None).pthread_mutex_lock(mutex)  # keeps the GIL


def damaged():
    """Makes a frame its own caller, by the offsets of 3.13."""
    frame = ctypes.c_void_p.from_address(id(sys._getframe()) + 24).value

    def key(_):
        ctypes.c_void_p.from_address(frame + 8).value = frame
        block()

    sorted([1], key=key)


def deep():
    def descend(depth):
        return descend(depth - 1) if depth else block()

    sys.setrecursionlimit(200_000)
    descend(99_999)


def forked():
    """The C library's fork leaves the parent's thread id in the child's thread state."""
    libc = ctypes.PyDLL(None)
    if libc.fork() == 0:
        libc.prctl(1, 9)  # PR_SET_PDEATHSIG, SIGKILL
        block()
    os.wait()


def subinterpreter():
    try:
        import _interpreters as interpreters
    except ImportError:
        import _xxsubinterpreters as interpreters
    source = f"import os\ndef inside():\n os.write(1, b'ready\\n'); os.read({NEVER}, 1)\ninside()"
    interpreters.run_string(interpreters.create(), source)


def secret():
    password = "hunter" + str(2**20)
    threading.current_thread().token = password
    block()


def leaf(number):
    return -number


def produce():
    for number in range(3):
        yield leaf(number)


def middle():
    return sorted(produce(), key=leaf)


def spin(count):
    for _ in range(count):
        middle()


def busy():
    """Enters and leaves the interpreter all the time, in threads that come and go."""
    ready()
    while True:
        thread = threading.Thread(target=spin, args=(100_000,), name="spinner")
        thread.start()
        thread.join()


globals()[sys.argv[1]]()
