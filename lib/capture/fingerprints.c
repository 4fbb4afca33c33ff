#include "capture/fingerprints.h"

#include "object/fingerprint.h"
#include "symbol/tables/cache.h"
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

/* Hashing a large library takes as long as the rest of a snapshot, so the result is cached. */
static struct bytes whole_fingerprint(struct capture *capture, const struct module *module)
{
    struct snapshot *snapshot = &capture->snapshot;
    const char *directory = capture->run->cache_directory;
    uint64_t stamp = directory ? fingerprint_mapped_stamp(snapshot, module) : 0;
    CLEANUP(cache_close) struct cache cache;
    cache_open(&cache, stamp ? directory : NULL, stamp ^ bytes_hash(module->fingerprint));
    struct bytes cached = cache_get(&cache, 0);
    if (cached.data) {
        return arena_bytes(&snapshot->arena, cached);
    }
    struct module whole = *module;
    symbol_hints_fingerprint(capture->recorder.source, &snapshot->arena, &whole);
    /* Code in memory may have a debugger's breakpoints, which the next process will not. */
    struct object *object = stamp && whole.fingerprint.size > module->fingerprint.size
                                ? target_open_module(&capture->target, module)
                                : NULL;
    if (object && object->stamp == stamp && fingerprint_matches(whole.fingerprint, object)) {
        struct error ignored; /* the symbols' cache reports it */
        cache_put(&cache, 0, whole.fingerprint, true);
        cache_save(&cache, &ignored);
    }
    return whole.fingerprint;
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
            struct bytes whole = whole_fingerprint(capture, found);
            if (whole.size > found->fingerprint.size) {
                snapshot->modules.items[found - snapshot->modules.items].fingerprint = whole;
            }
        }
    }
}
