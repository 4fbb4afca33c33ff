#include "object/symbols.h"

#include <string.h>

bool function_table_add(void *context, const struct object_symbol *symbol)
{
    struct function_table *table = context;
    if (symbol->flags & SYMBOL_CODE) {
        VECTOR_PUSH(&table->symbols, *symbol);
    }
    return true;
}

/* Lower for the name that a programmer would know: read, not __GI___libc_read. */
static uint64_t obscurity(const struct object_symbol *symbol)
{
    const char *name = symbol->name;
    uint64_t rank = (symbol->flags & SYMBOL_UNSIZED) != 0;
    rank = rank << 1 | ((symbol->flags & SYMBOL_LABEL) != 0);
    rank = rank << 1 | !(symbol->flags & SYMBOL_EXPORTED);
    rank = rank << 8 | min_u64(strspn(name, "_"), UINT8_MAX);
    return rank << 32 | min_u64(strlen(name), UINT32_MAX);
}

static bool is_better_known(const struct object_symbol *left, const struct object_symbol *right)
{
    int order = compare_u64(obscurity(left), obscurity(right));
    return (order != 0 ? order : strcmp(left->name, right->name)) < 0;
}

/* Keeps one symbol for each address, and drops the labels inside functions. */
static void drop_aliases(struct function_table *table)
{
    struct object_symbol *symbols = table->symbols.items;
    uint64_t covered = 0;
    size_t kept = 0;
    for (size_t i = 0; i < table->symbols.count; i++) {
        struct object_symbol symbol = symbols[i];
        bool sized = !(symbol.flags & SYMBOL_UNSIZED);
        if (kept > 0 && symbols[kept - 1].address == symbol.address) {
            struct object_symbol *first = &symbols[kept - 1];
            bool aliased = (first->flags & SYMBOL_ALIASED) || strcmp(first->name, symbol.name) != 0;
            *first = aliased && is_better_known(&symbol, first) ? symbol : *first;
            first->flags |= aliased ? SYMBOL_ALIASED : 0U;
        } else if (sized || symbol.address >= covered) {
            symbols[kept++] = symbol;
        }
        covered = sized ? max_u64(covered, symbol.address + symbol.size) : covered;
    }
    table->symbols.count = kept;
}

void function_table_finish(struct function_table *table)
{
    VECTOR_SORT_BY_KEY(&table->symbols);
    drop_aliases(table);
    struct spans spans = {0};
    for (size_t i = 0; i < table->symbols.count; i++) {
        struct object_symbol *symbol = &table->symbols.items[i];
        if ((symbol->flags & SYMBOL_UNSIZED) && i + 1 < table->symbols.count) {
            symbol->size = min_u64(symbol->size, symbol[1].address - symbol->address);
        }
        VECTOR_PUSH(&spans,
                    (struct span){symbol->address, symbol->address + symbol->size, (uint32_t)i});
    }
    spans_flatten(&spans, &table->boundaries);
    VECTOR_DEINIT(&spans);
}

void function_table_deinit(struct function_table *table)
{
    VECTOR_DEINIT(&table->symbols);
    VECTOR_DEINIT(&table->boundaries);
}

bool symbols_find_function(struct object *object, uint64_t address, struct object_symbol *symbol)
{
    if (!object->functions) {
        object->functions = ARENA_NEW(&object->arena, struct function_table, 1);
        object->format->each_symbol(object, function_table_add, object->functions);
        function_table_finish(object->functions);
    }
    uint32_t index = boundaries_find(&object->functions->boundaries, address);
    if (index == SPAN_NONE) {
        return false;
    }
    *symbol = object->functions->symbols.items[index];
    return true;
}

struct name_search {
    const char *name;
    struct object_symbol found;
};

static bool match_name(void *context, const struct object_symbol *symbol)
{
    struct name_search *search = context;
    if (strcmp(symbol->name, search->name) != 0) {
        return true;
    }
    bool exported = symbol->flags & SYMBOL_EXPORTED;
    if (exported || !search->found.name) {
        search->found = *symbol;
    }
    return !exported;
}

bool symbols_find_name(struct object *object, const char *name, struct object_symbol *symbol)
{
    struct name_search search = {.name = name};
    object->format->each_symbol(object, match_name, &search);
    *symbol = search.found;
    return search.found.name != NULL;
}
