#include "runtime/perl/perl.h"

/* sv.h, cv.h and hv.h, 5.20 to 5.44 */
enum { TYPE_MASK = 0xff, TYPE_GLOB = 9, TYPE_HASH = 12, TYPE_SUB = 13, TYPE_FORMAT = 14 };
enum { HASH_HAS_NAME = 0x2000000, SUB_HAS_NO_GLOB = 0x8000 };
enum { KEY_IS_UTF8 = 1, WORD = 8 };

/* A file's glob has this before the name. */
#define FILE_PREFIX "_<"

/* Zero unless the value has that type. */
static uint64_t body_of(const struct perl *perl, uint64_t value, unsigned type, uint64_t flags)
{
    struct memory *memory = perl->target->memory;
    uint64_t actual = value ? peek_unsigned(memory, value + perl->layout.value.flags, 4) : 0;
    return (actual & (TYPE_MASK | flags)) == (type | flags)
               ? peek_word(memory, value + perl->layout.value.body)
               : 0;
}

/* A key is in Latin-1, unless the byte after its terminator says UTF-8. */
static const char *key_text(const struct perl *perl, uint64_t key, struct arena *arena)
{
    struct probe probe = {.memory = perl->target->memory, .failed = !key};
    struct interpreter_string text = {.address = key + perl->layout.key.bytes,
                                      .count = probe_u32(&probe, key + perl->layout.key.length),
                                      .width = 1};
    text.is_unicode = !(probe_unsigned(&probe, text.address + text.count + 1, 1) & KEY_IS_UTF8);
    return probe.failed ? NULL : interpreter_name(probe.memory, text, arena);
}

/* A hash's name is among its extra members, which followed its buckets before 5.36. */
static uint64_t extra_members(const struct perl *perl, uint64_t hash)
{
    const struct perl_layout *layout = &perl->layout;
    struct memory *memory = perl->target->memory;
    uint64_t body = body_of(perl, hash, TYPE_HASH, HASH_HAS_NAME);
    if (!body) {
        return 0;
    }
    return layout_has(layout->package.extra)
               ? body + layout->package.extra
               : peek_word(memory, hash + layout->package.buckets) +
                     (peek_word(memory, body + layout->package.last_bucket) + 1) * WORD;
}

static const char *package_name(const struct perl *perl, uint64_t package, struct arena *arena)
{
    struct memory *memory = perl->target->memory;
    uint64_t extra = extra_members(perl, package);
    uint64_t key = extra ? peek_word(memory, extra + perl->layout.package.name) : 0;
    /* One with aliases has an array of names. */
    if (key && peek_unsigned(memory, extra + perl->layout.package.name_count, 4) != 0) {
        key = peek_word(memory, key);
    }
    const char *name = key_text(perl, key, arena);
    return name ? name : "__ANON__";
}

const char *perl_sub_name(const struct perl *perl, uint64_t sub, struct arena *arena)
{
    const struct perl_layout *layout = &perl->layout;
    struct memory *memory = perl->target->memory;
    uint64_t body = body_of(perl, sub, TYPE_SUB, 0);
    body = body ? body : body_of(perl, sub, TYPE_FORMAT, 0);
    if (!body) {
        return NULL;
    }
    uint64_t flags = peek_unsigned(memory, body + layout->sub.flags, 4);
    uint64_t key = peek_word(memory, body + layout->sub.glob);
    uint64_t package = peek_word(memory, body + layout->sub.package);
    if (!(flags & SUB_HAS_NO_GLOB)) {
        uint64_t glob = body_of(perl, key, TYPE_GLOB, 0);
        key = glob ? peek_word(memory, glob + layout->glob.name) : 0;
        package = glob ? peek_word(memory, glob + layout->glob.package) : 0;
    }
    const char *name = key_text(perl, key, arena);
    return !name ? "(unknown)"
           : flags & layout->sub.lexical_flag
               ? name
               : arena_printf(arena, "%s::%s", package_name(perl, package, arena), name);
}

const char *perl_file_name(const struct perl *perl, uint64_t statement, struct arena *arena)
{
    const struct perl_layout *layout = &perl->layout;
    struct memory *memory = perl->target->memory;
    if (perl->has_threads) {
        return peek_string(memory, arena, statement + layout->op.file, INTERPRETER_NAME_LIMIT);
    }
    uint64_t glob = body_of(perl, peek_word(memory, statement + layout->op.file), TYPE_GLOB, 0);
    uint64_t key = glob ? peek_word(memory, glob + layout->glob.name) : 0;
    return key ? memory_read_string(memory, arena, key + layout->key.bytes + strlen(FILE_PREFIX),
                                    INTERPRETER_NAME_LIMIT)
               : NULL;
}
