/* Waits on one descriptor: a socket, a pipe, or any other file. */
#include "base/text.h"
#include "capture/linux/waits/reader.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/xattr.h>
#include <unistd.h>

static struct sockets *sockets_of(struct wait_reader *reader)
{
    struct wait_survey *survey = reader->survey;
    uint64_t namespace = reader->sockets ? 0 : wait_namespace_of(reader->process->reader, "net");
    for (size_t index = 0; !reader->sockets && index < survey->networks.count; index++) {
        if (survey->networks.items[index].namespace == namespace) {
            reader->sockets = survey->networks.items[index].sockets;
        }
    }
    if (!reader->sockets) {
        reader->sockets = ARENA_NEW(&survey->arena, struct sockets, 1);
        reader->sockets->is_foreign = namespace != wait_namespace_of(getpid(), "net");
        VECTOR_PUSH(&survey->networks, (struct network){namespace, reader->sockets});
    }
    reader->sockets->pid = reader->process->reader;
    return reader->sockets;
}

static const char *copy(struct arena *arena, const char *text)
{
    return text ? arena_string(arena, text) : NULL;
}

static void describe_socket(struct wait_reader *reader, struct wait_file *file)
{
    static const char *const types[] = {"tcp", "tcp", "udp", "udp", "unix", NULL};
    char name[PROC_NAME_SIZE] = "";
    getxattr(file->link, "system.sockprotoname", name, sizeof(name) - 1);
    file->protocol = socket_protocol_named(name);
    file->socket_type = strcmp(name, "NETLINK") == 0 ? "netlink" : types[file->protocol];
    struct sockets *sockets = sockets_of(reader);
    const struct socket_entry *socket = sockets_find(sockets, file->protocol, file->identity.inode);
    if (!socket) {
        return;
    }
    const struct socket_entry *peer =
        file->protocol == SOCKET_UNIX ? sockets_find_peer(sockets, file->protocol, socket) : NULL;
    struct wait_descriptor *descriptor = file->descriptor;
    file->socket = socket;
    descriptor->local = copy(reader->arena, socket->local);
    descriptor->peer = copy(reader->arena, peer ? peer->local : socket->peer);
    descriptor->inbound = sockets_is_inbound(sockets, file->protocol, socket);
    descriptor->has_queues = true;
    descriptor->receive_queue = socket->receive_queue;
    descriptor->send_queue = socket->send_queue;
}

bool wait_file_open(struct wait_reader *reader, int fd, struct wait_file *file)
{
    *file = (struct wait_file){.protocol = SOCKET_OTHER};
    snprintf(file->link, sizeof(file->link), "/proc/%d/fd/%d", reader->process->reader, fd);
    if (!file_identity_read(AT_FDCWD, file->link, &file->identity)) {
        return false;
    }
    file->descriptor = ARENA_NEW(reader->arena, struct wait_descriptor, 1);
    file->descriptor->fd = fd;
    if (S_ISSOCK(file->identity.mode)) {
        describe_socket(reader, file);
        return true;
    }
    char target[PATH_MAX];
    ssize_t length = readlink(file->link, target, sizeof(target));
    const char *path = length > 0 ? arena_text(reader->arena, target, (size_t)length) : NULL;
    file->descriptor->path = path && !text_starts_with(path, "pipe:") ? path : NULL;
    return true;
}

static void add_socket_peers(struct wait_reader *reader, const struct wait_file *file,
                             struct wait_info *wait)
{
    const struct socket_entry *peer =
        sockets_find_peer(reader->sockets, file->protocol, file->socket);
    if (!peer || peer->inode == 0) {
        return;
    }
    struct open_file_span holders = open_files_find(&reader->survey->files, peer->inode);
    for (struct open_file *holder = holders.items; holder < holders.items + holders.count;
         holder++) {
        if (holder->device == file->identity.device &&
            !wait_reader_add_process(reader, wait, holder->pid)) {
            break;
        }
    }
}

/* Faults, and the two signals that glibc keeps for itself, do not come from outside. */
static uint64_t outside_signals(void)
{
    static const int others[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, 32, 33};
    uint64_t signals = UINT64_MAX;
    for (size_t index = 0; index < COUNT_OF(others); index++) {
        signals &= ~proc_signal_bit(others[index]);
    }
    return signals;
}

static bool can_write_to(struct wait_reader *reader, const struct wait_file *file)
{
    /* pipe() mostly gives two numbers in a row, which spares listing a server's many sockets. */
    struct open_file next = {.pid = reader->process->reader, .fd = file->descriptor->fd + 1};
    char link[PROC_PATH_SIZE];
    struct file_identity identity;
    snprintf(link, sizeof(link), "/proc/%d/fd/%d", next.pid, next.fd);
    struct open_file_span ends = {&next, 1};
    if (file_identity_read(AT_FDCWD, link, &identity) && identity.inode == file->identity.inode) {
        next.device = identity.device;
    } else {
        open_files_add(&reader->survey->files, next.pid);
        ends = open_files_find_listed(&reader->survey->files, file->identity.inode);
    }
    for (struct open_file *end = ends.items; end < ends.items + ends.count; end++) {
        if (end->pid == next.pid && end->device == file->identity.device &&
            open_file_allows(end, S_IWUSR)) {
            return true;
        }
    }
    return false;
}

