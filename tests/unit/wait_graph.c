/* The wait graph on snapshots built by hand: against a plain search, and at its largest. */
#include "render/waits/graph.h"
#include "unit/check.h"

enum { PROCESSES = 5, THREADS = 2, NODES = PROCESSES * THREADS, ROUNDS = 20000 };

static uint32_t draw(uint32_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 33) % limit;
}

/* Thread N is in process N / THREADS. `enders` has a bit for each thread that can end its wait. */
static struct wait_info random_wait(struct wait_process processes[2], uint32_t *enders)
{
    struct wait_info wait = {.kind = WAIT_PIPE, .timed = draw(12) == 0, .processes = processes};
    *enders = 0;
    if (draw(2)) {
        uint32_t owner = draw(NODES);
        wait.owner = owner + 100;
        wait.owner_pid = owner / THREADS + 1;
        *enders = 1U << owner;
    }
    for (uint32_t count = wait.owner ? 0 : 1 + draw(2); wait.process_count < count;) {
        uint32_t process = draw(PROCESSES + 1); /* the last is outside the capture */
        processes[wait.process_count++].pid = process + 1;
        *enders |= ((1U << THREADS) - 1) << process * THREADS;
    }
    *enders |= wait.timed ? 1U << NODES : 0;
    return wait;
}

static void add_random_process(struct wait_graph *graph, uint32_t process, uint32_t *enders)
{
    struct wait_process processes[THREADS][2] = {0};
    struct wait_info waits[THREADS];
    struct snapshot snapshot = {.pid = process + 1, .capture = 1, .simultaneous = true};
    for (uint32_t index = 0; index < THREADS; index++) {
        uint32_t node = process * THREADS + index;
        waits[index] = random_wait(processes[index], &enders[node]);
        VECTOR_PUSH(
            &snapshot.threads,
            (struct thread){.tid = node + 100, .still = true, .kernel_wait = &waits[index]});
    }
    wait_graph_add(graph, &snapshot);
    snapshot_deinit(&snapshot);
}

static void test_random_graphs(void)
{
    struct wait_graph graph = {.keeps_text = true};
    size_t deadlocked = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        uint32_t enders[NODES];
        for (uint32_t process = 0; process < PROCESSES; process++) {
            add_random_process(&graph, process, enders);
        }
        wait_graph_solve(&graph);
        uint32_t stuck = (1U << NODES) - 1;
        for (size_t step = 0; step < (size_t)NODES * NODES; step++) {
            stuck &= enders[step % NODES] & ~stuck ? ~(1U << step % NODES) : ~0U;
        }
        CHECK((stuck != 0) == (graph.deadlocks.count > 0));
        deadlocked += stuck != 0;
        for (size_t number = 0; number < graph.deadlocks.count; number++) {
            struct wait_deadlock cycle = graph.deadlocks.items[number];
            for (size_t index = 0; index < cycle.count; index++) {
                int64_t node = wait_graph_member(&graph, cycle, index)->id - 100;
                int64_t next =
                    wait_graph_member(&graph, cycle, (index + 1) % cycle.count)->id - 100;
                CHECK((stuck >> node & 1) && (enders[node] >> next & 1));
            }
        }
        wait_graph_clear(&graph);
    }
    CHECK(deadlocked > ROUNDS / 10 && deadlocked < ROUNDS - ROUNDS / 10);
    wait_graph_deinit(&graph);
}

static size_t count_deadlocks(const struct snapshot *snapshot, size_t length)
{
    struct wait_graph graph = {0};
    wait_graph_add(&graph, snapshot);
    wait_graph_solve(&graph);
    size_t count = graph.deadlocks.count;
    CHECK(count == 0 || graph.deadlocks.items[0].task_count == length);
    wait_graph_deinit(&graph);
    return count;
}

static void test_ring_of_a_million_tasks(void)
{
    enum { COUNT = 1000 * 1000 };
    struct snapshot snapshot = {.pid = 1};
    AUTO_FREE struct wait_info *waits = allocate_zeroed(COUNT, sizeof(*waits));
    for (size_t index = 0; index < COUNT; index++) {
        waits[index] = (struct wait_info){.kind = "lock", .owner_task = (index + 1) % COUNT + 1};
        VECTOR_PUSH(&snapshot.tasks, (struct task){.id = index + 1,
                                                   .kind = "goroutine",
                                                   .wait = &waits[index],
                                                   .flags = TASK_SIMULTANEOUS});
    }
    CHECK(count_deadlocks(&snapshot, COUNT) == 1);
    snapshot.tasks.items[COUNT / 2].flags = 0;
    CHECK(count_deadlocks(&snapshot, 0) == 0);
    snapshot_deinit(&snapshot);
}

/* Task 1 awaits 2, which awaits it, and 3, which is free. */
static void test_all_and_any(void)
{
    static const uint64_t ids[] = {1, 2, 3};
    const struct task_details details[] = {
        {.awaited = ids + 1, .awaited_count = 2}, {.awaited = ids, .awaited_count = 1}, {0}};
    struct snapshot snapshot = {.pid = 1};
    for (size_t index = 0; index < COUNT_OF(ids); index++) {
        VECTOR_PUSH(&snapshot.tasks, (struct task){.id = ids[index],
                                                   .kind = "asyncio",
                                                   .details = &details[index],
                                                   .flags = TASK_SIMULTANEOUS});
    }
    CHECK(count_deadlocks(&snapshot, 2) == 1);
    snapshot.tasks.items[0].flags |= TASK_AWAITS_ANY;
    CHECK(count_deadlocks(&snapshot, 0) == 0);
    snapshot_deinit(&snapshot);
}

int main(void)
{
    test_random_graphs();
    test_ring_of_a_million_tasks();
    test_all_and_any();
    return 0;
}
