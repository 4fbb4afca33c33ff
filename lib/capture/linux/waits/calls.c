#include "capture/linux/waits/calls.h"

#include "base/text.h"
#include "runtime/pthread/futex.h"

#include <linux/net.h>
#include <signal.h>

typedef struct wait_info wait_describer(struct wait_reader *reader, const struct wait_call *call);

static struct wait_info reads(struct wait_reader *reader, const struct wait_call *call)
{
    return wait_for_descriptor(reader, (int)call->arguments[0], "read");
}

static struct wait_info writes(struct wait_reader *reader, const struct wait_call *call)
{
    return wait_for_descriptor(reader, (int)call->arguments[0], "write");
}

static struct wait_info accepts(struct wait_reader *reader, const struct wait_call *call)
{
    return wait_for_descriptor(reader, (int)call->arguments[0], "accept");
}

static struct wait_info connects(struct wait_reader *reader, const struct wait_call *call)
{
    return wait_for_descriptor(reader, (int)call->arguments[0], "connect");
}

static struct wait_info opens(struct wait_reader *reader, const struct wait_call *call)
{
    return wait_for_open(reader, call->arguments[strcmp(call->name, "open") != 0]);
}

/* A call with two descriptors may be blocked on either. Only wchan tells which. */
static struct wait_info splices(struct wait_reader *reader, const struct wait_call *call)
{
    bool is_splice = strcmp(call->name, "splice") == 0;
    bool is_tee = strcmp(call->name, "tee") == 0;
    int input = (int)call->arguments[is_splice || is_tee ? 0 : 1];
    int output = (int)call->arguments[is_splice ? 2 : is_tee ? 1 : 0];
    const char *wchan = call->wchan ? call->wchan : "";
    if (strcmp(wchan, "pipe_wait_readable") == 0) {
        return wait_for_descriptor(reader, input, "read");
    }
    bool is_full = strcmp(wchan, "pipe_wait_writable") == 0 ||
                   strcmp(wchan, "sock_alloc_send_pskb") == 0 ||
                   (!is_splice && strcmp(wchan, "wait_woken") == 0);
    return is_full ? wait_for_descriptor(reader, output, "write") : (struct wait_info){0};
}

/* i386 passes the arguments of its socket calls in memory. */
static struct wait_info calls_socket(struct wait_reader *reader, const struct wait_call *call)
{
    uint64_t fd;
    if (!memory_read_word(&reader->process->memory, call->arguments[1], &fd)) {
        return (struct wait_info){0};
    }
    uint64_t which = call->arguments[0];
    bool sends =
        which == SYS_SEND || which == SYS_SENDTO || which == SYS_SENDMSG || which == SYS_SENDMMSG;
    return wait_for_descriptor(reader, (int)fd,
                               which == SYS_CONNECT ? "connect"
                               : sends              ? "write"
                                                    : "read");
}

enum timeout_form { TIMEOUT_NONE, TIMEOUT_MILLISECONDS, TIMEOUT_POINTER };

static const struct call_entry {
    const char *name;
    wait_describer *describe;
    uint8_t key_count; /* calls that agree in this many leading arguments have the same wait */
    uint8_t timeout_form, timeout_argument;
} entries[] = {
    {"futex", wait_for_futex, 2, TIMEOUT_POINTER, 3},
    {"futex_time64", wait_for_futex, 2, TIMEOUT_POINTER, 3},
    {"read", reads, 1, 0, 0},
    {"epoll_wait", wait_for_epoll, 1, TIMEOUT_MILLISECONDS, 3},
    {"epoll_pwait", wait_for_epoll, 1, TIMEOUT_MILLISECONDS, 3},
    {"epoll_pwait2", wait_for_epoll, 1, TIMEOUT_POINTER, 3},
    {"poll", wait_for_poll, 2, TIMEOUT_MILLISECONDS, 2},
    {"ppoll", wait_for_poll, 2, TIMEOUT_POINTER, 2},
    {"ppoll_time64", wait_for_poll, 2, TIMEOUT_POINTER, 2},
    {"_newselect", wait_for_select, 3, TIMEOUT_POINTER, 4},
    {"select", wait_for_select, 3, TIMEOUT_POINTER, 4},
    {"pselect6", wait_for_select, 3, TIMEOUT_POINTER, 4},
    {"pselect6_time64", wait_for_select, 3, TIMEOUT_POINTER, 4},
    {"readv", reads, 1, 0, 0},
    {"pread64", reads, 1, 0, 0},
    {"preadv", reads, 1, 0, 0},
    {"preadv2", reads, 1, 0, 0},
    {"getdents64", reads, 1, 0, 0},
    {"recv", reads, 1, 0, 0},
    {"recvfrom", reads, 1, 0, 0},
    {"recvmsg", reads, 1, 0, 0},
    {"recvmmsg", reads, 1, 0, 0},
    {"recvmmsg_time64", reads, 1, 0, 0},
    {"write", writes, 1, 0, 0},
    {"writev", writes, 1, 0, 0},
    {"pwrite64", writes, 1, 0, 0},
    {"pwritev", writes, 1, 0, 0},
    {"pwritev2", writes, 1, 0, 0},
    {"fsync", writes, 1, 0, 0},
    {"fdatasync", writes, 1, 0, 0},
    {"send", writes, 1, 0, 0},
    {"sendto", writes, 1, 0, 0},
    {"sendmsg", writes, 1, 0, 0},
    {"sendmmsg", writes, 1, 0, 0},
    {"accept", accepts, 1, 0, 0},
    {"accept4", accepts, 1, 0, 0},
    {"connect", connects, 1, 0, 0},
    {"socketcall", calls_socket, 2, 0, 0},
    {"splice", splices, SYSCALL_ARGUMENT_COUNT, 0, 0},
    {"tee", splices, SYSCALL_ARGUMENT_COUNT, 0, 0},
    {"sendfile", splices, SYSCALL_ARGUMENT_COUNT, 0, 0},
    {"sendfile64", splices, SYSCALL_ARGUMENT_COUNT, 0, 0},
    {"open", opens, 1, 0, 0},
    {"openat", opens, 2, 0, 0},
    {"openat2", opens, 2, 0, 0},
    {"flock", wait_for_flock, 2, 0, 0},
    {"fcntl", wait_for_fcntl, 3, 0, 0},
    {"fcntl64", wait_for_fcntl, 3, 0, 0},
    {"wait4", wait_for_wait4, 1, 0, 0},
    {"waitpid", wait_for_wait4, 1, 0, 0},
    {"waitid", wait_for_waitid, 2, 0, 0},
};

