#include "capture/linux/command/tree.h"

#include "capture/linux/stop/tracer.h"

#include <sys/wait.h>
#include <unistd.h>

#define GRACE_PERIOD (UINT64_C(2) * NANOSECONDS_PER_SECOND)
#define POLL_PERIOD (UINT64_C(20) * NANOSECONDS_PER_MILLISECOND)

void tree_init(struct tree *tree)
{
    *tree = (struct tree){.root = getpid()};
    siginfo_t info;
    if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0) {
        struct pid_list found = {0};
        tree_list(tree, &found);
        tree->strangers = found;
    }
}

void tree_deinit(struct tree *tree)
{
    VECTOR_DEINIT(&tree->strangers);
}

void tree_list(const struct tree *tree, struct pid_list *pids)
{
    struct pid_list excluded = {0};
    for (size_t i = 0; i < tree->strangers.count; i++) {
        VECTOR_PUSH(&excluded, tree->strangers.items[i]);
    }
    pids->count = 0;
    VECTOR_PUSH(pids, tree->root);
    proc_add_descendants(pids, tracer_pid());
    if (excluded.count > 0) {
        proc_add_descendants(&excluded, tracer_pid());
    }
    size_t kept = 0;
    for (size_t i = 1; i < pids->count; i++) {
        if (!pid_list_has(&excluded, pids->items[i])) {
            pids->items[kept++] = pids->items[i];
        }
    }
    pids->count = kept;
    VECTOR_DEINIT(&excluded);
}

static void signal_all(const struct pid_list *pids, int number)
{
    for (size_t i = 0; i < pids->count; i++) {
        kill(pids->items[i], number);
    }
}

size_t tree_end(const struct tree *tree, struct child *child)
{
    struct pid_list pids = {0};
    tree_list(tree, &pids);
    signal_all(&pids, SIGTERM);
    signal_all(&pids, SIGCONT);
    uint64_t start = monotonic_nanoseconds();
    for (uint64_t waited = 0; pids.count > 0 && waited < 3 * GRACE_PERIOD;) {
        if (waited >= GRACE_PERIOD) {
            signal_all(&pids, SIGKILL);
        }
        child_relay_signals(child, POLL_PERIOD);
        child_reap(child);
        tree_list(tree, &pids);
        waited = monotonic_nanoseconds() - start;
    }
    size_t survivors = pids.count;
    VECTOR_DEINIT(&pids);
    return survivors;
}
