/* From an address to the code that holds it, through the tables of every application domain. */
#include "runtime/mono/mono.h"

/* The flags of a MonoJitInfo (metadata/domain-internals.h, 6.8 and 6.12) */
enum {
    JIT_CLAUSE_MASK = (1 << 15) - 1,
    JIT_HAS_GENERIC_INFO = 1 << 16,
    JIT_HAS_HOLES = 1 << 17,
    JIT_HAS_EPILOG = 1 << 18,
    JIT_HAS_THUNKS = 1 << 19,
    JIT_HAS_OWN_RULES = 1 << 20,
    JIT_IS_TRAMPOLINE = 1 << 28,
    JIT_IS_INTERPRETED = 1 << 29,
};

/* The records that follow a JitInfo. */
enum {
    CLAUSE_SIZE = 64,
    GENERIC_INFO_SIZE = 32,
    HOLES_HEADER_SIZE = 4,
    HOLE_SIZE = 8,
    EPILOG_INFO_SIZE = 8,
    EPILOG_INFO_LENGTH = 4,
    THUNK_INFO_SIZE = 8,
};

/* GHashTable (eglib/ghashtable.c) */
enum { HASH_BUCKETS = 16, HASH_BUCKET_COUNT = 24, NODE_VALUE = 8, NODE_NEXT = 16 };
enum { CHAIN_LIMIT = 1024, DOMAIN_LIMIT = 4096, AOT_MODULE_LIMIT = 4096, DELETED_LIMIT = 4096 };

uint64_t mono_hash_lookup(struct memory *memory, uint64_t table, uint64_t key)
{
    struct probe probe = {.memory = memory, .failed = table == 0};
    uint64_t buckets = probe_word(&probe, table + HASH_BUCKETS);
    uint32_t count = probe_u32(&probe, table + HASH_BUCKET_COUNT);
    uint64_t node =
        count ? probe_word(&probe, buckets + (uint64_t)((uint32_t)key % count) * WORD) : 0;
    for (size_t i = 0; node != 0 && i < CHAIN_LIMIT; i++) {
        if (probe_word(&probe, node) == key) {
            return probe_word(&probe, node + NODE_VALUE);
        }
        node = probe_word(&probe, node + NODE_NEXT);
    }
    return 0;
}

/* A place in a table of code ranges. */
struct table_walk {
    struct probe probe;
    uint64_t table, chunk;
    uint32_t chunk_count, chunk_index, count, index;
};

struct table_entry {
    uint64_t address, owner, start, size;
};

static uint64_t chunk_at(struct table_walk *walk, uint32_t index)
{
    return probe_word(&walk->probe, walk->table + JIT_TABLE_CHUNKS + (uint64_t)index * WORD);
}

static void enter_chunk(struct table_walk *walk, uint32_t index)
{
    walk->probe.failed = walk->probe.failed || index >= walk->chunk_count;
    walk->chunk_index = index;
    walk->chunk = chunk_at(walk, index);
    walk->count = (uint32_t)min_u64(probe_u32(&walk->probe, walk->chunk + JIT_CHUNK_COUNT),
                                    JIT_CHUNK_CAPACITY);
    walk->index = 0;
}

static struct table_entry entry_at(struct table_walk *walk, uint32_t index)
{
    struct table_entry entry;
    entry.address =
        probe_word(&walk->probe, walk->chunk + JIT_CHUNK_ENTRIES + (uint64_t)index * WORD);
    entry.owner = probe_word(&walk->probe, entry.address + JIT_INFO_OWNER);
    entry.start = probe_word(&walk->probe, entry.address + JIT_INFO_CODE);
    entry.size = probe_u32(&walk->probe, entry.address + JIT_INFO_CODE_SIZE);
    return entry;
}

/* Starts at the first entry that ends above `address`, or before it. */
static struct table_walk walk_from(struct memory *memory, uint64_t domain, uint64_t field,
                                   uint64_t address)
{
    struct table_walk walk = {.probe.memory = memory};
    walk.table = probe_word(&walk.probe, domain + field);
    if (walk.table == 0 || probe_word(&walk.probe, walk.table + JIT_TABLE_DOMAIN) != domain) {
        walk.probe.failed = true;
    }
    walk.chunk_count = probe_u32(&walk.probe, walk.table + JIT_TABLE_CHUNK_COUNT);
    uint32_t low = 0;
    for (uint32_t high = walk.chunk_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        bool above = probe_word(&walk.probe, chunk_at(&walk, middle) + JIT_CHUNK_END) > address;
        high = above ? middle : high;
        low = above ? low : middle + 1;
    }
    /* A chunk's end is raised only after an entry has been added to it. */
    enter_chunk(&walk, low == walk.chunk_count ? low - 1 : low);
    for (uint32_t high = walk.count; walk.index < high;) {
        uint32_t middle = walk.index + (high - walk.index) / 2;
        struct table_entry entry = entry_at(&walk, middle);
        bool above = entry.start + entry.size > address;
        high = above ? middle : high;
        walk.index = above ? walk.index : middle + 1;
    }
    return walk;
}

