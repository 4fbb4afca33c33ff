"""Processes that wait in the kernel. A scene prints what each of its threads should be found to
wait for, as lines of "expect JSON", by its own account of its sockets and children."""
import fcntl, json, os, select, signal, socket, struct, subprocess, sys, threading, time

KEPT = []


def say(*words):
    os.write(1, (" ".join(map(str, words)) + "\n").encode())


def expect(tid, **wait):
    say("expect", json.dumps({"tid": tid, "wait": wait}))


def block(call, **wait):
    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    expect(thread.native_id, **wait)


def fork(work):
    """Returns once the child has called the function that `work` is given."""
    done, tell = os.pipe()
    pid = os.fork()
    if pid == 0:
        os.close(done)
        work(lambda: os.close(tell))
        time.sleep(1000)
        os._exit(0)
    os.close(tell)
    os.read(done, 1)
    os.close(done)
    return pid


def keep_only(*descriptors):
    """A child that has none of this process's other descriptors."""
    child = subprocess.Popen(["sleep", "1000"], pass_fds=descriptors)
    for descriptor in descriptors:
        os.close(descriptor)
    return child.pid


def name(address):
    return f"[{address[0]}]:{address[1]}" if ":" in address[0] else f"{address[0]}:{address[1]}"


def connection(listener):
    client = socket.socket(listener.family)
    client.connect(listener.getsockname())
    KEPT.extend([client, listener])
    return client, listener.accept()[0]


def sockets():
    listener = socket.create_server(("127.0.0.1", 0), backlog=7)
    address = name(listener.getsockname())
    client, server = connection(listener)
    block(lambda: client.recv(1), kind="socket", type="tcp", operation="read", fd=client.fileno(),
          local=name(client.getsockname()), peer=address, owner_pid=keep_only(server.detach()),
          inbound=None, timed=None)
    unread, flooded = connection(listener)
    unread.send(b"12345")
    block(lambda: flooded.sendall(bytes(1 << 26)), operation="write", local=address, inbound=True,
          peer=name(unread.getsockname()), receive_queue=5, owner_pid=os.getpid())
    patient, silent = connection(listener)
    patient.settimeout(1000)
    block(lambda: patient.recv(1), kind="socket", operation="read", peer=address, timed=True)
    block(listener.accept, kind="socket", operation="accept", local=address, send_queue=7)

    full = socket.create_server(("127.0.0.1", 0), backlog=0)
    KEPT.extend([silent, full, socket.create_connection(full.getsockname())])
    block(lambda: socket.create_connection(full.getsockname()), operation="connect",
          peer=name(full.getsockname()))
    datagrams = socket.socket(type=socket.SOCK_DGRAM)
    datagrams.bind(("127.0.0.1", 0))
    block(lambda: datagrams.recv(1), type="udp", local=name(datagrams.getsockname()), peer=None)

    named = socket.create_server(os.path.abspath("named.sock"), family=socket.AF_UNIX)
    local, remote = connection(named)
    block(lambda: local.recv(1), type="unix", peer=named.getsockname(),
          owner_pid=keep_only(remote.detach()))
    abstract = socket.create_server(f"\0btkit-{os.getpid()}", family=socket.AF_UNIX)
    block(abstract.accept, operation="accept", local=f"@btkit-{os.getpid()}")


def ipv6():
    listener = socket.create_server(("::1", 0), family=socket.AF_INET6)
    client, server = connection(listener)
    block(lambda: client.recv(1), peer=name(listener.getsockname()),
          owner_pid=keep_only(server.detach()))
    both = socket.socket(socket.AF_INET6)
    both.bind(("::ffff:127.0.0.1", 0))
    both.listen()
    old = socket.create_connection(("127.0.0.1", both.getsockname()[1]))
    block(lambda: old.recv(1), peer=name(old.getpeername()),
          owner_pid=keep_only(both.accept()[0].detach()))


def pipes():
    empty, writer = os.pipe()
    block(lambda: os.read(empty, 1), kind="pipe", operation="read", fd=empty, path=None,
          owner_pid=keep_only(writer))
    reader, full = os.pipe()
    readers = [keep_only(os.dup(reader)), keep_only(reader)]
    block(lambda: os.write(full, bytes(1 << 20)), kind="pipe", operation="write", owner_pid=None,
          processes=[{"pid": pid, "command": "sleep"} for pid in sorted(readers)])
    os.mkfifo("open.fifo")
    fifo = os.open("open.fifo", os.O_RDWR)
    block(lambda: os.read(fifo, 1), kind="pipe", path=os.path.abspath("open.fifo"))
    os.mkfifo("lonely.fifo")
    block(lambda: open("lonely.fifo"), kind="file", operation="open", path="lonely.fifo", fd=None)
    master, terminal = os.openpty()
    block(lambda: os.read(terminal, 1), kind="file", operation="read", path=os.ttyname(terminal))


def own_pipes():
    """Each has its write end in this process too."""
    alone = os.pipe()[0]
    block(lambda: os.read(alone, 1), kind="pipe", owner_pid=os.getpid())
    shared, writer = os.pipe()
    # The child closes its copy, so only the grandchild shares it.
    shell = subprocess.Popen(["bash", "-c", f"sleep 1000 & exec {writer}>&-; echo $!; wait"],
                             pass_fds=[writer], stdout=subprocess.PIPE)
    KEPT.append(shell)
    writers = {os.getpid(): "python3", int(shell.stdout.readline()): "sleep"}
    block(lambda: os.read(shared, 1), kind="pipe",
          processes=[{"pid": pid, "command": writers[pid]} for pid in sorted(writers)])
    # A stop turns this into restart_syscall.
    say("ready")
    select.poll().poll(1e6)


