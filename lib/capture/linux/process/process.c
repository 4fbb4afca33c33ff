#include "capture/linux/process/process.h"

#include "capture/linux/process/recover.h"
#include "capture/linux/process/refusal.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { OPEN_ATTEMPTS = 5 };

enum live_result process_failure(struct process *process, pid_t tid, struct error *error)
{
    if (!process_choose_reader(process)) {
        error_set(error, "cannot attach to process %d: it has exited", process->pid);
        return LIVE_GONE;
    }
    refusal_explain(process->pid, tid ? tid : process->reader, process->refusal_error, error);
    return LIVE_REFUSED;
}

static bool read_random(struct process *process, uint8_t random[PROCESS_RANDOM_SIZE])
{
    return process->auxiliary.random && process_read(process, process->auxiliary.random, random,
                                                     PROCESS_RANDOM_SIZE) == PROCESS_RANDOM_SIZE;
}

bool process_is_same_program(struct process *process)
{
    uint8_t random[PROCESS_RANDOM_SIZE];
    return read_random(process, random) && memcmp(random, process->random, sizeof(random)) == 0;
}

uint64_t process_read_run_time(const struct process *process)
{
    clockid_t clock;
    return clock_getcpuclockid(process->pid, &clock) == 0 ? clock_nanoseconds(clock) : 0;
}

/* Fails with EAGAIN in the middle of an exec. */
static bool identify_program(struct process *process)
{
    CLEANUP(buffer_deinit) struct buffer vector = {0};
    process->arch = tracee_arch(process->reader);
    if (!process->arch && errno != ENOEXEC && process_choose_reader(process)) {
        process->arch = tracee_arch(process->reader);
    }
    if (!process->arch || !proc_read(process->reader, "auxv", &vector)) {
        return false;
    }
    process->auxiliary = auxiliary_vector_parse(buffer_bytes(&vector), process->arch->encoding);
    errno = EAGAIN;
    return read_random(process, process->random);
}

static enum live_result identify(struct process *process, struct error *error)
{
    enum { ATTEMPTS = 1000 };
    for (unsigned attempt = 0; !identify_program(process); attempt++) {
        if (errno == ENOEXEC) {
            error_set(error, "cannot read process %d: btkit lacks its architecture", process->pid);
            return LIVE_REFUSED;
        }
        process->refusal_error = errno;
        if (errno == EACCES || errno == EPERM || errno == ENOSYS ||
            !process_choose_reader(process)) {
            return process_failure(process, 0, error);
        }
        if (attempt == ATTEMPTS) {
            error_set(error, "cannot read process %d: it is in the middle of an exec",
                      process->pid);
            return LIVE_REFUSED;
        }
        sleep_nanoseconds(NANOSECONDS_PER_MILLISECOND);
    }
    return LIVE_DONE;
}

static enum live_result find(struct process *process, pid_t id, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    bool shown = proc_read(id, "status", &text);
    const char *status = buffer_string(&text);
    process->reader = process->pid = (pid_t)proc_status_number(status, "Tgid", 10);
    if (!shown || !proc_read_stat(process->pid, &process->stat)) {
        if (proc_is_gone(id)) {
            error_set(error, "cannot attach to process %d: no such process", id);
            return LIVE_GONE;
        }
        error_set(error,
                  "cannot attach to process %d: /proc does not show it; mount /proc, or if it is "
                  "mounted with hidepid, use sudo",
                  id);
        return LIVE_REFUSED;
    }
    uint64_t inner_tid = proc_status_number(status, "NSpid", 10);
    process->own_pid_namespace = inner_tid != 0 && inner_tid != (uint64_t)id;
    if (process->stat.kernel_thread || process->pid == getpid()) {
        error_set(error, "cannot attach to process %d: it is %s", id,
                  process->stat.kernel_thread ? "a kernel thread" : "btkit itself");
        return LIVE_REFUSED;
    }
    process->folder.directory = proc_open_tasks(process->pid);
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof(path), "%d/syscall", process->pid);
    process->folder.hides_calls =
        faccessat(process->folder.directory, path, F_OK, 0) != 0 && errno == ENOENT;
    return identify(process, error);
}

struct process *process_open(struct run *run, pid_t id, enum live_result *result,
                             struct error *error)
{
#ifdef M_ARENA_MAX
    /* A second heap, for the tracer, would be set up inside the pause. */
    mallopt(M_ARENA_MAX, 1);
#endif
    struct process *process = allocate_zeroed(1, sizeof(*process));
    process->folder =
        (struct thread_folder){.directory = -1, .spare_descriptors = process_spare_descriptors()};
    /* While an exec replaces the main thread, /proc can fail in any way for a moment. */
    for (unsigned attempt = 1; (*result = find(process, id, error)) != LIVE_DONE; attempt++) {
        close_indirect(&process->folder.directory);
        process->folder.directory = -1;
        if (attempt == OPEN_ATTEMPTS || proc_is_gone(id)) {
            free(process);
            return NULL;
        }
        sleep_nanoseconds(NANOSECONDS_PER_MILLISECOND);
    }
    process->memory = (struct memory){.read = process_read_memory,
                                      .read_pieces = process_read_pieces,
                                      .encoding = process->arch->encoding};
    capture_init(&process->capture, run, process->arch, &process->memory);
    return process;
}

void process_close(struct process *process)
{
    if (!process) {
        return;
    }
    FOR_EACH_THREAD (thread, process) {
        live_thread_free(thread);
    }
    VECTOR_DEINIT(&process->threads);
    VECTOR_DEINIT(&process->listing);
    map_deinit(&process->thread_of_tid);
    VECTOR_DEINIT(&process->libraries);
    recover_forget(process);
    capture_deinit(&process->capture);
    arena_deinit(&process->copies);
    interner_deinit(&process->paths);
    buffer_deinit(&process->maps_text);
    close(process->folder.directory);
    free(process);
}