/* Passes over deleted entries. */
static bool next_entry(struct table_walk *walk, struct table_entry *entry)
{
    for (size_t i = 0; i < DELETED_LIMIT && !walk->probe.failed; i++) {
        if (walk->index == walk->count) {
            enter_chunk(walk, walk->chunk_index + 1);
        } else if ((*entry = entry_at(walk, walk->index++)).owner != 0) {
            return !walk->probe.failed;
        }
    }
    return false;
}

static void clear_cache(struct position_cache *cache)
{
    map_clear(&cache->positions);
    arena_reset(&cache->arena);
}

static void update_domains(struct mono *mono)
{
    struct probe probe = {.memory = mono->target->memory};
    mono->domains.count = 0;
    VECTOR_PUSH(&mono->domains, mono->root_domain);
    uint64_t list = probe_word(&probe, mono->build.domain_list);
    uint64_t count = min_u64(probe_unsigned(&probe, mono->build.domain_count, 2), DOMAIN_LIMIT);
    uint64_t hash = 0;
    for (uint64_t id = 1; id < count && !probe.failed; id++) {
        uint64_t domain = probe_word(&probe, list + id * WORD);
        if (domain != 0) {
            VECTOR_PUSH(&mono->domains, domain);
            const uint64_t identity[] = {hash, probe_u32(&probe, domain + DOMAIN_SERIAL),
                                         probe_u32(&probe, domain + DOMAIN_STATE)};
            hash = bytes_hash((struct bytes){(const uint8_t *)identity, sizeof(identity)});
        }
    }
    if (hash != mono->domains_hash) {
        mono->domains_hash = hash;
        clear_cache(&mono->lasting);
    }
}

void mono_update(struct mono *mono)
{
    if (mono->current) {
        return;
    }
    mono->current = true;
    clear_cache(&mono->passing);
    if (!memory_read_word(mono->target->memory, mono->build.root_domain, &mono->root_domain) ||
        mono->root_domain == 0) {
        mono->domains.count = 0;
        return;
    }
    update_domains(mono);
    if (mono->unwind_cache == 0) {
        mono->unwind_cache = mono_build_unwind_cache(mono->target, &mono->build);
    }
    if (mono->thread_table == 0) {
        mono->thread_table = mono_build_thread_table(mono->target, &mono->build);
    }
    struct table_walk walk =
        walk_from(mono->target->memory, mono->root_domain, DOMAIN_AOT_TABLE, 0);
    struct table_entry entry;
    for (size_t i = 0; i < AOT_MODULE_LIMIT && next_entry(&walk, &entry); i++) {
        if (!mono_aot_module_at(mono, entry.start) && mono->aot_modules.count < AOT_MODULE_LIMIT) {
            mono_aot_add(mono, entry.owner, entry.start, entry.size);
        }
    }
}

/* Bodies with the same rules share them, in an array of pointers to counted bytes. */
static struct scanner cached_rules(struct mono *mono, uint32_t index)
{
    struct probe probe = {.memory = mono->target->memory, .failed = mono->unwind_cache == 0};
    uint64_t entry =
        probe_word(&probe, probe_word(&probe, mono->unwind_cache) + (uint64_t)index * WORD);
    return scanner_over(probe.memory, entry + sizeof(uint32_t), probe_u32(&probe, entry));
}

static void read_sequence_points(struct memory *memory, uint64_t address, struct mono_code *code)
{
    enum { HAS_EXTRAS = 1 << 0, BYTES_FOLLOW = 1 << 1, FLAG_BITS = 2 };
    struct scanner header = scanner_over(memory, address, address ? 2 * WORD : 0);
    uint32_t value = scanner_uleb128(&header);
    uint64_t points = value & BYTES_FOLLOW ? header.address : scanner_unsigned(&header, WORD);
    code->sequence_points = scanner_over(memory, points, value >> FLAG_BITS);
    code->points_have_extras = value & HAS_EXTRAS;
}

