/* The channel or lock that a goroutine waits for. Go records no lock's owner. */
#include "runtime/go/goroutines.h"

#include "runtime/layout.h"
#include "runtime/peek.h"

enum { SELECT_CASE_LIMIT = 16 };

static const char *channel_type(struct goroutine *goroutine, uint64_t channel)
{
    struct go_process *go = goroutine->go;
    if (!layout_has(go->layout.channel.element_type)) {
        return NULL;
    }
    uint64_t type =
        peek_word(&goroutine->reader->memory, channel + go->layout.channel.element_type);
    void **slot = map_slot(goroutine->channel_types, type);
    if (!*slot) {
        const char *name = go_process_type_name(go, go->constants, type, &go->arena);
        *slot = name ? arena_printf(&go->arena, "chan %s", name) : arena_string(&go->arena, "chan");
    }
    return *slot;
}

/* A goroutine has a `sudog` in the queue of each channel. */
static bool read_channels(struct goroutine *goroutine, struct wait_info *wait)
{
    const struct go_layout *at = &goroutine->go->layout;
    struct memory *memory = &goroutine->reader->memory;
    if (!layout_has(at->g.waiting) || !layout_has(at->sudog.channel) ||
        !layout_has(at->sudog.next)) {
        return false;
    }
    uint64_t sudog = peek_word(&goroutine->g, at->g.waiting);
    uint64_t channel = sudog ? peek_word(memory, sudog + at->sudog.channel) : 0;
    if (!channel) {
        return false;
    }
    if (!peek_word(memory, sudog + at->sudog.next)) {
        *wait = (struct wait_info){
            .kind = "channel", .type = channel_type(goroutine, channel), .address = channel};
        return true;
    }
    CLEANUP(buffer_deinit) struct buffer cases = {0};
    for (size_t i = 0; sudog && i < SELECT_CASE_LIMIT; i++) {
        channel = peek_word(memory, sudog + at->sudog.channel);
        const char *type = channel_type(goroutine, channel);
        buffer_append_string(&cases, i > 0 ? ", " : "");
        buffer_append_string(&cases, type ? type : "chan");
        buffer_append_string(&cases, " 0x");
        buffer_append_hex(&cases, channel, 1);
        sudog = peek_word(memory, sudog + at->sudog.next);
    }
    buffer_append_string(&cases, sudog ? ", ..." : "");
    *wait = (struct wait_info){
        .kind = "select",
        .type = arena_string(goroutine->draft->description.arena, buffer_string(&cases))};
    return true;
}

static enum go_role role_at(struct goroutine *goroutine, size_t index)
{
    const struct task_draft *draft = goroutine->draft;
    const struct go_site *site =
        index < draft->frames.count
            ? go_site_at(goroutine->go, frame_lookup_address(&draft->frames.items[index]))
            : NULL;
    return site ? site->role : GO_ORDINARY;
}

struct go_lock {
    const char *kind, *type;
    uint64_t offset; /* of the word that is waited on */
};

/* src/sync, 1.18 to 1.26. Until 1.20 every kind of mutex went through SemacquireMutex. */
static struct go_lock lock_of(enum go_role caller, enum go_role outer)
{
    if (outer == GO_MUTEX_LOCK) {
        return (struct go_lock){"mutex", "sync.Mutex", 4};
    }
    if (outer == GO_WAIT_GROUP_WAIT) {
        return (struct go_lock){"wait-group", "sync.WaitGroup", 8};
    }
    if (caller == GO_ACQUIRE_WRITE || outer == GO_ACQUIRE_WRITE) {
        return (struct go_lock){"write-lock", "sync.RWMutex", 8};
    }
    if (caller == GO_ACQUIRE_READ || caller == GO_ACQUIRE_MUTEX) {
        return (struct go_lock){"read-lock", "sync.RWMutex", 12};
    }
    return (struct go_lock){"semaphore", NULL, 0};
}

/* The function that parks keeps its first argument in the slot that its caller left for it. */
static void read_lock(struct goroutine *goroutine, struct wait_info *wait)
{
    enum { PARKING_DEPTH = 4 };
    const struct arch *arch = goroutine->go->target->arch;
    const struct task_draft *draft = goroutine->draft;
    uint64_t word = arch->encoding.word_size;
    for (size_t i = 0; i < PARKING_DEPTH && i + 1 < draft->frames.count; i++) {
        enum go_role role = role_at(goroutine, i);
        if (role != GO_SEMACQUIRE && role != GO_NOTIFY_WAIT) {
            continue;
        }
        struct go_lock lock = role == GO_NOTIFY_WAIT
                                  ? (struct go_lock){"condition", "sync.Cond", 2 * word}
                                  : lock_of(role_at(goroutine, i + 1), role_at(goroutine, i + 2));
        uint64_t address = peek_word(&goroutine->reader->memory,
                                     draft->frames.items[i + 1].sp + go_least_frame_size(arch));
        if (address > lock.offset) {
            *wait = (struct wait_info){
                .kind = lock.kind, .type = lock.type, .address = address - lock.offset};
        }
        return;
    }
}

void go_read_wait(struct goroutine *goroutine)
{
    struct wait_info *wait = &goroutine->draft->description.thread->wait;
    if (!read_channels(goroutine, wait)) {
        read_lock(goroutine, wait);
    }
}
