#include "runtime/hotspot/virtual/sets.h"

#include "runtime/hotspot/vm/method.h"

enum {
    CLASS_LIMIT = 256 * KIB,
    SCOPE_LIMIT = 256, /* of one thread's scopes, and of scopes opened by the threads of others */
    MEMBER_LIMIT = 32 * MIB,
    BIN_LIMIT = 64 * MIB,
    BINS_PER_READ = 16 * KIB, /* few enough to be read between two collections, as a rule */
    HALVING_LIMIT = 8,
    ATTEMPTS = 16,
};

#define CONTAINERS "jdk/internal/vm/ThreadContainers"

struct thread_set {
    enum thread_set_kind kind;
    uint64_t owner;   /* a JavaThread, or the index of the member that leads to it */
    uint32_t scope;   /* counted from its owner's outermost */
    uint32_t nesting; /* how many sets lie on its path */
};

/* The scopes of a thread, innermost first. Returns how many. */
static size_t list_scopes(struct thread_sets *sets, const struct thread_set *set, uint64_t epoch,
                          uint64_t scopes[SCOPE_LIMIT])
{
    struct hotspot *vm = &sets->heap->vm;
    struct java_object owner =
        set->kind == SET_OF_PLATFORM_SCOPE
            ? hotspot_root(vm, set->owner + vm->layout.thread.object)
            : hotspot_object(vm, thread_sets_locate(sets, set->owner, epoch));
    struct java_object scope = hotspot_get_object(vm, owner, FIELD_THREAD_SCOPES);
    size_t count = 0;
    for (; scope.address && count < SCOPE_LIMIT;
         scope = hotspot_get_object(vm, scope, FIELD_SCOPE_PREVIOUS)) {
        scopes[count++] = scope.address;
    }
    sets->is_incomplete |= scope.address != 0;
    return count;
}

static struct java_object container_of(struct thread_sets *sets, const struct thread_set *set,
                                       uint64_t epoch)
{
    struct hotspot *vm = &sets->heap->vm;
    if (set->kind == SET_OF_EXECUTOR) {
        struct java_object reference =
            hotspot_object(vm, thread_sets_locate(sets, set->owner, epoch));
        return hotspot_get_object(vm, reference, FIELD_REFERENT);
    }
    uint64_t scopes[SCOPE_LIMIT];
    size_t count = list_scopes(sets, set, epoch, scopes);
    return hotspot_object(vm, set->scope < count ? scopes[count - 1 - set->scope] : 0);
}

static struct java_object map_of(struct thread_sets *sets, const struct thread_set *set,
                                 uint64_t epoch)
{
    struct hotspot *vm = &sets->heap->vm;
    uint64_t view;
    if (set->kind == SET_OF_ROOT || set->kind == SET_OF_CONTAINERS) {
        struct static_field field = set->kind == SET_OF_ROOT ? sets->root : sets->containers;
        uint64_t mirror = field.offset ? hotspot_mirror(vm, field.class) : 0;
        view = mirror ? hotspot_reference_at(vm, mirror + field.offset) : 0;
    } else {
        struct java_object container = container_of(sets, set, epoch);
        if (hotspot_has_field(container, FIELD_SCOPE_FLOCK)) {
            container = hotspot_get_object(vm, container, FIELD_SCOPE_FLOCK);
        }
        view = hotspot_get_reference(vm, container, FIELD_CONTAINER_THREADS);
    }
    return hotspot_get_object(vm, hotspot_object(vm, view), FIELD_SET_MAP);
}

static struct java_array bins_of(struct thread_sets *sets, uint32_t set, enum java_field table,
                                 uint64_t epoch)
{
    struct hotspot *vm = &sets->heap->vm;
    return hash_table_bins(
        vm, hotspot_get_object(vm, map_of(sets, &sets->sets.items[set], epoch), table));
}

static bool has_address(const struct thread_sets *sets, const struct set_member *member,
                        uint64_t epoch)
{
    return member->epoch == epoch && heap_reader_keeps_addresses(sets->heap);
}