bool mono_read_code(struct mono *mono, uint64_t jit_info, uint64_t domain, struct mono_code *code)
{
    struct probe probe = {.memory = mono->target->memory};
    memory_touch(probe.memory, jit_info, JIT_INFO_SIZE);
    uint32_t flags = probe_u32(&probe, jit_info + JIT_INFO_FLAGS);
    *code = (struct mono_code){.domain = domain};
    code->kind = flags & JIT_IS_TRAMPOLINE    ? CODE_TRAMPOLINE
                 : flags & JIT_IS_INTERPRETED ? CODE_INTERPRETED
                                              : CODE_JIT;
    code->owner = probe_word(&probe, jit_info + JIT_INFO_OWNER);
    code->start = probe_word(&probe, jit_info + JIT_INFO_CODE);
    code->size = probe_u32(&probe, jit_info + JIT_INFO_CODE_SIZE);
    read_sequence_points(probe.memory, probe_word(&probe, jit_info + JIT_INFO_SEQUENCE_POINTS),
                         code);

    uint64_t next = jit_info + JIT_INFO_SIZE + (uint64_t)(flags & JIT_CLAUSE_MASK) * CLAUSE_SIZE;
    next += flags & JIT_HAS_GENERIC_INFO ? GENERIC_INFO_SIZE : 0;
    if (flags & JIT_HAS_HOLES) {
        next += HOLES_HEADER_SIZE + probe_unsigned(&probe, next, 2) * HOLE_SIZE;
    }
    if (flags & JIT_HAS_EPILOG) {
        code->epilog_size = probe_u32(&probe, next + EPILOG_INFO_LENGTH);
        next += EPILOG_INFO_SIZE;
    }
    next += flags & JIT_HAS_THUNKS ? THUNK_INFO_SIZE : 0;
    if (flags & JIT_HAS_OWN_RULES) {
        uint64_t rules = probe_word(&probe, next);
        code->unwind_rules = scanner_over(probe.memory, rules, probe_u32(&probe, next + WORD));
    } else if (code->kind != CODE_INTERPRETED) {
        code->unwind_rules =
            cached_rules(mono, probe_u32(&probe, jit_info + JIT_INFO_UNWIND_INDEX));
    }
    return !probe.failed && code->owner != 0;
}

struct jit_query {
    const struct mono *mono;
    uint64_t address;
};

/* The JitInfo and its domain. The tables shift as they grow, so a stream could not hold them. */
static void find_jit_info(struct target *target, UNUSED const struct module *module, void *context,
                          struct buffer *value)
{
    const struct jit_query *query = context;
    for (size_t i = 0; i < query->mono->domains.count; i++) {
        uint64_t domain = query->mono->domains.items[i];
        struct table_walk walk =
            walk_from(target->unrecorded, domain, DOMAIN_JIT_TABLE, query->address);
        struct table_entry entry;
        for (size_t n = 0;
             n < JIT_CHUNK_CAPACITY && next_entry(&walk, &entry) && entry.start <= query->address;
             n++) {
            if (query->address - entry.start < entry.size) {
                fact_append_u64(value, entry.address);
                fact_append_u64(value, domain);
                return;
            }
        }
    }
}

static bool find_jit_code(struct mono *mono, uint64_t address, struct mono_code *code)
{
    struct jit_query query = {mono, address};
    struct cursor fact = cursor_over(
        target_changing_fact_at(mono->target, "mono.jit", address, find_jit_info, &query),
        LITTLE_ENDIAN_64);
    uint64_t jit_info = cursor_u64(&fact);
    uint64_t domain = cursor_u64(&fact);
    return !fact.failed && mono_read_code(mono, jit_info, domain, code) &&
           address - code->start < code->size;
}

static bool is_lasting(struct mono *mono, const struct mono_code *code)
{
    struct probe probe = {.memory = mono->target->memory};
    bool has_method = code->kind == CODE_JIT || code->kind == CODE_INTERPRETED;
    bool whole = code->kind == CODE_INTERPRETED || scanner_left(&code->unwind_rules) > 0;
    return whole && probe_u32(&probe, code->domain + DOMAIN_STATE) == 0 &&
           !(has_method &&
             (probe_unsigned(&probe, code->owner + METHOD_BITS, 2) & METHOD_IS_DYNAMIC));
}

static struct mono_position *cached_position(const struct mono *mono, uint64_t key)
{
    struct mono_position *position = map_get(&mono->lasting.positions, key);
    return position ? position : map_get(&mono->passing.positions, key);
}

struct mono_position *mono_position_in(struct mono *mono, const struct mono_code *code,
                                       uint64_t address, uint64_t key)
{
    struct mono_position *position = cached_position(mono, key);
    if (!position) {
        struct position_cache *cache = is_lasting(mono, code) ? &mono->lasting : &mono->passing;
        position = ARENA_NEW(&cache->arena, struct mono_position, 1);
        *position =
            (struct mono_position){.address = address, .code = *code, .arena = &cache->arena};
        *map_slot(&cache->positions, key) = position;
    }
    return position;
}

struct mono_position *mono_position_at(struct mono *mono, uint64_t address)
{
    mono_update(mono);
    const struct aot_module *aot = mono_aot_module_at(mono, address);
    if (!aot && snapshot_find_module(mono->target->snapshot, address)) {
        return NULL;
    }
    struct mono_position *position = cached_position(mono, address);
    struct mono_code code;
    if (!position && (aot ? mono_aot_find_code(mono, aot, address, &code)
                          : find_jit_code(mono, address, &code))) {
        position = mono_position_in(mono, &code, address, address);
    }
    return position;
}
