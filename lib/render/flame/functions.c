#include "render/flame/functions.h"

struct function_count {
    double total, self;
    size_t last_entry; /* from 1: recursion counts once */
};

void flame_functions_init(struct flame_functions *functions, const struct flame_tree *tree,
                          const struct tally *tally)
{
    AUTO_FREE struct function_count *counts = allocate_zeroed(tree->labels.count, sizeof(*counts));
    for (size_t index = 0; index < tally->entries.count; index++) {
        const struct tally_entry *entry = &tally->entries.items[index];
        for (size_t depth = 0; depth < entry->site_count; depth++) {
            struct function_count *count = &counts[tree->site_labels[entry->sites[depth]] >> 1];
            count->total += count->last_entry == index + 1 ? 0 : entry->count;
            count->self += depth == 0 ? entry->count : 0;
            count->last_entry = index + 1;
        }
    }
    *functions = (struct flame_functions){0};
    for (uint32_t label = 0; label < tree->labels.count; label++) {
        if (counts[label].total > 0) {
            VECTOR_PUSH(functions,
                        (struct flame_function){~round_to_whole(counts[label].total), label,
                                                counts[label].total, counts[label].self});
        }
    }
    VECTOR_SORT_BY_KEY(functions);
}