/*
 * Many programs wake a thread through a pipe of their own. One that is closed on exec, in a process
 * that has called exec, was not inherited, so the rest of the machine need not be searched for it.
 */
static bool is_wake_up_pipe(struct wait_reader *reader, const struct wait_file *file)
{
    if (!reader->has_free_thread || reader->process->stat.only_forked || file->descriptor->path) {
        return false;
    }
    CLEANUP(buffer_deinit) struct buffer text = {0};
    const char *info = proc_read_fdinfo(reader->process->reader, file->descriptor->fd, &text);
    return (proc_status_number(info, "flags", 8) & O_CLOEXEC) && can_write_to(reader, file);
}

/* The process's descendants, and the others that are taken with it. */
static void list_relatives(struct wait_reader *reader)
{
    struct wait_survey *survey = reader->survey;
    if (reader->relatives_listed || survey->files.has_all) {
        return;
    }
    reader->relatives_listed = true;
    struct pid_list pids = {0};
    wait_reader_descendants(reader, &pids);
    for (size_t index = 0; index < pids.count; index++) {
        open_files_add(&survey->files, pids.items[index]);
    }
    for (size_t index = 0; index < survey->pids.count; index++) {
        open_files_add(&survey->files, survey->pids.items[index]);
    }
    VECTOR_DEINIT(&pids);
}

/* Returns whether the waiting process is one of them. */
static bool add_holders(struct wait_reader *reader, const struct wait_file *file,
                        struct open_file_span holders, mode_t access, struct wait_info *wait)
{
    bool is_among_them = false;
    for (struct open_file *holder = holders.items; holder < holders.items + holders.count;
         holder++) {
        if (holder->device == file->identity.device && open_file_allows(holder, access)) {
            is_among_them |= holder->pid == reader->process->pid;
            if (!wait_reader_add_process(reader, wait, holder->pid)) {
                break;
            }
        }
    }
    return is_among_them;
}

static void add_pipe_ends(struct wait_reader *reader, const struct wait_file *file, bool reads,
                          struct wait_info *wait)
{
    struct open_files *files = &reader->survey->files;
    uint64_t inode = file->identity.inode;
    if (reads && is_wake_up_pipe(reader, file)) {
        list_relatives(reader);
        if (open_files_find_listed(files, inode).count > 0) {
            open_files_add(files, reader->process->pid);
        }
        if (!add_holders(reader, file, open_files_find_listed(files, inode), S_IWUSR, wait)) {
            wait_reader_add_process(reader, wait, reader->process->pid);
        }
        return;
    }
    struct open_file_span holders = open_files_find(files, inode);
    wait->unproved = false;
    bool holds_both_ends = add_holders(reader, file, holders, reads ? S_IWUSR : S_IRUSR, wait);
    /* Anyone may open a named pipe, and a signal handler may write to its process's own. */
    wait->unproved |=
        file->descriptor->path || (geteuid() && file->identity.owner != geteuid()) ||
        (reads && holds_both_ends && wait_reader_catches(reader, outside_signals())) ||
        open_files_may_hide(files, holders);
}

struct wait_info wait_for_descriptor(struct wait_reader *reader, int fd, const char *operation)
{
    struct wait_file file;
    if (!wait_file_open(reader, fd, &file)) {
        return (struct wait_info){0};
    }
    /* A socket's timeouts cannot be seen from outside, so no wait on one is ever proved. */
    struct wait_info wait = {.kind = WAIT_FILE, .unproved = true, .descriptor = file.descriptor};
    if (S_ISFIFO(file.identity.mode)) {
        wait.kind = WAIT_PIPE;
        add_pipe_ends(reader, &file, strcmp(operation, "read") == 0, &wait);
    } else if (S_ISSOCK(file.identity.mode)) {
        wait.kind = WAIT_SOCKET;
        wait.type = file.socket_type;
    }
    if (file.socket) {
        operation = file.socket->is_listening    ? "accept"
                    : file.socket->is_connecting ? "connect"
                                                 : operation;
        add_socket_peers(reader, &file, &wait);
    }
    file.descriptor->operation = operation;
    return wait;
}

struct wait_info wait_for_open(struct wait_reader *reader, uint64_t path)
{
    /* A path among the arguments or in the environment is as private as they are. */
    const struct recorder *recorder = &reader->process->capture.recorder;
    bool is_private = path >= recorder->private_start && path < recorder->private_end &&
                      !reader->process->capture.run->options->arguments;
    struct wait_descriptor *descriptor = ARENA_NEW(reader->arena, struct wait_descriptor, 1);
    descriptor->fd = DESCRIPTOR_NONE;
    descriptor->operation = "open";
    descriptor->path =
        is_private ? NULL
                   : memory_read_string(&reader->process->memory, reader->arena, path, PATH_MAX);
    return (struct wait_info){.kind = WAIT_FILE, .unproved = true, .descriptor = descriptor};
}
