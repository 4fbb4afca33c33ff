/*
 * The HotSpot VM of OpenJDK, read from outside through the tables that libjvm exports. Its frames
 * lie on the native stack: an interpreted one is linked by its frame pointer and holds its method,
 * and a compiled one has a fixed size, with a table from each call to the methods inlined there.
 *
 * vm/ reads the VM's own structures and heap/ Java objects. unwind/ steps through frames, describe/
 * names them and the threads, and virtual/ lists virtual threads. Upstream files are named from
 * src/hotspot/share, or from src/hotspot for those in cpu/.
 */
#include "base/clock.h"
#include "base/text.h"
#include "runtime/hotspot/describe/describe.h"
#include "runtime/hotspot/describe/slots.h"
#include "runtime/hotspot/heap/collector.h"
#include "runtime/hotspot/unwind/walk.h"
#include "runtime/hotspot/virtual/list.h"
#include "runtime/native.h"

struct hotspot_state {
    struct hotspot vm;
    struct java_walk walk;
};

static const struct module *next_module(struct target *target, const struct module *previous)
{
    return native_next_runtime(target, previous, "libjvm", "gHotSpotVMStructs");
}

/* libjvm lies in a subfolder of the one that holds libjava. */
static bool are_of_one_jdk(const struct module *java, const struct module *vm)
{
    return strncmp(java->path, vm->path, (size_t)(text_base_name(java->path) - java->path)) == 0;
}

/* A VM loads libjava before it runs any Java code. Until then, its tables may be half made. */
static bool has_started(struct target *target, const struct module *vm_module)
{
    bool is_alone = next_module(target, NULL) == vm_module && !next_module(target, vm_module);
    for (size_t i = 0; i < target->snapshot->modules.count; i++) {
        const struct module *module = &target->snapshot->modules.items[i];
        if (text_starts_with(text_base_name(module->path), "libjava.") &&
            (is_alone || are_of_one_jdk(module, vm_module))) {
            return true;
        }
    }
    return vm_module->flags & MODULE_MAIN;
}

static struct hotspot_state *open_vm(struct target *target, const struct module *module)
{
    enum { LAST_RELEASE_WITHOUT_MIRROR_SLOT = 8 }; /* interpreter_frame_mirror_offset */
    struct hotspot vm = {
        .target = target,
        .memory = target->memory,
        .module = module,
        .machine = hotspot_machine_of(target->arch),
    };
    struct error error;
    bool known = vm.machine ? hotspot_layout_read(&vm.layout, target, module, &error)
                            : error_set(&error, "its frames on %s are unknown", target->arch->name);
    if (!known) {
        if (has_started(target, module)) {
            native_frames_only(target, "Java", module, error.message);
        }
        return NULL;
    }
    vm.slots = vm.layout.release > LAST_RELEASE_WITHOUT_MIRROR_SLOT ? &vm.machine->slots
                                                                    : &vm.machine->slots_of_8;
    struct hotspot_state *state = allocate_zeroed(1, sizeof(*state));
    state->vm = vm;
    return state;
}

static void *detect(struct target *target, const struct module **module)
{
    return open_vm(target, *module);
}

static void release(void *state)
{
    hotspot_deinit(&((struct hotspot_state *)state)->vm);
    free(state);
}

static void refresh(void *state)
{
    hotspot_forget(&((struct hotspot_state *)state)->vm);
}

static bool await_collection(void *state, struct memory *live)
{
    enum { PATIENCE = 500 * NANOSECONDS_PER_MILLISECOND };
    const struct hotspot *vm = &((struct hotspot_state *)state)->vm;
    return vm->met_collection && hotspot_await_collection(vm, live, PATIENCE);
}

static void finish(void *state)
{
    struct hotspot *vm = &((struct hotspot_state *)state)->vm;
    if (vm->has_interpreted) {
        hotspot_opcode_names(vm);
    }
}

static void begin_thread(void *opaque, const struct thread *thread)
{
    struct hotspot_state *state = opaque;
    hotspot_walk_begin(&state->walk, &state->vm, thread);
}

static enum step_result step_frame(void *state, struct step *step, struct frame *frame)
{
    return hotspot_walk_step(&((struct hotspot_state *)state)->walk, step, frame);
}

static bool resume(void *state, struct step *step)
{
    return hotspot_walk_resume(&((struct hotspot_state *)state)->walk, step);
}

static bool is_code(void *state, uint64_t address)
{
    return hotspot_in_code_cache(&((struct hotspot_state *)state)->vm, address);
}

static bool trusts_late_walk(void *state, const struct thread *thread)
{
    return hotspot_walk_holds_late(&((struct hotspot_state *)state)->walk, thread);
}

static void describe(void *state, const struct thread *thread, struct description *description)
{
    hotspot_describe(&((struct hotspot_state *)state)->vm, thread, description);
}

static void list_tasks(void *state, struct task_reader *reader)
{
    hotspot_list_virtual_threads(&((struct hotspot_state *)state)->vm, reader);
}

const struct runtime runtime_hotspot = {
    .name = "hotspot",
    .has_managed_frames = true,
    .needs_pause = runtime_always_needs_pause,
    .trusts_late_walk = trusts_late_walk,
    .next_module = next_module,
    .detect = detect,
    .release = release,
    .refresh = refresh,
    .await_collection = await_collection,
    .finish = finish,
    .unwind = {.begin_thread = begin_thread,
               .step = step_frame,
               .resume = resume,
               .is_code = is_code},
    .describe = describe,
    .list_tasks = list_tasks,
};
