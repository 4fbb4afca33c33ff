#include "capture/linux/proc.h"

#include "base/file.h"
#include "base/map.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Fields of `stat`, numbered as in proc(5). */
enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10,
    STAT_CHILD_MINOR_FAULTS = 11,
    STAT_MAJOR_FAULTS = 12,
    STAT_THREAD_COUNT = 20,
    STAT_START_TIME = 22,
    STAT_VIRTUAL_SIZE = 23,
    STAT_PROCESSOR = 39,
};

/* PF_FORKNOEXEC and PF_KTHREAD, in linux/sched.h. */
enum { FLAG_ONLY_FORKED = 0x40, FLAG_KERNEL_THREAD = 0x00200000 };

/* Returns how many numbers there were. */
static size_t parse_numbers(const char *text, int base, uint64_t *numbers, size_t capacity)
{
    size_t count = 0;
    while (count < capacity) {
        char *end;
        numbers[count] = strtoull(text, &end, base);
        if (end == text) {
            break;
        }
        text = end;
        count++;
    }
    return count;
}

bool proc_parse_stat(const char *text, struct proc_stat *stat)
{
    /* The name may hold anything, parentheses too. */
    const char *open = strchr(text, '(');
    const char *close = strrchr(text, ')');
    if (!open || !close || close < open || close[1] != ' ' || !close[2]) {
        return false;
    }
    uint64_t fields[STAT_PROCESSOR + 1] = {0};
    size_t count =
        parse_numbers(close + 3, 10, fields + STAT_PARENT, COUNT_OF(fields) - STAT_PARENT);
    if (STAT_PARENT + count <= STAT_VIRTUAL_SIZE) {
        return false;
    }
    *stat = (struct proc_stat){
        .state = close[2],
        .kernel_thread = fields[STAT_FLAGS] & FLAG_KERNEL_THREAD,
        .only_forked = fields[STAT_FLAGS] & FLAG_ONLY_FORKED,
        .parent = (pid_t)fields[STAT_PARENT],
        .processor = (unsigned)fields[STAT_PROCESSOR],
        .child_faults = fields[STAT_CHILD_MINOR_FAULTS],
        .faults = fields[STAT_MINOR_FAULTS] + fields[STAT_MAJOR_FAULTS],
        .thread_count = fields[STAT_THREAD_COUNT],
        .start_time = fields[STAT_START_TIME],
        .virtual_size = fields[STAT_VIRTUAL_SIZE],
    };
    memcpy(stat->name, open + 1, min_u64((size_t)(close - open - 1), sizeof(stat->name) - 1));
    return true;
}

bool proc_parse_call(const char *text, struct proc_call *call)
{
    *call = (struct proc_call){.number = PROC_NO_CALL};
    char *rest;
    int64_t number = strtoll(text, &rest, 10);
    if (rest == text) {
        return strcmp(text, "running\n") == 0;
    }
    uint64_t words[SYSCALL_ARGUMENT_COUNT + 2];
    size_t argument_count = number < 0 ? 0 : SYSCALL_ARGUMENT_COUNT;
    if (parse_numbers(rest, 16, words, COUNT_OF(words)) != argument_count + 2) {
        return false;
    }
    call->blocked = true;
    call->number = number < 0 ? PROC_NO_CALL : number;
    memcpy(call->arguments, words, argument_count * sizeof(*words));
    call->sp = words[argument_count];
    call->pc = words[argument_count + 1];
    return true;
}

bool proc_calls_are_same(const struct proc_call *left, const struct proc_call *right)
{
    return left->blocked && right->blocked && left->sp == right->sp && left->pc == right->pc &&
           memcmp(left->arguments, right->arguments, sizeof(left->arguments)) == 0;
}

const char *proc_state_name(char state)
{
    switch (state) {
    case 'R':
        return "running";
    case 'S':
    case 'I':
        return "sleeping";
    case 'D':
        return "disk-sleep";
    case 'T':
        return "stopped";
    default:
        return NULL;
    }
}

bool proc_is_gone(pid_t id)
{
    return kill(id, 0) != 0 && errno == ESRCH;
}

bool proc_read(pid_t id, const char *name, struct buffer *contents)
{
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/%d/%s", id, name);
    return file_read_at(AT_FDCWD, path, contents);
}

const char *proc_read_fdinfo(pid_t id, int fd, struct buffer *text)
{
    char name[sizeof("fdinfo/-2147483648")];
    snprintf(name, sizeof(name), "fdinfo/%d", fd);
    return proc_read(id, name, text) ? buffer_string(text) : "";
}

uint64_t proc_read_status_number(pid_t id, const char *key)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    return proc_read(id, "status", &text) ? proc_status_number(buffer_string(&text), key, 10) : 0;
}

/* A user may be in thousands of groups, which `status` lists ahead of the signals. */
static size_t drop_groups(char *text)
{
    static const char label[] = "\nGroups:";
    char *groups = strstr(text, label);
    if (groups) {
        groups += strlen(label);
        const char *rest = groups + strcspn(groups, "\n");
        memmove(groups, rest, strlen(rest) + 1);
    }
    return strlen(text);
}

bool proc_read_text(pid_t id, const char *name, char text[PROC_TEXT_SIZE])
{
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/%d/%s", id, name);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    size_t size = 0;
    text[0] = '\0';
    /* The kernel makes each of these files in one piece, so a short read is the last. */
    for (ssize_t got; file >= 0 && (got = read(file, text + size, PROC_TEXT_SIZE - 1 - size)) > 0;
         size = drop_groups(text)) {
        size += (size_t)got;
        text[size] = '\0';
        if (size < PROC_TEXT_SIZE - 1) {
            break;
        }
    }
    return size > 0;
}

