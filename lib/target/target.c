#include "target/target.h"

#include "object/symbols.h"
#include "target/elf_image.h"
#include "target/macho_image.h"

#include <stdio.h>

enum { FACT_KEY_LIMIT = 256 };

static uint64_t start_of(const struct module *module)
{
    return module ? module->start : 0;
}

static struct bytes fact_value(struct target *target, const struct module *module, const char *key,
                               bool changing, fact_finder *find, void *context)
{
    const struct fact *fact = snapshot_find_fact(target->snapshot, start_of(module), key);
    if ((!fact || changing) && target_is_capturing(target)) {
        struct bytes old = fact ? fact->value : (struct bytes){0};
        CLEANUP(buffer_deinit) struct buffer value = {0};
        find(target, module, context, &value);
        if (changing && bytes_equal(old, buffer_bytes(&value))) {
            return old;
        }
        fact = snapshot_add_fact(target->snapshot,
                                 (struct fact){start_of(module), key, buffer_bytes(&value)});
    }
    return fact ? fact->value : (struct bytes){0};
}

struct bytes target_fact(struct target *target, const struct module *module, const char *key,
                         fact_finder *find, void *context)
{
    return fact_value(target, module, key, false, find, context);
}

static const char *key_at(char key[FACT_KEY_LIMIT], const char *topic, uint64_t address)
{
    snprintf(key, FACT_KEY_LIMIT, "%s:%" PRIx64, topic, address);
    return key;
}

struct bytes target_fact_at(struct target *target, const struct module *module, const char *topic,
                            uint64_t address, fact_finder *find, void *context)
{
    char key[FACT_KEY_LIMIT];
    return fact_value(target, module, key_at(key, topic, address), false, find, context);
}

bool target_has_fact_at(const struct target *target, const char *topic, uint64_t address)
{
    char key[FACT_KEY_LIMIT];
    return snapshot_find_fact(target->snapshot, 0, key_at(key, topic, address)) != NULL;
}

struct bytes target_changing_fact_at(struct target *target, const char *topic, uint64_t address,
                                     fact_finder *find, void *context)
{
    char key[FACT_KEY_LIMIT];
    return fact_value(target, NULL, key_at(key, topic, address), true, find, context);
}

void fact_append_u64(struct buffer *value, uint64_t number)
{
    for (unsigned shift = 0; shift < 64; shift += 8) {
        buffer_append_char(value, (char)(number >> shift));
    }
}

void fact_append_function(struct buffer *value, struct function function)
{
    fact_append_u64(value, function.start);
    fact_append_u64(value, function.end - function.start);
    buffer_append(value, function.name, strlen(function.name) + 1);
}

bool fact_read_function(struct bytes fact, struct function *function)
{
    struct cursor value = cursor_over(fact, LITTLE_ENDIAN_64);
    function->start = cursor_u64(&value);
    function->end = function->start + cursor_u64(&value);
    function->name = cursor_string(&value);
    return !value.failed;
}

struct object *target_open_module(struct target *target, const struct module *module)
{
    return target->open_module ? target->open_module(target->finder, target->snapshot, module)
                               : NULL;
}

struct object *target_open_debug(struct target *target, const struct module *module)
{
    return target->open_debug ? target->open_debug(target->finder, target->snapshot, module) : NULL;
}

static void find_export(struct target *target, const struct module *module, void *name,
                        struct buffer *value)
{
    uint64_t address = (module->flags & MODULE_MACHO ? macho_image_symbol : elf_image_symbol)(
        target->unrecorded, module, name);
    if (address) {
        fact_append_u64(value, address);
    }
}

uint64_t target_exported_symbol(struct target *target, const struct module *module,
                                const char *name)
{
    char key[FACT_KEY_LIMIT];
    snprintf(key, sizeof(key), "export:%s", name);
    struct cursor value = cursor_over(
        target_fact(target, module, key, find_export, without_const(name)), LITTLE_ENDIAN_64);
    return cursor_u64(&value);
}

static void find_function(struct target *target, const struct module *module, void *context,
                          struct buffer *value)
{
    uint64_t address = *(const uint64_t *)context;
    struct object *object = target_open_module(target, module);
    CLEANUP(arena_deinit) struct arena names = {0};
    struct object_symbol symbol;
    if (object ? symbols_find_function(object, address - module->bias, &symbol)
               : (module->flags & MODULE_MACHO ? macho_image_function_at : elf_image_function_at)(
                     target->unrecorded, module, address, &names, &symbol)) {
        uint64_t start = symbol.address + (object ? module->bias : 0);
        fact_append_function(value, (struct function){start, start + symbol.size, symbol.name});
    }
}

bool target_function_at(struct target *target, const struct module *module, uint64_t address,
                        struct function *function)
{
    return fact_read_function(
        target_fact_at(target, module, "function", address, find_function, &address), function);
}

static void list_companion(struct snapshot *snapshot, const char *path, const char *id,
                           struct bytes contents)
{
    for (size_t i = 0; i < snapshot->companions.count; i++) {
        const struct companion *listed = &snapshot->companions.items[i];
        if (strcmp(listed->path, path) == 0 && strcmp(listed->id, id) == 0) {
            return;
        }
    }
    struct companion companion = {arena_string(&snapshot->arena, path),
                                  arena_string(&snapshot->arena, id), bytes_hash(contents)};
    VECTOR_PUSH(&snapshot->companions, companion);
}

struct bytes target_open_companion(struct target *target, const char *path, const char *id,
                                   companion_matcher *matches)
{
    if (!target->open_companion) {
        return (struct bytes){0};
    }
    struct bytes contents =
        target->open_companion(target->finder, target->snapshot, path, id, matches);
    if (contents.data && target_is_capturing(target)) {
        list_companion(target->snapshot, path, id, contents);
    }
    return contents;
}
