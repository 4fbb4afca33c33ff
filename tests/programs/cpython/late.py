"""late.py FILE: imports threading, and starts a thread, only when the file is no longer empty."""

import os
import sys
import time


def idle():
    while True:
        time.sleep(0.001)


assert "threading" not in sys.modules
print("ready", flush=True)
while not os.path.exists(sys.argv[1]) or os.path.getsize(sys.argv[1]) == 0:
    time.sleep(0.001)
__import__("threading").Thread(target=idle, name="late").start()
idle()
