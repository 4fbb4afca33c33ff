#include "snapshot/variables.h"

#include <stdio.h>

struct float_registers_key {
    char text[sizeof("float-registers:ffffffffffffffff")];
};

static struct float_registers_key key_of(const struct thread *thread)
{
    struct float_registers_key key;
    snprintf(key.text, sizeof(key.text), "float-registers:%" PRIx64, (uint64_t)thread->tid);
    return key;
}

void snapshot_keep_float_registers(struct snapshot *snapshot, const struct thread *thread,
                                   struct bytes note)
{
    struct float_registers_key key = key_of(thread);
    snapshot_add_fact(snapshot, (struct fact){.key = key.text, .value = note});
}

struct bytes snapshot_float_registers(const struct snapshot *snapshot, const struct thread *thread)
{
    struct float_registers_key key = key_of(thread);
    const struct fact *fact = snapshot_find_fact(snapshot, 0, key.text);
    return fact ? fact->value : (struct bytes){0};
}
