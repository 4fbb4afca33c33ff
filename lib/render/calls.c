#include "render/calls.h"

/* The sites of one pc, as a frame of this kind and with these flags. */
struct chain {
    const struct chain *next;
    const char *kind; /* from the merger's `kinds` */
    unsigned flags;
    size_t count;
    uint32_t sites[];
};

void merger_reset(struct merger *merger)
{
    map_clear(&merger->chains);
    map_clear(&merger->managed_sites);
    arena_reset(&merger->arena);
    merger->last_kind = NULL;
}

void merger_deinit(struct merger *merger)
{
    map_deinit(&merger->chains);
    map_deinit(&merger->managed_sites);
    interner_deinit(&merger->kinds);
    arena_deinit(&merger->arena);
}

const char *thread_name(const struct thread *thread)
{
    const char *name = thread->managed.name;
    return name && *name ? name : thread->name;
}

const char *thread_end(const struct thread *thread)
{
    const char *end = thread->stack.end ? thread->stack.end : END_NO_REGISTERS;
    const char *loss = thread->managed.end     ? thread->managed.end
                       : thread->kernel.is_cut ? END_GAP
                                               : NULL;
    return loss && strcmp(end, END_COMPLETE) == 0 ? loss : end;
}

bool thread_is_complete(const struct thread *thread)
{
    return strcmp(thread_end(thread), END_COMPLETE) == 0;
}

static unsigned flags_of_kind(const char *kind)
{
    return kind && strcmp(kind, KIND_NATIVE) != 0 && strcmp(kind, KIND_STUB) != 0 ? SITE_MANAGED
                                                                                  : 0;
}

/* Beside the flags of a frame. */
enum { CHAIN_TAIL_CALL = 1 << 8 };

static unsigned flags_of_frame(const struct frame *frame)
{
    return (frame->flags & FRAME_SIGNAL ? SITE_SIGNAL : 0U) |
           (frame->flags & FRAME_BAD_PC ? SITE_BAD_PC : 0U) |
           (frame->flags & FRAME_BAD_FRAME_POINTER ? SITE_BAD_FRAME_POINTER : 0U);
}

static unsigned flags_of_module(const struct snapshot *snapshot, const struct module *module)
{
    unsigned flags = module->flags & MODULE_MAIN ? SITE_PROGRAM : 0;
    for (size_t index = 0; index < snapshot->runtimes.count; index++) {
        const struct runtime_summary *runtime = &snapshot->runtimes.items[index];
        flags |= runtime->has_frames && runtime->module_start == module->start ? SITE_RUNTIME : 0U;
    }
    return flags;
}

static struct chain *build_chain(struct merger *merger, const struct snapshot *snapshot,
                                 const struct frame *frame, bool is_tail_call)
{
    struct site_content content = {.source = UNKNOWN_SITE(frame->kind), .address = frame->pc};
    unsigned flags = flags_of_kind(frame->kind);
    merger->saw_unnamed_managed_frame |= flags != 0;
    uint64_t address = frame_lookup_address(frame);
    const struct module *module = snapshot_find_module(snapshot, address);
    if (module) {
        content.source.module = module->path;
        content.build_id = arena_hex(&merger->arena, module->build_id);
        content.address -= module->bias;
        flags |= flags ? 0 : flags_of_module(snapshot, module);
    }

    const struct symbol *symbol = snapshot_find_symbol(snapshot, address);
    size_t known = symbol ? symbol->count : 0;
    size_t count = max_u64(known, 1);
    struct chain *chain = arena_allocate(&merger->arena, sizeof(*chain) + count * sizeof(uint32_t));
    chain->count = count;
    for (size_t level = 0; level < count; level++) {
        if (level < known) {
            content.source.function = symbol->frames[level].function;
            content.source.file = symbol->frames[level].file;
            content.source.line = symbol->frames[level].line;
            content.source.column = symbol->frames[level].column;
        }
        content.flags = flags | (is_tail_call ? SITE_TAIL_CALL : 0U) |
                        (level + 1 < count ? SITE_INLINED : flags_of_frame(frame));
        chain->sites[level] = sites_add(merger->sites, &content);
    }
    return chain;
}

