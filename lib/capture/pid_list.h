/* A vector of process or thread ids. */
#pragma once

#include "base/vector.h"

#include <sys/types.h>

struct pid_list {
    pid_t *items;
    size_t count, capacity;
};

static inline bool pid_list_has(const struct pid_list *list, int64_t id)
{
    for (size_t index = 0; index < list->count; index++) {
        if (list->items[index] == id) {
            return true;
        }
    }
    return false;
}

static inline void pid_list_add_once(struct pid_list *list, pid_t id)
{
    if (!pid_list_has(list, id)) {
        VECTOR_PUSH(list, id);
    }
}