bool proc_read_stat(pid_t id, struct proc_stat *stat)
{
    char text[PROC_TEXT_SIZE];
    return proc_read_text(id, "stat", text) && proc_parse_stat(text, stat);
}

bool proc_read_call(pid_t tid, struct proc_call *call)
{
    char text[PROC_TEXT_SIZE];
    return proc_read_text(tid, "syscall", text) && proc_parse_call(text, call);
}

bool proc_read_thread_stat(pid_t tid, struct proc_stat *stat)
{
    char name[PROC_PATH_SIZE];
    char text[PROC_TEXT_SIZE];
    snprintf(name, sizeof(name), "task/%d/stat", tid);
    return proc_read_text(tid, name, text) && proc_parse_stat(text, stat);
}

pid_t proc_process_of_thread(pid_t tid)
{
    char status[PROC_TEXT_SIZE];
    return proc_read_text(tid, "status", status) ? (pid_t)proc_status_number(status, "Tgid", 10)
                                                 : tid;
}

uint64_t proc_ignored_signals(const char *status)
{
    uint64_t by_default = proc_signal_bit(SIGCHLD) | proc_signal_bit(SIGURG) |
                          proc_signal_bit(SIGWINCH) | proc_signal_bit(SIGCONT);
    return proc_status_number(status, "SigIgn", 16) |
           (by_default & ~proc_status_number(status, "SigCgt", 16));
}

uint64_t proc_status_number(const char *status, const char *key, int base)
{
    char label[PROC_NAME_SIZE];
    snprintf(label, sizeof(label), "\n%s:", key);
    const char *line = strstr(status, label);
    if (!line) {
        return 0;
    }
    const char *last = strchrnul(line + 1, '\n');
    while (last > line && last[-1] != '\t' && last[-1] != ' ') {
        last--;
    }
    return strtoull(last, NULL, base);
}

/* struct linux_dirent64, from getdents(2). C libraries declare it differently; readdir allocates.
 */
struct directory_entry {
    uint64_t inode;
    int64_t next;
    uint16_t size;
    uint8_t type;
    char name[];
};

bool proc_visit(int directory, bool (*visit)(void *context, pid_t id), void *context)
{
    if (lseek(directory, 0, SEEK_SET) != 0) {
        return false;
    }
    _Alignas(struct directory_entry) char entries[16 * KIB];
    ssize_t size;
    while ((size = syscall(SYS_getdents64, directory, entries, sizeof(entries))) > 0) {
        for (ssize_t offset = 0; offset < size;) {
            const struct directory_entry *entry = (const void *)(entries + offset);
            pid_t id = (pid_t)strtol(entry->name, NULL, 10);
            if (isdigit((unsigned char)entry->name[0]) && !visit(context, id)) {
                return false;
            }
            offset += entry->size;
        }
    }
    return size == 0;
}

static bool add_to_list(void *list, pid_t id)
{
    VECTOR_PUSH((struct pid_list *)list, id);
    return true;
}

bool proc_list(int directory, struct pid_list *ids)
{
    ids->count = 0;
    return proc_visit(directory, add_to_list, ids);
}

bool proc_list_processes(struct pid_list *pids)
{
    AUTO_CLOSE int directory = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return directory >= 0 && proc_list(directory, pids);
}

bool proc_list_threads(pid_t id, struct pid_list *tids)
{
    AUTO_CLOSE int directory = proc_open_tasks(id);
    return proc_list(directory, tids);
}

int proc_open_tasks(pid_t id)
{
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/%d/task", id);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

void proc_add_children(int tasks, pid_t tid, struct pid_list *children)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof(path), "%d/children", tid);
    if (!file_read_at(tasks, path, &text)) {
        return;
    }
    char *rest = without_const(buffer_string(&text));
    for (pid_t pid; (pid = (pid_t)strtol(rest, &rest, 10)) > 0;) {
        VECTOR_PUSH(children, pid);
    }
}

struct parentage {
    uint64_t parent;
    pid_t child;
};

/* The kernel's `children` files are optional, and skip entries while a sibling exits. */
void proc_add_descendants(struct pid_list *pids, pid_t tracer)
{
    struct pid_list all = {0};
    proc_list_processes(&all);

    struct map listed = {0};
    *map_slot(&listed, (uint64_t)getpid()) = pids;
    *map_slot(&listed, (uint64_t)tracer) = pids;
    for (size_t index = 0; index < pids->count; index++) {
        *map_slot(&listed, (uint64_t)pids->items[index]) = pids;
    }
    VECTOR(struct parentage) links = {0};
    for (size_t index = 0; index < all.count; index++) {
        struct proc_stat stat;
        pid_t pid = all.items[index];
        if (!map_get(&listed, (uint64_t)pid) && proc_read_stat(pid, &stat)) {
            VECTOR_PUSH(&links, (struct parentage){(uint64_t)stat.parent, pid});
        }
    }
    VECTOR_SORT_BY_KEY(&links);

    for (size_t index = 0; index < pids->count; index++) {
        uint64_t parent = (uint64_t)pids->items[index];
        size_t link = count_at_or_below(links.items, links.count, sizeof(*links.items), parent - 1);
        for (; link < links.count && links.items[link].parent == parent; link++) {
            VECTOR_PUSH(pids, links.items[link].child);
        }
    }
    VECTOR_DEINIT(&links);
    VECTOR_DEINIT(&all);
    map_deinit(&listed);
}