/* Equal kinds get equal pointers. Most frames share their string with the frame before. */
static const char *intern_kind(struct merger *merger, const char *kind)
{
    if (kind != merger->last_kind) {
        uint32_t number = interner_add(&merger->kinds, bytes_of_string(kind));
        merger->last_kind = kind;
        merger->last_interned = interner_string(&merger->kinds, number);
    }
    return merger->last_interned;
}

static const struct chain *find_chain(struct merger *merger, const struct snapshot *snapshot,
                                      const struct frame *frame, bool is_tail_call)
{
    unsigned flags =
        (frame->flags & ~(unsigned)FRAME_AFTER_GAP) | (is_tail_call ? CHAIN_TAIL_CALL : 0U);
    const char *kind = intern_kind(merger, frame->kind ? frame->kind : KIND_NATIVE);
    void **slot = map_slot(&merger->chains, frame->pc);
    for (const struct chain *chain = *slot; chain; chain = chain->next) {
        if (chain->flags == flags && chain->kind == kind) {
            return chain;
        }
    }
    struct chain *chain = build_chain(merger, snapshot, frame, is_tail_call);
    chain->flags = flags;
    chain->kind = kind;
    chain->next = *slot;
    *slot = chain;
    return chain;
}

/* Another run may have found the symbol, with another number of inlined calls. */
static const struct native_call *native_call_at(const struct native_frame *native,
                                                const struct chain *chain, size_t level)
{
    return native && native->count == chain->count ? &native->calls[level] : NULL;
}

/* The first `count` calls of a chain. */
static void add_chain(const struct chain *chain, size_t count, const struct frame *frame,
                      const struct native_frame *native, struct calls *calls)
{
    for (size_t level = 0; level < count; level++) {
        VECTOR_PUSH(calls, (struct call){.site = chain->sites[level],
                                         .physical = frame,
                                         .native = native_call_at(native, chain, level)});
    }
}

/* Adds the tail calls just inside the frame at `index`, and returns that frame's own variables. */
static const struct native_frame *add_tail_calls(struct merger *merger,
                                                 const struct snapshot *snapshot,
                                                 const struct thread *thread, size_t index,
                                                 size_t *next, struct calls *calls)
{
    for (; *next < thread->native.count && thread->native.items[*next].physical <= index; ++*next) {
        const struct native_frame *native = &thread->native.items[*next];
        if (native->is_tail_call) {
            struct frame gone = native_frame_as_physical(native);
            const struct chain *chain = find_chain(merger, snapshot, &gone, true);
            add_chain(chain, chain->count, NULL, native, calls);
        } else if (native->physical == index && native->pc == thread->stack.frames[index].pc) {
            return native;
        }
    }
    return NULL;
}

struct known_site {
    struct site_content content;
    uint32_t number;
};

static bool has_same_storage(const struct site_content *left, const struct site_content *right)
{
    /* The strings' addresses come first in a managed site, with no padding between them. */
    return memcmp(&left->source, &right->source, offsetof(struct managed_site, line)) == 0 &&
           left->source.line == right->source.line && left->source.column == right->source.column &&
           left->source.bytecode_offset == right->source.bytecode_offset &&
           left->source.native_offset == right->source.native_offset &&
           left->address == right->address && left->flags == right->flags;
}

/* A snapshot's frames at one position share their strings, which saves comparing those. */
static uint32_t find_managed_site(struct merger *merger, const struct site_content *content)
{
    uint64_t key = (uintptr_t)content->source.function ^ (uint64_t)content->flags << 48;
    struct known_site **slot = (struct known_site **)map_slot(&merger->managed_sites, key);
    if (!*slot || !has_same_storage(&(*slot)->content, content)) {
        *slot = *slot ? *slot : ARENA_NEW(&merger->arena, struct known_site, 1);
        **slot = (struct known_site){*content, sites_add(merger->sites, content)};
    }
    return (*slot)->number;
}

