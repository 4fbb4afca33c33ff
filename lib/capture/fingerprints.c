#include "capture/fingerprints.h"

#include "target/symbol_hints.h"

/* A later sample may find a frame in any module, and by then the modules have been written. */
static bool is_lazy(const struct capture *capture)
{
    return capture->run->options->dumps.count == 0 && !capture->run->options->sampling;
}

void fingerprints_begin(struct capture *capture, struct module *module)
{
    struct memory *memory = capture->recorder.source;
    uint8_t page[MEMORY_PAGE_SIZE];
    struct memory first_page =
        memory_of_bytes(module->start, (struct bytes){page, sizeof(page)}, memory->encoding);
    bool lazily = module->build_id.size == 0 && is_lazy(capture) &&
                  memory_read(capture->target.unrecorded, module->start, page, sizeof(page));
    symbol_hints_fingerprint(lazily ? &first_page : memory, &capture->snapshot.arena, module);
}

static bool has_fingerprints(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->modules.count; i++) {
        if (snapshot->modules.items[i].fingerprint.size > 0) {
            return true;
        }
    }
    return false;
}

void fingerprints_finish(struct capture *capture)
{
    struct snapshot *snapshot = &capture->snapshot;
    if (!is_lazy(capture) || !has_fingerprints(snapshot)) {
        return;
    }
    bool *done = ARENA_NEW(&capture->scratch, bool, snapshot->modules.count);
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        const struct stack *stack = &snapshot->threads.items[i].stack;
        for (size_t j = 0; j < stack->count; j++) {
            const struct module *found =
                snapshot_find_module(snapshot, frame_lookup_address(&stack->frames[j]));
            if (!found || found->fingerprint.size == 0 || done[found - snapshot->modules.items]) {
                continue;
            }
            done[found - snapshot->modules.items] = true;
            /* The process may be gone by now: then the first page's hash stands. */
            struct module whole = *found;
            symbol_hints_fingerprint(capture->recorder.source, &snapshot->arena, &whole);
            if (whole.fingerprint.size > found->fingerprint.size) {
                snapshot->modules.items[found - snapshot->modules.items] = whole;
            }
        }
    }
}
