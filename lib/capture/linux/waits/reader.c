#include "capture/linux/waits/reader.h"

#include <stdio.h>

uint64_t wait_namespace_of(pid_t pid, const char *kind)
{
    char path[PROC_PATH_SIZE];
    struct stat status;
    snprintf(path, sizeof(path), "/proc/%d/ns/%s", pid, kind);
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

const char *wait_reader_status(struct wait_reader *reader)
{
    if (reader->status.count == 0) {
        proc_read(reader->process->reader, "status", &reader->status);
    }
    return buffer_string(&reader->status);
}

bool wait_reader_catches(struct wait_reader *reader, uint64_t signals)
{
    return proc_status_number(wait_reader_status(reader), "SigCgt", 16) & signals;
}

static const char *command_of(struct wait_survey *survey, pid_t pid)
{
    void **slot = map_slot(&survey->commands, (uint64_t)pid);
    struct proc_stat stat;
    if (!*slot && proc_read_stat(pid, &stat)) {
        *slot = arena_string(&survey->arena, stat.name);
    }
    return *slot;
}

bool wait_reader_add_process(struct wait_reader *reader, struct wait_info *wait, pid_t pid)
{
    if (wait->process_count > 0 && wait->processes[wait->process_count - 1].pid == pid) {
        return true;
    }
    if (wait->process_count == WAIT_PROCESS_LIMIT) {
        wait->unproved = true;
        return false;
    }
    struct wait_process *processes =
        wait->processes ? without_const(wait->processes)
                        : ARENA_NEW(reader->arena, struct wait_process, WAIT_PROCESS_LIMIT);
    const char *command = command_of(reader->survey, pid);
    processes[wait->process_count++] =
        (struct wait_process){pid, command ? arena_string(reader->arena, command) : NULL};
    wait->processes = processes;
    wait->owner_pid = wait->process_count == 1 ? pid : 0;
    return true;
}
