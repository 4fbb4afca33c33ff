/* One HotSpot VM: its layout, and what has been read of it since it last ran. */
#pragma once

#include "runtime/hotspot/vm/layout.h"
#include "runtime/hotspot/vm/machine.h"
#include "runtime/peek.h"

enum { CODE_HEAP_LIMIT = 8 };

struct code_heap {
    uint64_t start, end, segment_map;
    unsigned segment_shift;
};

/* The VM's variables, which stop changing once it has started. */
struct hotspot_globals {
    bool started;
    struct code_heap heaps[CODE_HEAP_LIMIT];
    size_t heap_count;
    struct extent interpreter;
    uint64_t call_stub_return;

    uint64_t collector; /* the CollectedHeap */
    uint64_t oop_base, class_base;
    unsigned oop_shift, class_shift;
    bool compressed_oops, compressed_classes, compact_headers, zgc, generational_zgc, jvmci;
    bool shenandoah, monitor_table;
    /* Found when first needed: the addresses of ZGC's variables and of its forwarding tables. */
    uint64_t zgc_variables[32], zgc_tables[2];
};

struct java_thread {
    uint64_t stack_start, stack_end;
    uint64_t address; /* of the JavaThread */
    int64_t os_id;    /* as the VM saw it */
    int64_t tid;      /* the snapshot's, or zero until it has been looked for */
};

/* A thread as it was during the pause. Its strings last as long as the snapshot's results. */
struct paused_thread {
    uint64_t address; /* of the JavaThread */
    int64_t tid;
    struct {
        uint64_t id; /* zero if it carries no virtual thread */
        const char *name, *state;
    } mounted;
    struct wait_info wait;
    uint64_t monitor; /* the ObjectMonitor in that wait, if there is one */
};

/* A map from addresses, with the latest answers in front: a few of them make up most look-ups. */
struct address_cache {
    struct map map;
    struct {
        uint64_t address;
        void **slot;
    } recent[64];
};

/* As map_slot. */
static inline void **address_cache_slot(struct address_cache *cache, uint64_t address)
{
    /* 2^64 over the golden ratio; the top six bits of the product. */
    size_t index = address * UINT64_C(0x9e3779b97f4a7c15) >> 58;
    if (!cache->recent[index].slot || cache->recent[index].address != address) {
        cache->recent[index].address = address;
        cache->recent[index].slot = map_slot(&cache->map, address);
    }
    return cache->recent[index].slot;
}

struct hotspot {
    struct target *target;
    struct memory *memory;
    const struct module *module;
    struct hotspot_layout layout;
    const struct hotspot_machine *machine;
    const struct interpreter_slots *slots;
    struct hotspot_globals globals;
    bool has_interpreted; /* a capture has seen such a frame, so the interpreter is complete */
    bool met_collection;  /* a capture has read a thread while a collector had stopped it */
    /* What a capture saw of each thread, for listing the virtual threads after the pause. */
    VECTOR(struct paused_thread) paused;

    /* Sorted by stack. Kept while the VM runs: an entry is checked before it is used. */
    VECTOR(struct java_thread) threads;
    bool threads_are_fresh, ids_agree;
    struct search_hints thread_hints;

    /* Dropped whenever the VM has run, since code and classes can be unloaded. */
    struct arena arena;
    struct address_cache blobs, blob_of_pc, methods, symbols, classes, scopes;
    struct buffer text; /* scratch */
};

/* Reads `globals` if the VM had not started when they were last read. */
void hotspot_load_globals(struct hotspot *vm);
/* Another reader of the same VM, through other memory and with caches of its own. */
void hotspot_init_copy(struct hotspot *copy, const struct hotspot *vm, struct memory *memory);
/* The VM has run. */
void hotspot_forget(struct hotspot *vm);
void hotspot_deinit(struct hotspot *vm);

static inline struct probe hotspot_probe(const struct hotspot *vm)
{
    return (struct probe){.memory = vm->memory};
}

/* Zero if it cannot be read. */
static inline uint64_t hotspot_word(const struct hotspot *vm, uint64_t address)
{
    return peek_unsigned(vm->memory, address, WORD);
}

/* Reads the next number in the encoding of utilities/unsigned5.hpp, and steps past it. */
uint32_t hotspot_unsigned5(const struct hotspot *vm, struct probe *probe, uint64_t *address);
