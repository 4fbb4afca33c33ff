/* Finds processes by name, as `pgrep -x` does. */
#include "base/text.h"
#include "capture/linux/proc.h"
#include "capture/sources.h"

#include <regex.h>
#include <unistd.h>

/* TASK_COMM_LEN in Linux's include/linux/sched.h, less the terminator. */
enum { KEPT_NAME_LENGTH = 15 };

struct wanted_name {
    const char *text;
    regex_t pattern;
    bool has_pattern;
    struct buffer scratch;
};

/* The kernel keeps only the start of a long name, so the rest is checked in the command line. */
static bool has_long_name(struct wanted_name *wanted, pid_t pid)
{
    if (!proc_read(pid, "cmdline", &wanted->scratch)) {
        return false;
    }
    const char *argument = buffer_string(&wanted->scratch);
    const char *end = argument + wanted->scratch.count;
    for (; argument < end; argument += strlen(argument) + 1) {
        if (strcmp(text_base_name(argument), wanted->text) == 0) {
            return true;
        }
    }
    return false;
}

static bool has_name(struct wanted_name *wanted, pid_t pid)
{
    if (!proc_read(pid, "comm", &wanted->scratch) || wanted->scratch.count == 0) {
        return false;
    }
    wanted->scratch.count--; /* the newline */
    const char *name = buffer_string(&wanted->scratch);
    if (strcmp(name, wanted->text) == 0 ||
        (wanted->has_pattern && regexec(&wanted->pattern, name, 0, NULL, 0) == 0)) {
        return true;
    }
    return strlen(name) == KEPT_NAME_LENGTH && text_starts_with(wanted->text, name) &&
           has_long_name(wanted, pid);
}

bool snapshot_find_processes(const char *name, struct pid_list *pids, struct error *error)
{
    struct pid_list all = {0};
    if (!proc_list_processes(&all)) {
        VECTOR_DEINIT(&all);
        return error_set_errno(error, "cannot list /proc");
    }
    struct wanted_name wanted = {.text = name};
    buffer_printf(&wanted.scratch, "^(%s)$", name);
    wanted.has_pattern =
        regcomp(&wanted.pattern, buffer_string(&wanted.scratch), REG_EXTENDED | REG_NOSUB) == 0;
    bool found = false;
    pid_t self = getpid();
    for (size_t i = 0; i < all.count; i++) {
        pid_t pid = all.items[i];
        struct proc_stat stat;
        if (pid != self && has_name(&wanted, pid) && proc_read_stat(pid, &stat) &&
            proc_runs_user_code(&stat)) {
            pid_list_add_once(pids, pid);
            found = true;
        }
    }
    if (wanted.has_pattern) {
        regfree(&wanted.pattern);
    }
    buffer_deinit(&wanted.scratch);
    VECTOR_DEINIT(&all);
    return found || error_set(error, "no process is named %s", name);
}
