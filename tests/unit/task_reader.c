/* The task reader's second fetch, on a target in which one word changes between two fetches. */
#include "check.h"
#include "runtime/peek.h"
#include "runtime/tasks.h"

enum { STILL = MEMORY_PAGE_SIZE, CHANGING = 2 * MEMORY_PAGE_SIZE, CHANGES = 3 };

static unsigned changes_left;
static uint8_t last_read, confirmed_value;
static unsigned still_confirmations, changing_confirmations;

/* Each fetch of the page at CHANGING gives another value, until it settles at zero. */
static enum memory_status read_target(UNUSED struct memory *memory, uint64_t address, void *buffer,
                                      size_t size)
{
    memset(buffer, 0, size);
    if (address <= CHANGING && CHANGING - address < size && changes_left > 0) {
        ((uint8_t *)buffer)[CHANGING - address] = (uint8_t)changes_left--;
    }
    return MEMORY_OK;
}

static enum task_status read_task(UNUSED void *state, struct task_reader *reader, uint64_t handle,
                                  struct task_draft *draft)
{
    last_read = (uint8_t)peek_unsigned(&reader->memory, handle, 1);
    draft->task = (struct task){.id = handle, .kind = "task"};
    return TASK_READ;
}

static void confirm(UNUSED void *state, uint64_t handle)
{
    still_confirmations += handle == STILL;
    changing_confirmations += handle == CHANGING;
    confirmed_value |= handle == CHANGING ? last_read : 0;
}

static bool passes_check(struct task_reader *reader, uint64_t address)
{
    changes_left = CHANGES;
    task_reader_begin_check(reader);
    peek_unsigned(&reader->memory, address, 1);
    return task_reader_end_check(reader);
}

static void list_tasks(UNUSED void *state, struct task_reader *reader)
{
    CHECK(!passes_check(reader, CHANGING));
    CHECK(passes_check(reader, CHANGING + 1));
    CHECK(passes_check(reader, STILL));

    changes_left = CHANGES;
    task_reader_read(reader, (const uint64_t[]){STILL, CHANGING}, 2,
                     &(struct task_visitor){.read = read_task, .confirm = confirm});
}

int main(void)
{
    struct memory memory = {.read = read_target, .encoding = LITTLE_ENDIAN_64};
    struct snapshot snapshot = {.source = "live"};
    struct target target = {.snapshot = &snapshot, .source = &memory};
    struct runtime_instance instance = {.runtime = &(struct runtime){.list_tasks = list_tasks}};
    struct runtime_set set = {.target = &target, .instances = {.items = &instance, .count = 1}};
    runtime_set_list_tasks(&set, (struct describe_options){0}, &snapshot.arena);

    CHECK_EQUAL(snapshot.tasks.count, 2);
    CHECK_EQUAL(still_confirmations, 1);
    CHECK_EQUAL(changing_confirmations, 1);
    CHECK_EQUAL(confirmed_value, 0);
    snapshot_deinit(&snapshot);
}
