#include "runtime/hotspot/describe/stub_names.h"

#include "base/text.h"
#include "runtime/hotspot/vm/tables.h"

/* The fact "hotspot.routines": a run of entries, each a terminated name and a u64 address. */
static void find_routines(struct target *target, const struct module *module, UNUSED void *context,
                          struct buffer *fact)
{
    CLEANUP(layout_names_deinit) struct layout_names tables;
    layout_names_init(&tables, hotspot_tables_read(target, module, NULL));
    for (size_t i = 0; i < tables.values.count; i++) {
        const char *name = interner_string(&tables.names, i);
        uint64_t address;
        if (text_starts_with(name, ROUTINE_PREFIX) &&
            memory_read_word(target->unrecorded, tables.values.items[i], &address) && address) {
            layout_names_append(fact, name + strlen(ROUTINE_PREFIX), address);
        }
    }
}

const char *hotspot_routine_called(struct hotspot *vm, struct arena *arena, uint64_t return_address)
{
    uint64_t entry = vm->machine->call_target(vm->memory, return_address);
    struct cursor routines =
        cursor_over(target_fact(vm->target, vm->module, "hotspot.routines", find_routines, NULL),
                    LITTLE_ENDIAN_64);
    while (entry && cursor_more(&routines)) {
        const char *name = cursor_string(&routines);
        if (cursor_u64(&routines) == entry) {
            return arena_string(arena, name);
        }
    }
    return NULL;
}