uint64_t thread_sets_locate(struct thread_sets *sets, size_t member, uint64_t epoch)
{
    const struct set_member *wanted = &sets->members.items[member];
    return has_address(sets, wanted, epoch)
               ? wanted->object
               : hash_table_find(&sets->heap->vm,
                                 bins_of(sets, wanted->set, FIELD_MAP_TABLE, epoch), wanted->place);
}

void thread_sets_announce(struct thread_sets *sets, const uint64_t *members, size_t count,
                          uint64_t epoch, uint64_t *addresses)
{
    struct hotspot *vm = &sets->heap->vm;
    struct java_array bins = {0};
    uint32_t bins_set = UINT32_MAX;
    enum { SLOTS, NODES, KEYS };
    for (unsigned level = SLOTS; level <= KEYS; level++) {
        for (size_t i = 0; i < count; i++) {
            const struct set_member *member = &sets->members.items[members[i]];
            if (has_address(sets, member, epoch)) {
                addresses[i] = member->object;
                continue;
            }
            if (member->set != bins_set) {
                bins_set = member->set;
                bins = bins_of(sets, bins_set, FIELD_MAP_TABLE, epoch);
            }
            addresses[i] = level == SLOTS   ? hash_table_slot(vm, bins, member->place.hash)
                           : level == NODES ? hotspot_reference_at(vm, addresses[i])
                                            : hash_table_find(vm, bins, member->place);
            task_reader_announce(sets->heap->tasks, addresses[i], addresses[i] != 0);
        }
    }
}

/* One table of a set, as it is being read. */
struct table_progress {
    uint32_t set;
    enum java_field table;
    uint32_t length, done; /* in bins */
    unsigned halvings;     /* of how many are read at a time, since collections came between */
    bool is_resizing;
};

/* A concurrent collector may have moved it within the epoch, and its old place may now be zeros. */
static bool has_table_moved(struct thread_sets *sets, const struct table_progress *progress,
                            struct java_array bins, uint64_t epoch)
{
    if (heap_reader_keeps_addresses(sets->heap)) {
        return false;
    }
    struct java_array now = bins_of(sets, progress->set, progress->table, epoch);
    return now.items != bins.items || now.length != bins.length;
}

enum bins_step { STEP_ADVANCED, STEP_AGAIN, STEP_OTHER_TABLE };

/* Adds the members in the next bins, if no collection comes between or `is_last` says to anyway. */
static enum bins_step list_next_bins(struct thread_sets *sets, struct table_progress *progress,
                                     bool is_last)
{
    struct heap_reader *heap = sets->heap;
    heap_reader_refresh(heap);
    uint64_t epoch = heap_reader_epoch(heap);
    struct java_array bins = bins_of(sets, progress->set, progress->table, epoch);
    uint32_t length = (uint32_t)min_u64(bins.length, BIN_LIMIT);
    uint32_t end =
        (uint32_t)min_u64(length, progress->done + (BINS_PER_READ >> progress->halvings));
    bool is_same = progress->done == 0 || length == progress->length;
    sets->keys.count = 0;
    enum bins_result result = is_same && length > 0
                                  ? hash_table_read(heap, bins, progress->done, end, &sets->keys)
                                  : BINS_READ;
    task_reader_refresh(heap->tasks);
    if (epoch == 0 || heap_reader_epoch(heap) != epoch || result == BINS_DAMAGED ||
        has_table_moved(sets, progress, bins, epoch)) {
        if (!is_last) {
            progress->halvings += progress->halvings < HALVING_LIMIT;
            return STEP_AGAIN;
        }
        sets->is_incomplete = true;
    }
    if (!is_same || (length == 0 && progress->table == FIELD_MAP_NEXT_TABLE)) {
        return STEP_OTHER_TABLE;
    }
    for (size_t i = 0; i < sets->keys.count; i++) {
        const struct hash_key *key = &sets->keys.items[i];
        VECTOR_PUSH(&sets->members,
                    (struct set_member){key->object, epoch, key->place, progress->set});
    }
    progress->length = length;
    progress->done = end;
    progress->is_resizing |= result == BINS_RESIZING;
    return STEP_ADVANCED;
}

