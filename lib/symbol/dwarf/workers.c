#include "symbol/dwarf/workers.h"

#include "base/file.h"
#include "base/portable.h"
#include "symbol/dwarf/session.h"

#include <errno.h>
#include <fcntl.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WORKER_LIMIT = 16,
    JOB_CPU_SECONDS = 120,
    PIPE_SIZE = MIB,
    KEPT_HEAP_SIZE = 256 * MIB,
    LARGEST_HEAP_BLOCK = 4 * MIB,
};

struct result_header {
    uint64_t job, size;
};

struct queued_job {
    struct jobs *group;
    size_t number; /* in the group */
};

struct pool {
    VECTOR(struct queued_job) jobs;
    atomic_size_t *next_job; /* shared with the children */
    struct pollfd pipes[WORKER_LIMIT];
    pid_t pids[WORKER_LIMIT];
    size_t running, wanted, starts_left;
};

static size_t processor_count(void)
{
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) {
        return (size_t)CPU_COUNT(&allowed);
    }
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (size_t)online : 1;
}

static _Noreturn void work(const struct pool *pool, int descriptor)
{
#ifdef __GLIBC__
    /* libdwarf allocates and frees two small blocks for each line: keep the heap for the next. */
    mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_SIZE);
    mallopt(M_TOP_PAD, MIB);
    mallopt(M_MMAP_THRESHOLD, LARGEST_HEAP_BLOCK);
#endif
    struct buffer result = {0};
    for (size_t job; (job = atomic_fetch_add(pool->next_job, 1)) < pool->jobs.count;) {
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = JOB_CPU_SECONDS}, NULL);
        result.count = 0;
        struct queued_job queued = pool->jobs.items[job];
        queued.group->run(queued.group->context, queued.number, &result);
        struct result_header header = {job, result.count};
        struct iovec pieces[] = {{&header, sizeof(header)}, {result.items, result.count}};
        if (!file_write_pieces(descriptor, pieces, COUNT_OF(pieces))) {
            break;
        }
    }
    _exit(0);
}

static bool start_worker(struct pool *pool)
{
    int ends[2];
    if (pipe(ends) != 0) {
        return false;
    }
#ifdef F_SETPIPE_SZ
    fcntl(ends[1], F_SETPIPE_SZ, PIPE_SIZE);
#endif
    pid_t pid = fork();
    if (pid == 0) {
        /* With no reader left, a worker ends at its next write once the caller has gone. */
        close(ends[0]);
        for (size_t i = 0; i < pool->running; i++) {
            close(pool->pipes[i].fd);
        }
        /* Ctrl-C ends a sampling run, whose last snapshots still need their names. */
        signal(SIGINT, SIG_IGN);
        work(pool, ends[1]);
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return false;
    }
    pool->pipes[pool->running] = (struct pollfd){.fd = ends[0], .events = POLLIN};
    pool->pids[pool->running++] = pid;
    return true;
}

static bool read_exactly(int descriptor, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(read(descriptor, (char *)data + done, size - done));
        if (count <= 0) {
            return false;
        }
        done += (size_t)count;
    }
    return true;
}

static bool receive_result(const struct pool *pool, int descriptor)
{
    struct result_header header;
    if (!read_exactly(descriptor, &header, sizeof(header)) || header.job >= pool->jobs.count) {
        return false;
    }
    struct jobs *jobs = pool->jobs.items[header.job].group;
    uint8_t *result = arena_allocate(jobs->results, header.size);
    if (!read_exactly(descriptor, result, header.size)) {
        return false;
    }
    jobs->collect(jobs->context, pool->jobs.items[header.job].number,
                  (struct bytes){result, header.size});
    jobs->finished++;
    return true;
}

static void reap_worker(struct pool *pool, size_t index)
{
    close(pool->pipes[index].fd);
    TEMP_FAILURE_RETRY(waitpid(pool->pids[index], NULL, 0));
    pool->running--;
    pool->pipes[index] = pool->pipes[pool->running];
    pool->pids[index] = pool->pids[pool->running];
}

/* A worker that dies takes one job with it, and another starts in its place. */
static void fill_pool(struct pool *pool)
{
    while (pool->running < pool->wanted && pool->starts_left > 0 &&
           atomic_load(pool->next_job) < pool->jobs.count && start_worker(pool)) {
        pool->starts_left--;
    }
}

/* False if jobs remain because no process could be started. */
static bool run_pool(struct pool *pool, const struct job_queue *queue, struct error *error)
{
    pool->next_job = mmap(NULL, sizeof(*pool->next_job), PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (pool->next_job == MAP_FAILED) {
        return error_set_errno(error, "cannot start a process");
    }
    pool->wanted = min_u64(min_u64(processor_count(), WORKER_LIMIT), pool->jobs.count);
    pool->starts_left = pool->wanted + pool->jobs.count;
    fill_pool(pool);
    for (size_t i = 0; i < queue->count && pool->running > 0; i++) {
        if (queue->items[i].meanwhile) {
            queue->items[i].meanwhile(queue->items[i].context);
        }
    }
    for (; pool->running > 0; fill_pool(pool)) {
        bool ready = poll(pool->pipes, (nfds_t)pool->running, -1) > 0;
        for (size_t i = pool->running; ready && i-- > 0;) {
            if (pool->pipes[i].revents && !receive_result(pool, pool->pipes[i].fd)) {
                reap_worker(pool, i);
            }
        }
    }
    bool all_started = atomic_load(pool->next_job) >= pool->jobs.count ||
                       error_set_errno(error, "cannot start a process");
    munmap(pool->next_job, sizeof(*pool->next_job));
    return all_started;
}

void workers_run(struct job_queue *queue)
{
    struct pool pool = {0};
    struct error error;
    for (size_t i = 0; i < queue->count; i++) {
        for (size_t number = 0; number < queue->items[i].count; number++) {
            VECTOR_PUSH(&pool.jobs, (struct queued_job){&queue->items[i], number});
        }
    }
    bool started =
        pool.jobs.count == 0 || (libdwarf_load(&error) && run_pool(&pool, queue, &error));
    for (size_t i = 0; i < queue->count; i++) {
        const struct jobs *jobs = &queue->items[i];
        jobs->finish(jobs->context, jobs, started || jobs->finished == jobs->count ? NULL : &error);
    }
    VECTOR_DEINIT(&pool.jobs);
    VECTOR_DEINIT(queue);
}
