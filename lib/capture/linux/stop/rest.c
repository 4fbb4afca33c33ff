#include "capture/linux/stop/rest.h"

#include "base/clock.h"
#include "capture/linux/stop/descriptor.h"
#include "capture/linux/stop/tracee.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

/* From include/uapi/linux/{net,ipc,io_uring,uio}.h and include/linux/fs.h of Linux 6.13. */
enum {
    LARGEST_TRANSFER = 0x7ffff000, /* MAX_RW_COUNT */
    VECTOR_LIMIT = 1024,
    IPC_SEMOP = 1,
    IPC_SEMTIMEDOP = 4,
    IO_URING_GETEVENTS = 1 << 0,
    IO_URING_EXT_ARG = 1 << 3,
    IO_URING_ABS_TIMER = 1 << 5,
    IO_URING_EXT_ARG_REG = 1 << 6,
    IO_URING_TIMEOUT_OFFSET = 16, /* in struct io_uring_getevents_arg */
    /* The words of a msghdr. */
    MESSAGE_VECTOR = 2,
    MESSAGE_VECTOR_COUNT = 3,
    MESSAGE_CONTROL = 4,
    RW_FLAGS_ARGUMENT = 5, /* of preadv2 and pwritev2 */
};

/* A transfer with only these flags can be split into two calls with the same effect. */
enum { DIVISIBLE_FLAGS = MSG_WAITALL | MSG_NOSIGNAL | MSG_MORE | MSG_EOR | MSG_CMSG_CLOEXEC };

/* A call of a stopped or blocked thread. */
struct cut_call {
    pid_t tid;
    const struct arch *arch;
    struct system_call call;
    const struct call_kind *kind;
    struct descriptor descriptor; /* if it has one */
};

static bool read_numbers(const struct cut_call *cut, uint64_t address, size_t size,
                         uint64_t *numbers, size_t count)
{
    uint8_t bytes[SYSCALL_ARGUMENT_COUNT * sizeof(uint64_t)];
    if (tracee_read(cut->tid, address, bytes, size * count) != size * count) {
        return false;
    }
    struct encoding encoding = {(uint8_t)size, cut->arch->encoding.big_endian};
    struct cursor cursor = cursor_over((struct bytes){bytes, size * count}, encoding);
    for (size_t index = 0; index < count; index++) {
        numbers[index] = cursor_word(&cursor);
    }
    return true;
}

static bool read_words(const struct cut_call *cut, uint64_t address, uint64_t *words, size_t count)
{
    return read_numbers(cut, address, cut->arch->encoding.word_size, words, count);
}

static bool rename_call(const struct arch *arch, struct system_call *call, const char *name)
{
    call->name = name;
    for (const struct syscall_name *entry = arch->syscalls; entry->name; entry++) {
        if (strcmp(entry->name, name) == 0) {
            call->number = entry->number;
            return true;
        }
    }
    return false;
}

/* Turns i386's socketcall and ipc into the calls that they stand for. */
static void unwrap(struct cut_call *cut)
{
    static const struct {
        const char *name;
        uint8_t argument_count;
    } socket_calls[] = {
        [3] = {"connect", 3},   [5] = {"accept", 3},    [9] = {"sendto", 4},
        [10] = {"recvfrom", 4}, [11] = {"sendto", 6},   [12] = {"recvfrom", 6},
        [16] = {"sendmsg", 3},  [17] = {"recvmsg", 3},  [18] = {"accept4", 4},
        [19] = {"recvmmsg", 5}, [20] = {"sendmmsg", 4},
    };
    const uint64_t *outer = cut->call.arguments;
    struct system_call inner = {0};
    if (strcmp(cut->call.name, "socketcall") == 0) {
        if (outer[0] < COUNT_OF(socket_calls) && socket_calls[outer[0]].name &&
            read_words(cut, outer[1], inner.arguments, socket_calls[outer[0]].argument_count)) {
            rename_call(cut->arch, &inner, socket_calls[outer[0]].name);
        }
        cut->call = inner;
    } else if (strcmp(cut->call.name, "ipc") == 0) {
        uint16_t which = (uint16_t)outer[0];
        inner.name = which == IPC_SEMTIMEDOP ? "semtimedop" : which == IPC_SEMOP ? "semop" : NULL;
        inner.arguments[3] = outer[5];
        cut->call = inner;
    }
}

static struct cut_call cut_call_of(pid_t tid, const struct arch *arch,
                                   const struct system_call *call)
{
    struct cut_call cut = {.tid = tid, .arch = arch, .call = *call};
    if (call->name) {
        unwrap(&cut);
    }
    cut.kind = call_kind_of(cut.call.name);
    return cut;
}

static bool sends(const struct cut_call *cut)
{
    return cut->kind->timeout == CALL_TIMEOUT_SEND;
}

static void describe_descriptor(struct cut_call *cut)
{
    if (sends(cut) || cut->kind->timeout == CALL_TIMEOUT_RECEIVE) {
        cut->descriptor = descriptor_describe(cut->tid, cut->call.arguments[0], sends(cut));
    }
}