/* False if the set has had its table replaced meanwhile. */
static bool list_table(struct thread_sets *sets, struct table_progress *progress)
{
    unsigned attempts = sets->heap->tasks->target_runs ? ATTEMPTS : 1;
    for (unsigned failures = 0; sets->members.count < MEMBER_LIMIT;) {
        enum bins_step step = list_next_bins(sets, progress, failures + 1 == attempts);
        if (step == STEP_OTHER_TABLE) {
            return false;
        }
        failures = step == STEP_AGAIN ? failures + 1 : 0;
        if (step == STEP_ADVANCED && progress->done == progress->length) {
            return true;
        }
    }
    sets->is_incomplete = true;
    return true;
}

static void list_set(struct thread_sets *sets, uint32_t set)
{
    size_t old_count = sets->members.count;
    for (unsigned attempt = 0; attempt < ATTEMPTS; attempt++) {
        struct table_progress old = {set, .table = FIELD_MAP_TABLE};
        struct table_progress new = {set, .table = FIELD_MAP_NEXT_TABLE};
        sets->members.count = old_count;
        if (list_table(sets, &old) &&
            (!old.is_resizing ||
             (list_table(sets, &new) && new.length == 2 * old.length && !new.is_resizing))) {
            return;
        }
    }
    sets->is_incomplete = true;
}

void thread_sets_list(struct thread_sets *sets)
{
    for (; sets->listed < sets->sets.count; sets->listed++) {
        list_set(sets, (uint32_t)sets->listed);
    }
}

void thread_sets_add_scopes(struct thread_sets *sets, enum thread_set_kind kind, uint64_t owner)
{
    struct thread_set set = {kind, .owner = owner};
    if (kind == SET_OF_VIRTUAL_SCOPE) {
        set.nesting = sets->sets.items[sets->members.items[owner].set].nesting + 1;
    }
    uint64_t scopes[SCOPE_LIMIT];
    size_t count = 0;
    for (struct heap_attempt attempt = {0}; heap_reader_try(sets->heap, &attempt);) {
        count = list_scopes(sets, &set, attempt.epoch, scopes);
    }
    sets->is_incomplete |= count > 0 && set.nesting >= SCOPE_LIMIT;
    for (; set.scope < count && set.nesting < SCOPE_LIMIT; set.scope++) {
        VECTOR_PUSH(&sets->sets, set);
    }
}

static void find_static_fields(struct thread_sets *sets, uint64_t loader)
{
    struct hotspot *vm = &sets->heap->vm;
    uint64_t class = hotspot_word(vm, loader + vm->layout.class.first_of_loader);
    for (unsigned i = 0; class && i < CLASS_LIMIT && !(sets->containers.class && sets->root.class);
         i++) {
        const char *name = hotspot_internal_name(vm, class);
        if (name && strcmp(name, CONTAINERS) == 0) {
            sets->containers =
                (struct static_field){class, hotspot_field_offset(vm, class, "CONTAINER_REGISTRY")};
        } else if (name && strcmp(name, CONTAINERS "$RootContainer$TrackingRootContainer") == 0) {
            sets->root = (struct static_field){class, hotspot_field_offset(vm, class, "VTHREADS")};
        }
        class = hotspot_word(vm, class + vm->layout.class.next);
    }
}

void thread_sets_init(struct thread_sets *sets, struct heap_reader *heap, uint64_t loader)
{
    *sets = (struct thread_sets){.heap = heap};
    find_static_fields(sets, loader);
    VECTOR_PUSH(&sets->sets, (struct thread_set){.kind = SET_OF_CONTAINERS});
    thread_sets_list(sets);
    for (size_t i = 0; i < sets->members.count; i++) {
        VECTOR_PUSH(&sets->sets, (struct thread_set){SET_OF_EXECUTOR, .owner = i});
    }
    VECTOR_PUSH(&sets->sets, (struct thread_set){.kind = SET_OF_ROOT});
    /* That class is loaded in either case, but its set is made only if it is used. */
    sets->hides_root = sets->containers.class &&
                       (!sets->root.class || !hotspot_is_initialized(&heap->vm, sets->root.class));
}

void thread_sets_deinit(struct thread_sets *sets)
{
    VECTOR_DEINIT(&sets->sets);
    VECTOR_DEINIT(&sets->members);
    VECTOR_DEINIT(&sets->keys);
}
