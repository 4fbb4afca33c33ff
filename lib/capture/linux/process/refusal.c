#include "capture/linux/process/refusal.h"

#include "base/file.h"
#include "capture/linux/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define CANNOT "cannot attach to process %d: "
#define ADD_CAPABILITY "use sudo, or start the container with --cap-add SYS_PTRACE"

static bool describe_without_capability(const struct refusal *refusal, struct error *error)
{
    pid_t pid = refusal->pid;
    if (!refusal->same_user) {
        return error_set(error,
                         CANNOT "it belongs to another user (uid %u), and btkit lacks "
                                "CAP_SYS_PTRACE; " ADD_CAPABILITY,
                         pid, refusal->owner);
    }
    if (!refusal->dumpable || !refusal->same_group || refusal->more_capable) {
        const char *why = !refusal->dumpable     ? "is not dumpable (it changed user, or asked so)"
                          : !refusal->same_group ? "runs under another group"
                                                 : "has capabilities that btkit lacks";
        return error_set(error, CANNOT "it %s, so btkit needs CAP_SYS_PTRACE; " ADD_CAPABILITY, pid,
                         why);
    }
    if (refusal->yama == YAMA_DESCENDANTS) {
        return error_set(error,
                         CANNOT "Yama (kernel.yama.ptrace_scope = 1) allows only a process's "
                                "ancestors; use sudo, or start the program with "
                                "`btstack --timeout SECONDS -- COMMAND`",
                         pid);
    }
    return error_set(
        error,
        CANNOT "Yama (kernel.yama.ptrace_scope = 2) requires CAP_SYS_PTRACE; " ADD_CAPABILITY, pid);
}

bool refusal_describe(const struct refusal *refusal, struct error *error)
{
    pid_t pid = refusal->pid;
    if (refusal->unsupported) {
        return error_set(error,
                         CANNOT "this kernel or sandbox lacks PTRACE_SEIZE or process_vm_readv, as "
                                "older releases of gVisor do; upgrade it",
                         pid);
    }
    if (refusal->yama == YAMA_NEVER) {
        return error_set(error,
                         CANNOT "Yama (kernel.yama.ptrace_scope = 3) forbids it to everyone until "
                                "the next boot; use a core file",
                         pid);
    }
    if (refusal->tracer && strcmp(refusal->tracer_name, TRACER_NAME) == 0) {
        return error_set(error,
                         CANNOT "another run of btkit traces it (pid %d), to catch a crash or to "
                                "finish a system call; try again when that has ended",
                         pid, refusal->tracer);
    }
    if (refusal->tracer) {
        return error_set(error, CANNOT "it is already traced by %s (pid %d); detach that first",
                         pid, refusal->tracer_name, refusal->tracer);
    }
    bool own = refusal->same_user && refusal->dumpable;
    if (!refusal->may_trace &&
        (!own || !refusal->same_group || refusal->more_capable || refusal->yama != YAMA_OFF)) {
        return describe_without_capability(refusal, error);
    }
    if (!own && !refusal->may_read) {
        return error_set(error,
                         CANNOT "its files in /proc belong to another user, and btkit lacks "
                                "CAP_DAC_READ_SEARCH; add that capability, or use sudo",
                         pid);
    }
    return error_set(error, CANNOT "%s; run as root on the host", pid,
                     refusal->under_seccomp
                         ? "a seccomp filter on btkit, or a security module, forbids it"
                         : "a security module (SELinux, AppArmor) or a user namespace forbids it");
}

bool refusal_is_by_other_run(pid_t tid)
{
    struct proc_stat tracer;
    return proc_read_stat((pid_t)proc_read_status_number(tid, "TracerPid"), &tracer) &&
           strcmp(tracer.name, TRACER_NAME) == 0;
}

static bool has_capability(uint64_t set, unsigned capability)
{
    return set >> capability & 1;
}

bool refusal_explain(pid_t pid, pid_t tid, int cause, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer own_text = {0};
    CLEANUP(buffer_deinit) struct buffer target_text = {0};
    CLEANUP(buffer_deinit) struct buffer scope = {0};
    proc_read(getpid(), "status", &own_text);
    proc_read(tid, "status", &target_text);
    file_read_at(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", &scope);
    const char *own = buffer_string(&own_text);
    const char *target = buffer_string(&target_text);

    /* The kernel gives root the files of a process that is not dumpable. */
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/%d/auxv", tid);
    struct stat file = {0};
    stat(path, &file);

    uint64_t capabilities = proc_status_number(own, "CapEff", 16);
    uid_t owner = (uid_t)proc_status_number(target, "Uid", 10);
    struct proc_stat tracer = {.name = "another tracer"};
    struct refusal refusal = {
        .pid = pid,
        .tracer = (pid_t)proc_status_number(target, "TracerPid", 10),
        .tracer_name = tracer.name,
        .owner = owner,
        .unsupported = cause == EIO || cause == EINVAL || cause == ENOSYS,
        .yama = (enum yama_scope)strtoul(buffer_string(&scope), NULL, 10),
        .same_user = owner == getuid(),
        .same_group = proc_status_number(target, "Gid", 10) == getgid(),
        .dumpable = file.st_uid == owner,
        .more_capable = proc_status_number(target, "CapPrm", 16) & ~capabilities,
        .may_trace = has_capability(capabilities, CAP_SYS_PTRACE),
        .may_read = has_capability(capabilities, CAP_DAC_READ_SEARCH) ||
                    has_capability(capabilities, CAP_DAC_OVERRIDE),
        .under_seccomp = proc_status_number(own, "Seccomp", 10) != 0,
    };
    if (refusal.tracer) {
        proc_read_stat(refusal.tracer, &tracer);
    }
    return refusal_describe(&refusal, error);
}
