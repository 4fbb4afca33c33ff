"""Three threads block in different calls, one of them under a C function."""

import os
import threading

lock = threading.Lock()
lock.acquire()
threading.Thread(target=lock.acquire).start()
threading.Thread(target=lambda: sorted([0], key=lambda _: os.read(os.pipe()[0], 1))).start()
print("ready", flush=True)
lock.acquire()
