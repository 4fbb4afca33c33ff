#include "runtime/hotspot/virtual/hash_table.h"

enum {
    NODE_SIZE_LIMIT = 48, /* up to its last field that is read, with no compression */
    NODES_PER_READ = KIB,
    CHAIN_LIMIT = 4 * KIB,
    /* A table is doubled when it is three quarters full, but may lag behind. */
    KEYS_PER_BIN_LIMIT = 16,
    RESIZE_LIMIT = 32,
};

struct pending_node {
    uint64_t address;
    uint32_t bin;
};

struct node_list {
    struct pending_node *items;
    size_t count, capacity;
};

struct bins_walk {
    struct heap_reader *heap;
    struct java_array bins;
    struct hash_keys *keys;
    struct node_list next;
    enum bins_result result;
};

struct java_array hash_table_bins(struct hotspot *vm, struct java_object table)
{
    struct java_array bins = hotspot_array(vm, table, hotspot_reference_size(vm));
    return bins.length & (bins.length - 1) ? (struct java_array){0} : bins;
}

uint64_t hash_table_slot(const struct hotspot *vm, struct java_array bins, uint32_t hash)
{
    return bins.length ? bins.items + (hash & (bins.length - 1)) * hotspot_reference_size(vm) : 0;
}

static uint64_t following(struct hotspot *vm, struct java_object node)
{
    return hotspot_get_reference(
        vm, node, hotspot_has_field(node, FIELD_TREE_FIRST) ? FIELD_TREE_FIRST : FIELD_NODE_NEXT);
}

static void visit_node(struct bins_walk *walk, struct pending_node pending)
{
    struct hotspot *vm = &walk->heap->vm;
    struct java_object node = hotspot_object(vm, pending.address);
    uint32_t hash = (uint32_t)hotspot_get_integer(vm, node, FIELD_NODE_HASH);
    bool has_key = hash <= INT32_MAX;
    if (!hotspot_has_field(node, FIELD_NODE_HASH) ||
        (has_key && (hash & (walk->bins.length - 1)) != pending.bin)) {
        walk->result = BINS_DAMAGED;
        return;
    }
    if (has_key) {
        VECTOR_PUSH(
            walk->keys,
            (struct hash_key){hash, hotspot_get_reference(vm, node, FIELD_NODE_KEY), {hash, 0}});
    } else if (hotspot_has_field(node, FIELD_MAP_NEXT_TABLE) && walk->result == BINS_READ) {
        walk->result = BINS_RESIZING;
    }
    pending.address = following(vm, node);
    if (pending.address) {
        VECTOR_PUSH(&walk->next, pending);
    }
}

/* Nodes are small and far apart, so they are copied one by one, not by the page. */
static void visit_nodes(struct bins_walk *walk, const struct pending_node *nodes, size_t count)
{
    struct memory_piece pieces[NODES_PER_READ] = {0};
    uint8_t copies[NODES_PER_READ][NODE_SIZE_LIMIT];
    for (size_t i = 0; i < count; i++) {
        pieces[i] = (struct memory_piece){nodes[i].address, copies[i], NODE_SIZE_LIMIT};
    }
    size_t copied = memory_read_pieces(walk->heap->tasks->source, pieces, count);
    for (size_t i = 0; i < count; i++) {
        heap_reader_set_window(walk->heap, nodes[i].address,
                               (struct bytes){copies[i], i < copied ? NODE_SIZE_LIMIT : 0});
        visit_node(walk, nodes[i]);
    }
    heap_reader_set_window(walk->heap, 0, (struct bytes){0});
}

/* The sort is stable, and keys were added in the order of their chains. */
static void number_equal_hashes(struct hash_key *keys, size_t count)
{
    sort_items_by_key(keys, count, sizeof(*keys));
    for (size_t i = 1; i < count; i++) {
        keys[i].place.ordinal =
            keys[i].order == keys[i - 1].order ? keys[i - 1].place.ordinal + 1 : 0;
    }
}

enum bins_result hash_table_read(struct heap_reader *heap, struct java_array bins, uint32_t first,
                                 uint32_t end, struct hash_keys *keys)
{
    struct hotspot *vm = &heap->vm;
    struct bins_walk walk = {heap, bins, keys, .result = BINS_READ};
    size_t size = (end - first) * hotspot_reference_size(vm);
    uint64_t slots = hash_table_slot(vm, bins, first);
    uint8_t byte;
    task_reader_announce(heap->tasks, slots, size);
    if (!memory_read(vm->memory, slots + size - 1, &byte, 1)) {
        return BINS_DAMAGED;
    }
    for (uint32_t bin = first; bin < end; bin++) {
        struct pending_node head = {hotspot_reference_at(vm, hash_table_slot(vm, bins, bin)), bin};
        if (head.address) {
            VECTOR_PUSH(&walk.next, head);
        }
    }
    /* All the chains are followed side by side. */
    size_t old_count = keys->count;
    size_t budget = (size_t)(end - first) * KEYS_PER_BIN_LIMIT + CHAIN_LIMIT;
    while (walk.next.count > 0 && walk.next.count <= budget) {
        struct node_list nodes = walk.next;
        walk.next = (struct node_list){0};
        budget -= nodes.count;
        VECTOR_SORT_BY_KEY(&nodes);
        for (size_t i = 0; i < nodes.count; i += NODES_PER_READ) {
            visit_nodes(&walk, nodes.items + i, min_u64(nodes.count - i, NODES_PER_READ));
        }
        VECTOR_DEINIT(&nodes);
    }
    walk.result = walk.next.count > 0 ? BINS_DAMAGED : walk.result;
    VECTOR_DEINIT(&walk.next);
    if (keys->count > old_count) {
        number_equal_hashes(keys->items + old_count, keys->count - old_count);
    }
    return walk.result;
}

uint64_t hash_table_find(struct hotspot *vm, struct java_array bins, struct hash_place place)
{
    struct java_object node =
        hotspot_object(vm, hotspot_reference_at(vm, hash_table_slot(vm, bins, place.hash)));
    for (unsigned i = 0; i < RESIZE_LIMIT && hotspot_has_field(node, FIELD_MAP_NEXT_TABLE); i++) {
        bins = hash_table_bins(vm, hotspot_get_object(vm, node, FIELD_MAP_NEXT_TABLE));
        node = hotspot_object(vm, hotspot_reference_at(vm, hash_table_slot(vm, bins, place.hash)));
    }
    for (unsigned i = 0; i < CHAIN_LIMIT && node.address; i++) {
        if (hotspot_get_integer(vm, node, FIELD_NODE_HASH) == place.hash && place.ordinal-- == 0) {
            return hotspot_get_reference(vm, node, FIELD_NODE_KEY);
        }
        node = hotspot_object(vm, following(vm, node));
    }
    return 0;
}