static uint64_t read_timespec(const struct cut_call *cut, uint64_t address, size_t field_size)
{
    uint64_t fields[2];
    if (!address || !read_numbers(cut, address, field_size, fields, COUNT_OF(fields)) ||
        fields[0] > INT32_MAX) {
        return NO_TIMEOUT;
    }
    return fields[0] * NANOSECONDS_PER_SECOND + (uint32_t)fields[1];
}

static uint64_t io_uring_timeout(const struct cut_call *cut)
{
    uint64_t flags = cut->call.arguments[3];
    uint64_t address = 0;
    if ((flags & (IO_URING_EXT_ARG | IO_URING_ABS_TIMER | IO_URING_EXT_ARG_REG)) ==
        IO_URING_EXT_ARG) {
        read_numbers(cut, cut->call.arguments[4] + IO_URING_TIMEOUT_OFFSET, sizeof(address),
                     &address, 1);
    }
    return read_timespec(cut, address, sizeof(uint64_t));
}

static uint64_t timeout_of(const struct cut_call *cut)
{
    uint64_t argument = cut->call.arguments[cut->kind->timeout_argument];
    uint64_t option = sends(cut) ? cut->descriptor.send_timeout : cut->descriptor.receive_timeout;
    switch (cut->kind->timeout) {
    case CALL_TIMEOUT_MILLISECONDS:
        return (int32_t)argument < 0 ? NO_TIMEOUT
                                     : (uint64_t)(int32_t)argument * NANOSECONDS_PER_MILLISECOND;
    case CALL_TIMEOUT_TIMESPEC:
        return read_timespec(cut, argument, cut->arch->encoding.word_size);
    case CALL_TIMEOUT_TIMESPEC_64:
        return read_timespec(cut, argument, sizeof(uint64_t));
    case CALL_TIMEOUT_IO_URING:
        return io_uring_timeout(cut);
    default:
        return option ? option : NO_TIMEOUT;
    }
}

static bool find_whole(struct cut_call *cut, struct call_rest *rest)
{
    describe_descriptor(cut);
    rest->kind = REST_WHOLE;
    rest->timeout = timeout_of(cut);
    /* On a socket with no timeout, the kernel would have restarted the call by itself. */
    rest->timeout_unknown =
        cut->descriptor.kind == DESCRIPTOR_SOCKET && !cut->descriptor.has_options;
    rest->is_connect = strcmp(cut->kind->name, "connect") == 0 && !cut->descriptor.is_local;
    rest->timeout_result = rest->is_connect ? -EINPROGRESS : -cut->kind->timeout_error;
    return true;
}

/* The part of the call's data that starts `done` bytes in, up to the end of its iovec. */
static struct extent data_after(const struct cut_call *cut, uint64_t done)
{
    const uint64_t *arguments = cut->call.arguments;
    if (cut->kind->data == DATA_BUFFER) {
        return (struct extent){arguments[1] + done, arguments[2] - min_u64(arguments[2], done)};
    }
    uint64_t vector = arguments[1];
    uint64_t count = arguments[2];
    if (cut->kind->data == DATA_MESSAGE) {
        /* A plain receive would drop the descriptors that come with the rest. */
        uint64_t header[MESSAGE_CONTROL + 1];
        if (!read_words(cut, arguments[1], header, COUNT_OF(header)) ||
            (!sends(cut) && header[MESSAGE_CONTROL])) {
            return (struct extent){0};
        }
        vector = header[MESSAGE_VECTOR];
        count = header[MESSAGE_VECTOR_COUNT];
    }
    uint64_t entry[2];
    for (uint64_t index = 0;
         index < min_u64(count, VECTOR_LIMIT) &&
         read_words(cut, vector + index * 2 * cut->arch->encoding.word_size, entry, 2);
         index++) {
        if (done < entry[1]) {
            return (struct extent){entry[0] + done, entry[1] - done};
        }
        done -= entry[1];
    }
    return (struct extent){0};
}

/* The count below which the call does not return by itself, but at a timeout, an end or an error.
 */
static uint64_t least_count(const struct cut_call *cut, uint64_t flags)
{
    const struct descriptor *descriptor = &cut->descriptor;
    if (descriptor->kind == DESCRIPTOR_ENDLESS) {
        return LARGEST_TRANSFER;
    }
    if (!descriptor->is_blocking || descriptor->kind == DESCRIPTOR_FILE) {
        return 0;
    }
    if (sends(cut)) {
        return LARGEST_TRANSFER;
    }
    if (descriptor->kind == DESCRIPTOR_SOCKET && !descriptor->is_stream) {
        return 0;
    }
    return flags & MSG_WAITALL ? LARGEST_TRANSFER : descriptor->least_read;
}

