/*
 * InstanceKlass::initialize_impl in oops/instanceKlass.cpp. The thread waits on an empty int[] that
 * the class's mirror refers to, and no exported field leads from there to the class. So the class
 * is looked for among the words of the VM's own frames, and must have that very array.
 *
 * JDK 19 to 21 wait on a native monitor in the class instead. There it is looked for in the
 * JavaThread, which holds it (as _class_to_be_initialized) only for the time of the wait.
 */
#include "runtime/hotspot/describe/class_init.h"

#include "runtime/hotspot/heap/collector.h"
#include "runtime/hotspot/vm/method.h"
#include "runtime/hotspot/vm/threads.h"

enum { SEARCH_SIZE = 4 * KIB, MIRROR_FIELDS_SIZE = 256 };
enum { FIRST_WITH_NATIVE_MONITOR = 19, LAST_WITH_NATIVE_MONITOR = 21 };

struct class_search {
    const struct hotspot *vm;
    uint64_t thread; /* the JavaThread that waits */
    uint64_t start, end;
    uint64_t lock; /* the int[], or zero */
};

/* The JavaThread that is initializing it, if it is a class at all. */
static uint64_t initializer_of(const struct hotspot *vm, uint64_t class)
{
    const struct hotspot_layout *layout = &vm->layout;
    if (peek_unsigned(vm->memory, class + layout->class.state, 1) !=
        layout->class.being_initialized) {
        return 0;
    }
    uint64_t pool = hotspot_word(vm, class + layout->class.pool);
    bool is_class = hotspot_word(vm, pool + layout->pool.holder) == class;
    return is_class ? hotspot_word(vm, class + layout->class.initializer) : 0;
}

/* The field is one that the VM adds, and has a different name in each release. */
static bool has_lock(struct hotspot *vm, uint64_t class, uint64_t lock)
{
    uint64_t mirror = hotspot_mirror(vm, class);
    for (uint64_t offset = WORD; mirror && offset < MIRROR_FIELDS_SIZE;
         offset += hotspot_reference_size(vm)) {
        if (hotspot_refers_to(vm, hotspot_reference_at(vm, mirror + offset), lock)) {
            return true;
        }
    }
    return false;
}

static bool may_be_class(const struct hotspot *vm, uint64_t word)
{
    enum { CLASS_SPACE_BITS = 32 };
    const struct hotspot_globals *globals = &vm->globals;
    return word != 0 && word % WORD == 0 &&
           (!globals->compressed_classes ||
            (word - globals->class_base) >> CLASS_SPACE_BITS >> globals->class_shift == 0);
}

/* The fact "hotspot.awaited_class:THREAD": the address of the class, as a u64; or empty. */
static void find_class(struct target *target, UNUSED const struct module *module, void *context,
                       struct buffer *fact)
{
    const struct class_search *search = context;
    CLEANUP(hotspot_deinit) struct hotspot vm;
    hotspot_init_copy(&vm, search->vm, target->unrecorded);
    for (uint64_t at = search->start; at < search->end; at += WORD) {
        uint64_t class = hotspot_word(&vm, at);
        uint64_t initializer = may_be_class(&vm, class) ? initializer_of(&vm, class) : 0;
        if (initializer && initializer != search->thread &&
            (!search->lock || has_lock(&vm, class, search->lock))) {
            fact_append_u64(fact, class);
            return;
        }
    }
}

static bool may_be_on_native_monitor(const struct hotspot *vm, uint64_t thread)
{
    const struct hotspot_layout *layout = &vm->layout;
    return layout->release >= FIRST_WITH_NATIVE_MONITOR &&
           layout->release <= LAST_WITH_NATIVE_MONITOR &&
           peek_unsigned(vm->memory, thread + layout->thread.state, 4) == layout->thread.blocked;
}

void hotspot_find_class_wait(struct hotspot *vm, struct arena *arena, const struct thread *thread,
                             const struct java_thread *java, uint64_t status,
                             struct java_wait *wait)
{
    const char *type = wait->object.class->internal_name;
    struct class_search search = {.vm = vm, .thread = java->address};
    if (status & (STATUS_IN_WAIT | STATUS_PARKED | STATUS_SLEEPING | STATUS_BLOCKED)) {
        return; /* to Java, the thread is runnable */
    }
    if (wait->monitor && !wait->entering && type && strcmp(type, "[I") == 0) {
        search.start = align_down(registers_get(&thread->registers, vm->target->arch->sp), WORD);
        search.end = min_u64(search.start + SEARCH_SIZE, java->stack_end);
        search.lock = wait->object.address;
    } else if (!wait->info.kind && may_be_on_native_monitor(vm, java->address)) {
        search.start = java->address;
        search.end = search.start + min_u64(vm->layout.thread.size, SEARCH_SIZE);
    } else {
        return;
    }
    struct cursor fact = cursor_over(target_changing_fact_at(vm->target, "hotspot.awaited_class",
                                                             java->address, find_class, &search),
                                     LITTLE_ENDIAN_64);
    uint64_t class = cursor_u64(&fact);
    uint64_t initializer = class ? initializer_of(vm, class) : 0;
    const struct java_thread *owner = initializer ? hotspot_thread_at(vm, initializer) : NULL;
    if (owner) {
        wait->info = (struct wait_info){
            .kind = "class-init", .type = hotspot_class_name(vm, arena, class), .address = class};
        hotspot_set_owner(vm, arena, owner, &wait->info);
    }
}
