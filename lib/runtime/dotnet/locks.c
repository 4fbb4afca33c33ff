/* The lock that a thread waits for, and its owner: a monitor, or a System.Threading.Lock. */
#include "base/text.h"
#include "runtime/dotnet/dotnet.h"
#include "runtime/native.h"

/* DebugBlockingItem (debugdebugger.h and threaddebugblockinginfo.h), AwareLock and SyncTableEntry
 * (syncblk.h), 8 to 10 */
enum { ITEM_LOCK = 0, ITEM_KIND = 16, ITEM_TIMEOUT = 20, ITEM_IS_ENTERING = 0 };
enum { LOCK_STATE = 0, LOCK_OWNER = 16, LOCK_INDEX = 28, LOCK_IS_HELD = 1, INDEX_MASK = 0x3ffffff };
enum { SYNC_ENTRY_SIZE = 16, SYNC_ENTRY_OBJECT = 8 };

/* ThreadBlockingInfo.Scope and Lock, in System.Private.CoreLib's System/Threading, 9 and 10 */
enum { SCOPE_OBJECT = 0, SCOPE_SELF = 8, SCOPE_KIND = 16, SCOPE_TIMEOUT = 20, SCOPE_SIZE = 24 };
enum { SCOPE_IS_OF_LOCK = 2, MANAGED_LOCK_OWNER = 16, MANAGED_LOCK_STATE = 20 };
enum { FIRST_LOCK_VERSION = 9, SCOPE_SEARCH_LIMIT = 4 * KIB };
#define LOCK_TYPE "System.Threading.Lock"

/* A thread that blocks on a monitor links a record on its stack to its Thread, for debuggers. */
static struct wait_info read_monitor(const struct dotnet *dotnet, const struct thread *thread,
                                     uint64_t address, uint64_t *lock)
{
    struct target *target = dotnet->target;
    struct probe probe = {.memory = target->memory, .failed = !native_is_in_futex(thread)};
    uint64_t item = probe_word(&probe, address + dotnet->layout.thread.blocking_item);
    if (item < registers_get(&thread->registers, target->arch->sp) || item == 0 ||
        probe_u32(&probe, item + ITEM_KIND) != ITEM_IS_ENTERING) {
        return (struct wait_info){0};
    }
    *lock = probe_word(&probe, item + ITEM_LOCK);
    bool is_held = probe_u32(&probe, *lock + LOCK_STATE) & LOCK_IS_HELD;
    struct wait_info wait = {
        .kind = "monitor",
        .owner = is_held ? probe_u32(&probe, *lock + LOCK_OWNER) : 0,
        .timed = probe_u32(&probe, item + ITEM_TIMEOUT) != UINT32_MAX,
    };
    return probe.failed ? (struct wait_info){0} : wait;
}

/* Lock.TryEnterSlow keeps a record in its frame for debuggers, which points at its own start. */
static struct wait_info read_lock(const struct dotnet *dotnet, struct memory *stacks,
                                  uint64_t start, uint64_t end)
{
    struct memory *memory = dotnet->target->memory;
    uint8_t stack[SCOPE_SEARCH_LIMIT];
    size_t size = start < end ? min_u64(end - start, sizeof(stack)) : 0;
    size = memory_read_prefix(stacks, start, stack, size);
    for (size_t offset = 0; offset + SCOPE_SIZE <= size; offset += POINTER_SIZE) {
        const uint8_t *scope = stack + offset;
        if (decode_unsigned(scope + SCOPE_SELF, POINTER_SIZE, false) != start + offset ||
            decode_unsigned(scope + SCOPE_KIND, 4, false) != SCOPE_IS_OF_LOCK) {
            continue;
        }
        uint64_t lock = decode_unsigned(scope + SCOPE_OBJECT, POINTER_SIZE, false);
        struct probe probe = {.memory = memory};
        probe_word(&probe, lock); /* its type, before a collection can move it */
        bool is_held = probe_u32(&probe, lock + MANAGED_LOCK_STATE) & LOCK_IS_HELD;
        int64_t owner = is_held ? probe_u32(&probe, lock + MANAGED_LOCK_OWNER) : 0;
        if (!probe.failed) {
            return (struct wait_info){.kind = "monitor",
                                      .address = lock,
                                      .owner = owner,
                                      .timed = decode_unsigned(scope + SCOPE_TIMEOUT, 4, false) !=
                                               UINT32_MAX};
        }
    }
    return (struct wait_info){0};
}

/* Owners are read in the pause, so that all are of one instant. */
void dotnet_observe_wait(const struct dotnet *dotnet, const struct thread *thread, uint64_t address,
                         struct memory *stack)
{
    uint64_t lock;
    if (!native_is_in_futex(thread) ||
        (address != 0 && read_monitor(dotnet, thread, address, &lock).kind)) {
        return;
    }
    if (dotnet->layout.version >= FIRST_LOCK_VERSION) {
        read_lock(dotnet, stack, registers_get(&thread->registers, dotnet->target->arch->sp),
                  thread->stack_top);
    }
}

static struct wait_info find_monitor(const struct dotnet *dotnet, const struct thread *thread,
                                     uint64_t address)
{
    struct memory *memory = dotnet->target->memory;
    uint64_t lock = 0;
    struct wait_info wait = read_monitor(dotnet, thread, address, &lock);
    if (!wait.kind) {
        return wait;
    }
    /* The table of all monitors both proves that this is one, and leads to its object. */
    uint64_t entry = peek_word(memory, dotnet->layout.sync_table) +
                     (peek_unsigned(memory, lock + LOCK_INDEX, 4) & INDEX_MASK) * SYNC_ENTRY_SIZE;
    if (peek_word(memory, entry) != lock) {
        return (struct wait_info){0};
    }
    wait.address = peek_word(memory, entry + SYNC_ENTRY_OBJECT);
    return wait;
}

static struct wait_info find_lock(const struct dotnet *dotnet, const struct thread *thread,
                                  const struct description *description)
{
    for (size_t i = 0; i < description->frames.count && native_is_in_futex(thread); i++) {
        const struct managed_frame *frame = &description->frames.items[i];
        if (text_equal(frame->site.function, LOCK_TYPE ".TryEnterSlow") &&
            frame->physical + 1 < thread->stack.count) {
            const struct frame *physical = &thread->stack.frames[frame->physical];
            return read_lock(dotnet, dotnet->target->memory, physical[0].sp, physical[1].sp);
        }
    }
    return (struct wait_info){0};
}

void dotnet_describe_wait(struct dotnet *dotnet, const struct thread *thread, uint64_t address,
                          struct description *description)
{
    struct wait_info wait = find_monitor(dotnet, thread, address);
    bool is_monitor = wait.kind != NULL;
    wait = is_monitor ? wait : find_lock(dotnet, thread, description);
    if (!wait.kind) {
        return;
    }
    wait.type = dotnet_type_name(dotnet, dotnet_type_of(dotnet->target->memory, wait.address),
                                 description->arena);
    if (!is_monitor && !text_equal(wait.type, LOCK_TYPE)) {
        return;
    }
    const struct thread *owner =
        snapshot_find_thread_by_own_id(dotnet->target->snapshot, wait.owner);
    wait.owner = owner ? owner->tid : thread->inner_tid ? 0 : wait.owner;
    description->thread->wait = wait;
}
