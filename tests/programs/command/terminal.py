"""terminal.py COMMAND...: runs it as a shell would, types Ctrl-C and Ctrl-Z, and says what happened."""

import os
import pty
import signal
import sys


def expect(terminal, word):
    seen = b""
    while word not in seen:
        seen += os.read(terminal, 1024)


def run_job(terminal, device):
    os.setsid()
    os.close(os.open(os.ttyname(device), os.O_RDWR))  # makes it the controlling terminal
    job = os.fork()
    if job == 0:
        os.setpgid(0, 0)
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        os.tcsetpgrp(device, os.getpid())
        for number in (signal.SIGTTOU, signal.SIGTSTP):
            signal.signal(number, signal.SIG_DFL)
        for descriptor in range(3):
            os.dup2(device, descriptor)
        os.execvp(sys.argv[1], sys.argv[1:])
    expect(terminal, b"ready")
    os.write(terminal, b"\x03")
    expect(terminal, b"interrupted")
    os.write(terminal, b"\x1a")
    print("stopped" if os.WIFSTOPPED(os.waitpid(job, os.WUNTRACED)[1]) else "ended")
    os.killpg(job, signal.SIGCONT)
    os.write(terminal, b"\x03")
    expect(terminal, b"interrupted")
    os.kill(job, signal.SIGTERM)
    print("status", os.waitstatus_to_exitcode(os.waitpid(job, 0)[1]))


if os.fork() == 0:
    signal.alarm(60)
    run_job(*pty.openpty())
else:
    os.wait()