def inherited_pipe(way):
    """A child has both ends, and its parent has the write end."""
    ends = os.pipe()
    if way == "exec":
        subprocess.Popen([sys.executable, __file__, "read_inherited", str(ends[0])], pass_fds=ends).wait()
    elif os.fork() == 0:
        read_inherited(ends[0])
    else:
        os.wait()


def read_inherited(reader):
    block(lambda: os.read(int(reader), 1), kind="pipe",
          processes=[{"pid": pid, "command": "python3"} for pid in sorted([os.getppid(), os.getpid()])])


def polls():
    own = os.pipe()[0]
    block(lambda: os.read(own, 1), kind="pipe", owner_pid=os.getpid())
    listener = socket.create_server(("127.0.0.1", 0))
    address = name(listener.getsockname())
    client, server = connection(listener)
    KEPT.extend([server, listener])
    pipe, event = os.pipe()[0], os.eventfd(0)
    block(lambda: select.select([pipe, client], [], []), kind="poll", count=2, peer=address,
          summary=f"{address}, pipe", timed=None)
    poll, epoll = select.poll(), select.epoll()
    for each in [pipe, event, listener, *(os.dup(pipe) for _ in range(20))]:
        poll.register(each, select.POLLIN)
    block(lambda: poll.poll(1e6), kind="poll", count=23, timed=True,
          summary=f"{address} (listening), pipe, eventfd and 20 more")
    for each in [event, listener]:
        epoll.register(each, select.EPOLLIN)
    block(epoll.poll, kind="poll", fd=epoll.fileno(), count=2,
          summary=f"{address} (listening), eventfd")


def lock_range(path, command, kind, start=0, length=0, origin=os.SEEK_SET):
    file = os.open(path, os.O_RDWR | os.O_CREAT)
    os.lseek(file, 100, os.SEEK_SET)
    fcntl.fcntl(file, command, struct.pack("hhqqi4x", kind, origin, start, length, 0))


def flock(path, kind=fcntl.LOCK_EX):
    file = os.open(path, os.O_RDWR | os.O_CREAT)
    fcntl.flock(file, kind)
    return file


def holder(lock, *arguments):
    return fork(lambda ready: (lock(*arguments), ready()))


def locks():
    write, read, posix, open_file = fcntl.F_WRLCK, fcntl.F_RDLCK, fcntl.F_SETLKW, fcntl.F_OFD_SETLKW
    first = holder(lock_range, "ranges", posix, write, 0, 10)
    second = holder(lock_range, "ranges", posix, write, 105, 10)
    third = holder(lock_range, "ranges", open_file, read, 200, 0)
    holder(flock, "ranges")
    sharers = [holder(flock, "shared", fcntl.LOCK_SH) for _ in range(2)]
    heir = keep_only(flock("inherited"))
    block(lambda: flock("inherited"), kind="file-lock", type="flock", owner_pid=heir,
          path=os.path.abspath("inherited"))
    block(lambda: flock("shared"), owner_pid=None,
          processes=[{"pid": pid, "command": "python3"} for pid in sorted(sharers)])
    block(lambda: lock_range("ranges", posix, read, 9, 1), type="posix", owner_pid=first)
    block(lambda: lock_range("ranges", open_file, read, 10, -5, os.SEEK_CUR), type="open-file",
          owner_pid=second)
    block(lambda: lock_range("ranges", posix, write, 5000, 1), type="posix", owner_pid=third)


def children():
    one, two, three = keep_only(), keep_only(), keep_only()
    apart = fork(lambda ready: (os.setpgid(0, 0), ready()))
    block(lambda: os.waitpid(one, 0), kind="child", owner_pid=one)
    block(lambda: os.waitid(os.P_PID, two, os.WEXITED), kind="child", owner_pid=two)
    block(lambda: os.waitid(os.P_PIDFD, os.pidfd_open(three), os.WEXITED), owner_pid=three)
    block(lambda: os.waitpid(-apart, 0), owner_pid=apart)
    block(os.wait, kind="child", owner_pid=None,
          processes=[{"pid": pid, "command": "python3" if pid == apart else "sleep"}
                     for pid in (one, two, three, apart)])


def unread_output(way="deadlock"):
    """A parent waits for a child whose output it never reads."""
    child = subprocess.Popen(["head", "-c", "1000000", "/dev/zero"], stdout=subprocess.PIPE)
    if way == "alarm":
        signal.signal(signal.SIGALRM, lambda *_: child.kill())
        signal.alarm(1000)
    elif way == "thread":
        threading.Thread(target=lambda: (time.sleep(1000), child.stdout.read())).start()
    elif way == "outsider":
        say("outsider", keep_only(os.dup(child.stdout.fileno())))
    say("ready", child.pid)
    child.wait()


def two_locks():
    go, release = os.pipe()
    child = fork(lambda ready: (flock("b"), ready(), os.read(go, 1), say("ready"), flock("a")))
    flock("a")
    say("child", child)
    os.write(release, b"x")
    flock("b")


globals()[sys.argv[1]](*sys.argv[2:])
say("ready")
time.sleep(1000)