/* Nothing is written to the target's memory, so a vector is finished by one plain call an entry. */
static bool find_piece_of_memory(struct cut_call *cut, uint64_t done, struct call_rest *rest)
{
    const struct call_kind *kind = cut->kind;
    uint64_t flags = kind->flags_argument ? (uint32_t)cut->call.arguments[kind->flags_argument] : 0;
    bool has_rw_flags =
        strstr(kind->name, "v2") && (uint32_t)cut->call.arguments[RW_FLAGS_ARGUMENT];
    struct extent data = data_after(cut, done);
    if (data.size == 0 || (flags & ~(uint64_t)DIVISIBLE_FLAGS) || has_rw_flags) {
        return false;
    }
    describe_descriptor(cut);
    uint64_t least = least_count(cut, flags);
    if (done >= least) {
        return false;
    }
    rest->timeout = timeout_of(cut);
    rest->may_raise_sigpipe =
        sends(cut) && !kind->flags_argument && cut->descriptor.kind == DESCRIPTOR_SOCKET;
    rest->call = (struct system_call){.arguments = {cut->call.arguments[0], data.address,
                                                    min_u64(data.size, least - done),
                                                    flags | (sends(cut) ? MSG_NOSIGNAL : 0)}};
    const char *name = kind->flags_argument ? (sends(cut) ? "sendto" : "recvfrom")
                                            : (sends(cut) ? "write" : "read");
    return rename_call(cut->arch, &rest->call, name);
}

/* The same call with a smaller size. */
static bool reduce_size(struct call_rest *rest, size_t argument, uint64_t done)
{
    uint64_t size = min_u64(rest->call.arguments[argument], LARGEST_TRANSFER);
    rest->call.arguments[argument] = size - min_u64(size, done);
    return size > done;
}

/* The kernel has moved the offsets on. Into a pipe, a short count is the normal result. */
static bool find_piece_of_file(struct cut_call *cut, uint64_t done, struct call_rest *rest)
{
    if (!reduce_size(rest, 3, done)) {
        return false;
    }
    describe_descriptor(cut);
    rest->timeout = timeout_of(cut);
    rest->may_raise_sigpipe = cut->descriptor.kind == DESCRIPTOR_SOCKET;
    return cut->descriptor.is_blocking &&
           (cut->descriptor.kind == DESCRIPTOR_SOCKET || cut->descriptor.kind == DESCRIPTOR_FILE);
}

static bool find_piece(struct cut_call *cut, uint64_t done, struct call_rest *rest)
{
    rest->kind = REST_PIECE;
    rest->call = cut->call;
    uint64_t *arguments = rest->call.arguments;
    switch (cut->kind->data) {
    case DATA_BUFFER:
    case DATA_VECTOR:
    case DATA_MESSAGE:
        return find_piece_of_memory(cut, done, rest);
    case DATA_RANDOM:
        arguments[0] += done;
        return reduce_size(rest, 1, done);
    case DATA_FILE:
        return find_piece_of_file(cut, done, rest);
    case DATA_RANGE:
        return reduce_size(rest, 4, done);
    case DATA_IO_URING:
        /* With a timeout, its result does not tell whether the wait has ended. */
        rest->kind = REST_WAIT;
        arguments[1] = 0;
        return done == (uint32_t)cut->call.arguments[1] && (uint32_t)arguments[2] > 0 &&
               (arguments[3] & (IO_URING_GETEVENTS | IO_URING_EXT_ARG)) == IO_URING_GETEVENTS;
    default:
        return false;
    }
}

bool rest_find(pid_t tid, const struct arch *arch, const struct system_call *call, int64_t result,
               struct call_rest *rest)
{
    if (result <= 0 && result != -EINTR) {
        return false;
    }
    struct cut_call cut = cut_call_of(tid, arch, call);
    if (cut.kind->effect != STOP_FAILS && cut.kind->effect != STOP_CUTS) {
        return false;
    }
    *rest = (struct call_rest){.timeout = NO_TIMEOUT};
    return result < 0 ? find_whole(&cut, rest) : find_piece(&cut, (uint64_t)result, rest);
}

static bool has_unknown_settings(const struct descriptor *descriptor)
{
    return (descriptor->kind == DESCRIPTOR_SOCKET || descriptor->kind == DESCRIPTOR_TERMINAL) &&
           !descriptor->has_options;
}

bool rest_is_known(pid_t tid, const struct arch *arch, const struct system_call *call)
{
    struct cut_call cut = cut_call_of(tid, arch, call);
    enum stop_effect effect = call_stop_effect(cut.call.name, cut.call.arguments);
    struct call_rest rest = {0};
    if (effect != STOP_FAILS && (effect != STOP_CUTS || !find_piece(&cut, 1, &rest))) {
        return false;
    }
    describe_descriptor(&cut);
    return !has_unknown_settings(&cut.descriptor);
}

bool rest_is_whole_and_untimed(pid_t tid, const struct arch *arch, const struct system_call *call)
{
    struct cut_call cut = cut_call_of(tid, arch, call);
    if (call_stop_effect(cut.call.name, cut.call.arguments) != STOP_FAILS) {
        return false;
    }
    describe_descriptor(&cut);
    return timeout_of(&cut) == NO_TIMEOUT && !has_unknown_settings(&cut.descriptor) &&
           cut.descriptor.least_read <= 1;
}