static void add_managed(struct merger *merger, const struct managed_frame *managed,
                        const struct frame *frame, bool is_physical, struct calls *calls)
{
    struct site_content content = {
        .source = managed->site,
        .flags = flags_of_kind(managed->site.kind) | (is_physical ? flags_of_frame(frame) : 0) |
                 (managed->flags & MANAGED_INLINED ? SITE_INLINED : 0U) |
                 (managed->flags & MANAGED_APPROXIMATE ? SITE_APPROXIMATE : 0U) |
                 (managed->flags & MANAGED_HOSTED ? SITE_HOSTED : 0U)};
    if (frame && !managed->site.function && !(managed->flags & MANAGED_HOSTED)) {
        content.address = managed->site.module ? 0 : frame->pc;
    }
    VECTOR_PUSH(calls, (struct call){find_managed_site(merger, &content), is_physical, frame,
                                     managed, NULL});
}

static void add_mark(struct merger *merger, const char *end, unsigned flag, struct calls *calls)
{
    VECTOR_PUSH(calls, (struct call){.site = sites_add_named(merger->sites, KIND_MARK, end, flag)});
}

static void add_kernel(struct merger *merger, const struct kernel_stack *kernel,
                       struct calls *calls)
{
    struct site_content content = {.source = UNKNOWN_SITE(KIND_KERNEL)};
    for (size_t index = 0; index < kernel->count; index++) {
        content.source.function = kernel->frames[index].function;
        content.source.module = kernel->frames[index].module;
        VECTOR_PUSH(calls, (struct call){.site = find_managed_site(merger, &content)});
    }
    if (kernel->is_cut) {
        add_mark(merger, END_GAP, SITE_GAP, calls);
    }
}

void merger_merge(struct merger *merger, const struct snapshot *snapshot,
                  const struct thread *thread, struct calls *calls)
{
    const struct managed_frame *managed = thread->managed.frames;
    size_t next = 0;
    size_t next_native = 0;
    bool has_gap = thread->kernel.is_cut;
    calls->count = 0;
    add_kernel(merger, &thread->kernel, calls);
    for (size_t index = 0; index < thread->stack.count; index++) {
        const struct frame *frame = &thread->stack.frames[index];
        if (frame->flags & FRAME_AFTER_GAP) {
            add_mark(merger, END_GAP, SITE_GAP, calls);
            has_gap = true;
        }
        const struct native_frame *native =
            add_tail_calls(merger, snapshot, thread, index, &next_native, calls);
        size_t end = next;
        while (end < thread->managed.count && managed[end].physical <= index) {
            end++;
        }
        bool is_named = end > next && !(managed[end - 1].flags & MANAGED_HOSTED);
        const struct chain *chain = is_named ? NULL : find_chain(merger, snapshot, frame, false);
        /* What is inlined into an interpreter works for the innermost frame that it runs. */
        if (chain) {
            add_chain(chain, chain->count - 1, frame, native, calls);
        }
        for (; next < end; next++) {
            add_managed(merger, &managed[next], frame, is_named && next + 1 == end, calls);
        }
        if (chain) {
            VECTOR_PUSH(calls, (struct call){chain->sites[chain->count - 1], true, frame, NULL,
                                             native_call_at(native, chain, chain->count - 1)});
        }
    }
    if (next < thread->managed.count && !thread_is_complete(thread) && !thread->is_task) {
        add_mark(merger, END_GAP, SITE_GAP, calls);
    }
    for (; next < thread->managed.count; next++) {
        add_managed(merger, &managed[next], NULL, false, calls);
    }
    /* A stack that goes on to its root after a gap is not cut at the root. */
    if (!thread_is_complete(thread) && !(has_gap && strcmp(thread_end(thread), END_GAP) == 0)) {
        add_mark(merger, thread_end(thread), SITE_CUT, calls);
    }
}
