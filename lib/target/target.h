/*
 * The target as walkers see it: memory, and facts that have no address. At capture both are
 * recorded; at replay both come from the stream, so the same code gives the same answers.
 */
#pragma once

#include "base/buffer.h"
#include "object/finder.h"

struct target {
    struct snapshot *snapshot;
    const struct arch *arch;
    struct memory *memory;
    struct notices *notices;

    /* Capture only; NULL at replay. For searches whose result is then kept as a fact. */
    struct memory *unrecorded;
    struct memory *source; /* likewise, with no cache: it shows the target as it is now */
    bool lists_tasks;      /* the capture will, after the pause */
    /* Each is NULL in a program that may not open such files. */
    struct finder *finder;
    __typeof__(finder_open_module) *open_module, *open_debug;
    __typeof__(finder_open_companion) *open_companion;
};

static inline bool target_is_capturing(const struct target *target)
{
    return target->unrecorded != NULL;
}

/* Appends the fact to `value`, or leaves it empty if there is none. Called at capture only. */
typedef void fact_finder(struct target *target, const struct module *module, void *context,
                         struct buffer *value);

/*
 * The fact under `module` (which may be NULL) and `key`: found once at capture, looked up at
 * replay. Empty when there is none. Keys and value layouts are part of the stream format.
 */
struct bytes target_fact(struct target *target, const struct module *module, const char *key,
                         fact_finder *find, void *context);
/* The same under the key "TOPIC:ADDRESS", in hexadecimal. */
struct bytes target_fact_at(struct target *target, const struct module *module, const char *topic,
                            uint64_t address, fact_finder *find, void *context);
/* The same for what can change: a capture finds it each time, and a new value replaces the old. */
struct bytes target_changing_fact_at(struct target *target, const char *topic, uint64_t address,
                                     fact_finder *find, void *context);
/* Whether one of those, under no module, has been looked for. */
bool target_has_fact_at(const struct target *target, const char *topic, uint64_t address);
/* Integers in facts are little-endian: read them with a LITTLE_ENDIAN_64 cursor. */
void fact_append_u64(struct buffer *value, uint64_t number);

/* For a fact that is one integer. Zero if there is no such fact. */
static inline uint64_t fact_read_u64(struct bytes fact)
{
    struct cursor cursor = cursor_over(fact, LITTLE_ENDIAN_64);
    return cursor_u64(&cursor);
}

/* For fact finders. NULL if the file is not to be had. */
struct object *target_open_module(struct target *target, const struct module *module);
struct object *target_open_debug(struct target *target, const struct module *module);

/* The address of a dynamic symbol, or zero. It needs no file, so any module may be asked. */
uint64_t target_exported_symbol(struct target *target, const struct module *module,
                                const char *name);

struct function {
    uint64_t start, end;
    const char *name;
};

void fact_append_function(struct buffer *value, struct function function);
bool fact_read_function(struct bytes fact, struct function *function);

/* The function around `address`, from the module's symbols. */
bool target_function_at(struct target *target, const struct module *module, uint64_t address,
                        struct function *function);

/* Opens a companion file, and at capture lists it in the snapshot for `btsym --export`. */
struct bytes target_open_companion(struct target *target, const char *path, const char *id,
                                   companion_matcher *matches);