const char *wait_call_restarted(const struct wait_call *call)
{
    /* Only three kinds of call are restarted in this way. */
    const char *wchan = call->wchan ? call->wchan : "";
    if (strstr(wchan, "futex")) {
        return "futex";
    }
    if (strstr(wchan, "poll")) {
        return "poll";
    }
    /* wchan passes over the scheduler's functions, which are all that a restarted sleep calls. */
    if (!strstr(wchan, "sleep") && !strstr(wchan, "restart_syscall") &&
        !strstr(wchan, "do_syscall")) {
        return NULL;
    }
    bool has_clock = call->arguments[0] < MEMORY_PAGE_SIZE || strstr(wchan, "cpu");
    return has_clock ? "clock_nanosleep" : "nanosleep";
}

bool wait_call_is_plain_sleep(const char *name)
{
    return text_starts_with(name, "futex") || strstr(name, "nanosleep") ||
           strcmp(name, "pause") == 0;
}

/* A signal from a timer ends any of these calls. An alarm(2) cannot be seen, but its handler can.
 */
static bool may_have_timer(struct wait_reader *reader)
{
    CLEANUP(buffer_deinit) struct buffer timers = {0};
    return wait_reader_catches(reader, proc_signal_bit(SIGALRM)) ||
           (proc_read(reader->process->reader, "timers", &timers) && timers.count > 0);
}

static const struct wait_info *describe_afresh(struct wait_reader *reader,
                                               const struct call_entry *entry,
                                               const struct wait_call *call, bool timed)
{
    struct wait_info wait = entry->describe(reader, call);
    wait.timed = timed;
    /* With -t, the threads that were left out could end it. */
    wait.unproved = wait.unproved || wait.process_count == 0 ||
                    reader->process->capture.run->options->tids.count > 0 || may_have_timer(reader);
    return wait.kind ? arena_copy(reader->arena, &wait, sizeof(wait)) : NULL;
}

const struct wait_info *wait_call_describe(struct wait_reader *reader, struct wait_call call)
{
    const struct call_entry *entry = entries;
    while (entry < entries + COUNT_OF(entries) && strcmp(entry->name, call.name) != 0) {
        entry++;
    }
    if (entry == entries + COUNT_OF(entries) ||
        (entry->describe == wait_for_futex && futex_wait_of(call.arguments).is_private)) {
        return NULL;
    }
    uint64_t timeout = call.arguments[entry->timeout_argument];
    bool timed = entry->timeout_form == TIMEOUT_POINTER
                     ? timeout != 0
                     : entry->timeout_form == TIMEOUT_MILLISECONDS && (int32_t)timeout >= 0;
    uint64_t key[2 + SYSCALL_ARGUMENT_COUNT] = {(uint64_t)(entry - entries), timed};
    memcpy(key + 2, call.arguments, entry->key_count * sizeof(*key));
    uint32_t number =
        interner_add(&reader->calls, (struct bytes){(const uint8_t *)key, sizeof(key)});
    if (number == reader->waits.count) {
        const struct wait_info *wait = describe_afresh(reader, entry, &call, timed);
        VECTOR_PUSH(&reader->waits, wait);
    }
    return reader->waits.items[number];
}
