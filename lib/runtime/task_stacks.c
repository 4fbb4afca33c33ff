#include "runtime/task_stacks.h"

#include "arch/step.h"

/* Strings count by their addresses. */
static void build_key(struct buffer *key, const struct frame *frames, size_t count,
                      const struct managed_thread *managed)
{
    uint64_t head[] = {count, (uintptr_t)managed->end};
    key->count = 0;
    buffer_append(key, head, sizeof(head));
    for (size_t i = 0; i < count; i++) {
        uint64_t words[] = {frames[i].pc, (uintptr_t)frames[i].kind + frames[i].flags};
        buffer_append(key, words, sizeof(words));
    }
    for (size_t i = 0; i < managed->count; i++) {
        const struct managed_frame *frame = &managed->frames[i];
        uint64_t words[] = {frame->physical << 32 | frame->flags,
                            frame->value_count > 0 ? (uintptr_t)frame->values : 0};
        buffer_append(key, words, sizeof(words));
        buffer_append(key, &frame->site, MANAGED_SITE_SIZE);
        buffer_append(key, frame->locks, frame->lock_count * sizeof(*frame->locks));
    }
}

uint32_t task_stacks_add(struct task_stacks *stacks, const struct frame *frames, size_t count,
                         const struct managed_thread *managed)
{
    build_key(&stacks->key, frames, count, managed);
    uint32_t number = interner_add(&stacks->keys, buffer_bytes(&stacks->key));
    if (number < stacks->tasks->stacks.count) {
        return number;
    }
    bool too_deep = count > STACK_FRAME_LIMIT || managed->count > STACK_FRAME_LIMIT;
    const char *end = too_deep ? END_MAX_FRAMES : managed->end ? managed->end : END_COMPLETE;
    struct thread holder = {.is_task = true, .stack.end = end};
    holder.stack.count = min_u64(count, STACK_FRAME_LIMIT);
    holder.stack.frames = ARENA_NEW(stacks->arena, struct frame, holder.stack.count);
    for (size_t i = 0; i < holder.stack.count; i++) {
        holder.stack.frames[i] = (struct frame){.pc = frames[i].pc,
                                                .via = frames[i].via,
                                                .kind = frames[i].kind,
                                                .flags = frames[i].flags,
                                                .cfa_register = CFA_UNKNOWN};
    }
    holder.managed.count = min_u64(managed->count, STACK_FRAME_LIMIT);
    holder.managed.frames = ARENA_NEW(stacks->arena, struct managed_frame, holder.managed.count);
    for (size_t i = 0; i < holder.managed.count; i++) {
        holder.managed.frames[i] = managed->frames[i];
        holder.managed.frames[i].physical =
            min_u64(managed->frames[i].physical, holder.stack.count);
    }
    VECTOR_PUSH(&stacks->tasks->stacks, holder);
    return number;
}

void task_stacks_finish(struct task_stacks *stacks)
{
    struct task_list *tasks = stacks->tasks;
    /* Numbered as a task's `origin` is: from one, with zero for none. */
    AUTO_FREE uint32_t *new_number = allocate_zeroed(tasks->stacks.count + 1, sizeof(uint32_t));
    for (size_t i = 0; i < tasks->count; i++) {
        new_number[tasks->items[i].stack + 1] = new_number[tasks->items[i].origin] = 1;
    }
    new_number[0] = 0;
    uint32_t kept = 0;
    for (size_t i = 0; i < tasks->stacks.count; i++) {
        if (new_number[i + 1]) {
            tasks->stacks.items[kept] = tasks->stacks.items[i];
            new_number[i + 1] = ++kept;
        }
    }
    tasks->stacks.count = kept;
    for (size_t i = 0; i < tasks->count; i++) {
        tasks->items[i].stack = new_number[tasks->items[i].stack + 1] - 1;
        tasks->items[i].origin = new_number[tasks->items[i].origin];
    }
    interner_deinit(&stacks->keys);
    buffer_deinit(&stacks->key);
}
