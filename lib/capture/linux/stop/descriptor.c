#include "capture/linux/stop/descriptor.h"

#include "base/text.h"
#include "capture/linux/proc.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <termios.h>
#include <unistd.h>

/* From Documentation/admin-guide/devices.txt and drivers/tty/tty_io.c of Linux 6.1. */
enum {
    MAJOR_MEMORY = 1,
    MINOR_ZERO = 5,
    MINOR_URANDOM = 9, /* between them lie /dev/full and /dev/random */
    MAJOR_TTY = 4,
    MAJOR_CONSOLE = 5,
    MINOR_PTY_MASTER = 2,
    MAJOR_FIRST_PTY = 136,
    MAJOR_LAST_PTY = 143,
    TERMINAL_READ_CHUNK = 64, /* a larger VMIN is not waited for */
};

static enum descriptor_kind kind_of_file(const struct stat *file)
{
    if (!S_ISCHR(file->st_mode)) {
        return S_ISFIFO(file->st_mode)  ? DESCRIPTOR_PIPE
               : S_ISREG(file->st_mode) ? DESCRIPTOR_FILE
                                        : DESCRIPTOR_OTHER;
    }
    unsigned class = major(file->st_rdev);
    unsigned unit = minor(file->st_rdev);
    if (class == MAJOR_MEMORY && unit >= MINOR_ZERO && unit <= MINOR_URANDOM) {
        return DESCRIPTOR_ENDLESS;
    }
    return class == MAJOR_TTY || class == MAJOR_CONSOLE ||
                   (class >= MAJOR_FIRST_PTY && class <= MAJOR_LAST_PTY)
               ? DESCRIPTOR_TERMINAL
               : DESCRIPTOR_OTHER;
}

/* Receiving a socket moves it to the receiver's net_cls and net_prio groups (cgroups version 1). */
static bool shares_network_groups(pid_t tid)
{
    char theirs[PROC_TEXT_SIZE];
    char ours[PROC_TEXT_SIZE];
    if (!proc_read_text(tid, "cgroup", theirs) || !proc_read_text(getpid(), "cgroup", ours)) {
        return true;
    }
    char *rest = theirs;
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *found = strstr(ours, line);
        if (strstr(line, ":net_") && (!found || found[strlen(line)] != '\n')) {
            return false;
        }
    }
    return true;
}

static int duplicate(pid_t tid, int number)
{
    AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, proc_process_of_thread(tid), 0);
    return process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, number, 0);
}

static int integer_option(int socket, int option)
{
    int value = 0;
    getsockopt(socket, SOL_SOCKET, option, &value, &(socklen_t){sizeof(value)});
    return value;
}

static uint64_t timeout_option(int socket, int option)
{
    struct timeval time = {0};
    getsockopt(socket, SOL_SOCKET, option, &time, &(socklen_t){sizeof(time)});
    return (uint64_t)time.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

static void describe_socket(struct descriptor *descriptor, pid_t tid, int number, const char *link)
{
    AUTO_CLOSE int socket = shares_network_groups(tid) ? duplicate(tid, number) : -1;
    if (socket < 0) {
        char protocol[PROC_NAME_SIZE] = "";
        getxattr(link, "system.sockprotoname", protocol, sizeof(protocol) - 1);
        descriptor->is_stream = strstr(protocol, "TCP") || strcmp(protocol, "UNIX-STREAM") == 0;
        descriptor->is_local = text_starts_with(protocol, "UNIX");
        return;
    }
    descriptor->has_options = true;
    descriptor->is_stream = integer_option(socket, SO_TYPE) == SOCK_STREAM;
    descriptor->is_local = integer_option(socket, SO_DOMAIN) == AF_UNIX;
    descriptor->least_read = (uint64_t)integer_option(socket, SO_RCVLOWAT);
    descriptor->receive_timeout = timeout_option(socket, SO_RCVTIMEO);
    descriptor->send_timeout = timeout_option(socket, SO_SNDTIMEO);
}

static void describe_terminal(struct descriptor *descriptor, pid_t tid, int number,
                              const struct stat *file)
{
    enum { VTIME_UNIT = 100 * NANOSECONDS_PER_MILLISECOND };
    /* A master answers with the settings of its other end. */
    descriptor->has_options = file->st_rdev == makedev(MAJOR_CONSOLE, MINOR_PTY_MASTER);
    AUTO_CLOSE int terminal = descriptor->has_options ? -1 : duplicate(tid, number);
    struct termios settings;
    if (terminal < 0 || tcgetattr(terminal, &settings) != 0) {
        return;
    }
    descriptor->has_options = true;
    if (!(settings.c_lflag & ICANON)) {
        descriptor->least_read = min_u64(settings.c_cc[VMIN], TERMINAL_READ_CHUNK);
        descriptor->receive_timeout = (uint64_t)settings.c_cc[VTIME] * VTIME_UNIT;
    }
}

static bool is_blocking(pid_t tid, int number)
{
    char name[PROC_PATH_SIZE];
    char text[PROC_TEXT_SIZE];
    snprintf(name, sizeof(name), "fdinfo/%d", number);
    return proc_read_text(tid, name, text) && !(proc_status_number(text, "flags", 8) & O_NONBLOCK);
}

struct descriptor descriptor_describe(pid_t tid, uint64_t number, bool for_writing)
{
    char link[PROC_PATH_SIZE];
    char target[PROC_NAME_SIZE] = "";
    snprintf(link, sizeof(link), "/proc/%d/fd/%d", tid, (int)number);
    struct descriptor descriptor = {0};
    struct stat file = {0};
    if (readlink(link, target, sizeof(target) - 1) <= 0) {
        return descriptor;
    }
    if (text_starts_with(target, "socket:")) {
        descriptor.kind = DESCRIPTOR_SOCKET;
    } else if (text_starts_with(target, "pipe:")) {
        descriptor.kind = DESCRIPTOR_PIPE;
    } else if (strcmp(target, "anon_inode:[eventpoll]") == 0) {
        descriptor.kind = DESCRIPTOR_EPOLL;
    } else if ((for_writing || text_starts_with(target, "/dev/")) && stat(link, &file) == 0) {
        descriptor.kind = kind_of_file(&file);
    }
    descriptor.is_blocking = descriptor.kind != DESCRIPTOR_OTHER && is_blocking(tid, (int)number);
    if (descriptor.is_blocking && descriptor.kind == DESCRIPTOR_SOCKET) {
        describe_socket(&descriptor, tid, (int)number, link);
    } else if (descriptor.is_blocking && descriptor.kind == DESCRIPTOR_TERMINAL && !for_writing) {
        describe_terminal(&descriptor, tid, (int)number, &file);
    }
    return descriptor;
}
