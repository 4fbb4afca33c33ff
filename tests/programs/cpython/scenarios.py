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


def rlocks():
    """Two threads in a cycle of RLocks, and others that wait in ways that must not be confused."""
    first, second, plain = threading.RLock(), threading.RLock(), threading.Lock()
    both_hold = threading.Barrier(3)

    def cross(mine, other):
        with mine:
            both_hold.wait()
            with other:
                pass

    def bystander():
        (first, second, first.acquire, second.acquire)  # leaves them in the slots of its stack
        plain.acquire()

    def start(name, target, *args):
        threading.Thread(target=target, name=name, args=args).start()

    start("left", cross, first, second)
    start("right", cross, second, first)
    both_hold.wait()
    plain.acquire()
    start("bystander", bystander)
    start("caller", lambda: first.acquire())
    start("patient", lambda: second.acquire(timeout=1000))
    start("condition", lambda: threading.Condition(first).__enter__())
    block()


def green():
    from gevent import get_hub, monkey

    def in_pool():
        threading.current_thread().name = "pool"
        block()

    threading.Thread(target=os.read, args=(NEVER, 1), name="early").start()
    monkey.patch_all()
    threading.current_thread().name = "patcher"
    threading.Thread(target=time.sleep, args=(1000,), name="greenlet").start()
    get_hub().threadpool.apply(in_pool)


def second_library():
    ctypes.CDLL(sys.argv[2])
    block()


def moved_member():
    """Changes what PyCode_Type.tp_members says of co_filename, as a patched build would."""
    member = ctypes.c_void_p.from_address(id(type(block.__code__)) + 240).value
    while ctypes.c_char_p.from_address(member).value != b"co_filename":
        member += 40
    ctypes.c_ssize_t.from_address(member + 16).value += 8
    block()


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


def catch():
    try:
        yield
    except KeyError:
        yield leaf(1)


def delegate():
    yield from catch()


def middle():
    suspended = delegate()
    next(suspended)
    suspended.throw(KeyError())
    next(suspended, None)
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
