/* poll, select and epoll: one descriptor is a wait on it, and several get a short summary. */
#include "base/text.h"
#include "capture/linux/waits/reader.h"

#include <poll.h>

enum {
    EXAMINED_LIMIT = 16,
    NAMED_LIMIT = 3,
    SET_LIMIT = 1024 * 1024,
    /* The kernel holds up an epoll set's events while it lists the set. */
    EPOLL_TABLE_LIMIT = 16 * 1024,
};

struct poll_set {
    uint64_t count;
    int fds[EXAMINED_LIMIT];
    bool reads; /* the last one */
};

static void add_to_set(struct poll_set *set, int fd, bool reads)
{
    if (set->count < EXAMINED_LIMIT) {
        set->fds[set->count] = fd;
    }
    set->count++;
    set->reads = reads;
}

static void append_name(struct buffer *out, const struct wait_file *file)
{
    const struct wait_descriptor *descriptor = file->descriptor;
    const char *path = descriptor->path;
    if (file->socket && file->socket->is_listening && descriptor->local) {
        buffer_printf(out, "%s (listening)", descriptor->local);
    } else if (descriptor->peer || descriptor->local) {
        buffer_append_string(out, descriptor->peer ? descriptor->peer : descriptor->local);
    } else if (path && text_starts_with(path, "anon_inode:")) {
        path += strlen("anon_inode:");
        path += *path == '[';
        buffer_append(out, path, strcspn(path, "]"));
    } else {
        buffer_append_string(out, path ? path : S_ISFIFO(file->identity.mode) ? "pipe" : "socket");
    }
}

static struct wait_info summarize(struct wait_reader *reader, const struct poll_set *set, int fd)
{
    struct wait_file files[EXAMINED_LIMIT];
    size_t count = 0;
    for (size_t index = 0; index < min_u64(set->count, EXAMINED_LIMIT); index++) {
        count += wait_file_open(reader, set->fds[index], &files[count]);
    }
    struct wait_descriptor *descriptor = ARENA_NEW(reader->arena, struct wait_descriptor, 1);
    CLEANUP(buffer_deinit) struct buffer summary = {0};
    size_t named = 0;
    size_t addressed = 0;
    /* Sockets with an address say the most, so they come first. */
    for (int wants_address = 1; wants_address >= 0; wants_address--) {
        for (const struct wait_file *file = files; file < files + count; file++) {
            if ((file->descriptor->local || file->descriptor->peer) != wants_address) {
                continue;
            }
            if (wants_address && addressed++ == 0) {
                *descriptor = *file->descriptor;
            }
            if (named < NAMED_LIMIT) {
                buffer_append_string(&summary, named++ > 0 ? ", " : "");
                append_name(&summary, file);
            }
        }
    }
    /* A client's one connection is what it waits for: the rest are there to wake it. */
    if (addressed != 1 || set->count > count) {
        *descriptor = (struct wait_descriptor){0};
    }
    if (named > 0 && named < set->count) {
        buffer_printf(&summary, " and %" PRIu64 " more", set->count - named);
    }
    descriptor->fd = fd;
    descriptor->count = set->count;
    descriptor->summary = named > 0 ? arena_string(reader->arena, buffer_string(&summary)) : NULL;
    return (struct wait_info){.kind = WAIT_POLL, .unproved = true, .descriptor = descriptor};
}

static struct wait_info wait_for_set(struct wait_reader *reader, const struct poll_set *set)
{
    if (set->count != 1) {
        return set->count == 0 ? (struct wait_info){0} : summarize(reader, set, DESCRIPTOR_NONE);
    }
    struct wait_info wait = wait_for_descriptor(reader, set->fds[0], set->reads ? "read" : "write");
    wait.unproved = true; /* any signal that has a handler ends a poll */
    return wait;
}

/* Reads `size` bytes of the target into `copy`. */
static struct cursor read_array(struct wait_reader *reader, uint64_t address, size_t size,
                                struct buffer *copy)
{
    VECTOR_RESERVE(copy, size);
    return memory_cursor(&reader->process->memory, address, copy->items, size);
}

struct wait_info wait_for_poll(struct wait_reader *reader, const struct wait_call *call)
{
    size_t count = min_u64((uint32_t)call->arguments[1], SET_LIMIT);
    CLEANUP(buffer_deinit) struct buffer copy = {0};
    struct cursor cursor =
        read_array(reader, call->arguments[0], count * sizeof(struct pollfd), &copy);
    struct poll_set set = {0};
    for (size_t index = 0; index < count && !cursor.failed; index++) {
        int fd = (int)cursor_u32(&cursor);
        uint16_t events = cursor_u16(&cursor);
        cursor_u16(&cursor);
        if (fd >= 0) {
            add_to_set(&set, fd, !(events & POLLOUT));
        }
    }
    return wait_for_set(reader, &set);
}

struct wait_info wait_for_select(struct wait_reader *reader, const struct wait_call *call)
{
    size_t word_size = reader->process->arch->encoding.word_size;
    size_t word_bits = 8 * word_size;
    size_t count = min_u64((uint32_t)call->arguments[0], SET_LIMIT);
    size_t size = align_up(count, word_bits) / 8;
    CLEANUP(buffer_deinit) struct buffer read_copy = {0};
    CLEANUP(buffer_deinit) struct buffer write_copy = {0};
    /* A set that is not given fails to be read, and so yields zeros. */
    struct cursor reads = read_array(reader, call->arguments[1], size, &read_copy);
    struct cursor writes = read_array(reader, call->arguments[2], size, &write_copy);
    struct poll_set set = {0};
    for (size_t first = 0; first < count; first += word_bits) {
        uint64_t read_bits = cursor_word(&reads);
        uint64_t write_bits = cursor_word(&writes);
        for (size_t bit = 0; bit < min_u64(word_bits, count - first); bit++) {
            if ((read_bits | write_bits) >> bit & 1) {
                add_to_set(&set, (int)(first + bit), !(write_bits >> bit & 1));
            }
        }
    }
    return wait_for_set(reader, &set);
}

static int compare_fds(const void *left, const void *right)
{
    return compare_u64((uint64_t) * (const int *)left, (uint64_t) * (const int *)right);
}

struct wait_info wait_for_epoll(struct wait_reader *reader, const struct wait_call *call)
{
    static const char label[] = "\ntfd:";
    int fd = (int)call->arguments[0];
    struct poll_set set = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (proc_status_number(wait_reader_status(reader), "FDSize", 10) <= EPOLL_TABLE_LIMIT) {
        for (const char *line = proc_read_fdinfo(reader->process->reader, fd, &text);
             (line = strstr(line, label));) {
            line += strlen(label);
            add_to_set(&set, (int)strtol(line, NULL, 10), true);
        }
    }
    /* The kernel lists them in no useful order, and equal sets should read the same. */
    sort_items(set.fds, min_u64(set.count, EXAMINED_LIMIT), sizeof(*set.fds), compare_fds);
    return summarize(reader, &set, fd);
}
