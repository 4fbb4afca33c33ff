#include "capture/macos/task.h"

#include "object/macho_format.h"
#include "target/macho_process.h"

#ifdef __aarch64__
enum { CPU = MACHO_CPU_ARM64, STATE_FLAVOUR = ARM_THREAD_STATE64 };
typedef arm_thread_state64_t general_state;
#else
enum { CPU = MACHO_CPU_X86_64, STATE_FLAVOUR = x86_THREAD_STATE64 };
typedef x86_thread_state64_t general_state;
#endif

#define WORD_COUNT(variable) ((mach_msg_type_number_t)(sizeof(variable) / sizeof(natural_t)))

const struct arch *task_arch(void)
{
    return macho_arch(CPU);
}

static bool fail(const struct mach_task *task, const char *action, kern_return_t result,
                 struct error *error)
{
    return error_set(error, "cannot %s process %d: %s", action, task->pid,
                     mach_error_string(result));
}

/* All or nothing: the recorder asks page by page, so a hole costs only its own page. */
static enum memory_status read_memory(struct memory *memory, uint64_t address, void *buffer,
                                      size_t size)
{
    const struct mach_task *task = CONTAINER_OF(memory, struct mach_task, memory);
    vm_size_t got = 0;
    kern_return_t result = vm_read_overwrite(task->port, address, size, (vm_address_t)buffer, &got);
    if (result == KERN_SUCCESS && got == size) {
        return MEMORY_OK;
    }
    return result == KERN_INVALID_ADDRESS || result == KERN_PROTECTION_FAILURE
               ? MEMORY_UNMAPPED
               : MEMORY_NOT_CAPTURED;
}

bool task_open(struct mach_task *task, int64_t pid, struct error *error)
{
    *task = (struct mach_task){.memory = {.read = read_memory, .encoding = LITTLE_ENDIAN_64},
                               .pid = (int)pid};
    if (task_for_pid(mach_task_self(), task->pid, &task->port) != KERN_SUCCESS) {
        task->port = MACH_PORT_NULL;
        return error_set(error,
                         "cannot open process %d: it does not exist, or macOS refused: run as "
                         "root; a hardened program also needs the get-task-allow entitlement",
                         task->pid);
    }
    return task->port != mach_task_self() || error_set(error, "cannot pause btsnap itself");
}

void task_close(struct mach_task *task)
{
    task_unpause(task);
    if (task->port != MACH_PORT_NULL) {
        mach_port_deallocate(mach_task_self(), task->port);
    }
}

bool task_pause(struct mach_task *task, struct error *error)
{
    kern_return_t result = task_suspend2(task->port, &task->suspension);
    if (result != KERN_SUCCESS) {
        task->suspension = MACH_PORT_NULL;
        return fail(task, "pause", result, error);
    }
    return true;
}

void task_unpause(struct mach_task *task)
{
    if (task->suspension != MACH_PORT_NULL) {
        task_resume2(task->suspension);
        task->suspension = MACH_PORT_NULL;
    }
}

static void read_mappings(const struct mach_task *task, struct mappings *mappings)
{
    vm_address_t address = 0;
    natural_t depth = 0;
    for (;;) {
        vm_size_t size = 0;
        struct vm_region_submap_short_info_64 region;
        mach_msg_type_number_t count = VM_REGION_SUBMAP_SHORT_INFO_COUNT_64;
        if (vm_region_recurse_64(task->port, &address, &size, &depth,
                                 (vm_region_recurse_info_t)&region, &count) != KERN_SUCCESS ||
            address + size <= address) {
            return;
        }
        /* The shared cache is a map of its own, with its own protections. */
        if (region.is_submap) {
            depth++;
            continue;
        }
        VECTOR_PUSH(mappings,
                    (struct mapping){.start = address,
                                     .end = address + size,
                                     .flags = macho_mapping_flags((uint32_t)region.protection)});
        address += size;
    }
}

bool task_read_layout(struct mach_task *task, struct snapshot *snapshot, struct error *error)
{
    struct task_dyld_info dyld;
    mach_msg_type_number_t count = WORD_COUNT(dyld);
    kern_return_t result = task_info(task->port, TASK_DYLD_INFO, (task_info_t)&dyld, &count);
    if (result != KERN_SUCCESS) {
        return fail(task, "list the images of", result, error);
    }
    read_mappings(task, &snapshot->mappings);
    macho_process_add_listed_images(snapshot, &task->memory, dyld.all_image_info_addr);
    macho_process_finish(snapshot, NULL);
    return true;
}

static void read_thread(thread_act_t port, struct snapshot *snapshot)
{
    struct thread_identifier_info identity;
    mach_msg_type_number_t count = WORD_COUNT(identity);
    if (thread_info(port, THREAD_IDENTIFIER_INFO, (thread_info_t)&identity, &count) !=
        KERN_SUCCESS) {
        return; /* it has exited */
    }
    struct thread thread = {.tid = (int64_t)identity.thread_id};
    struct thread_extended_info details;
    count = WORD_COUNT(details);
    if (thread_info(port, THREAD_EXTENDED_INFO, (thread_info_t)&details, &count) == KERN_SUCCESS &&
        details.pth_name[0]) {
        thread.name = arena_text(&snapshot->arena, details.pth_name, sizeof(details.pth_name));
    }
    general_state state;
    count = WORD_COUNT(state);
    struct bytes bytes = {(const uint8_t *)&state, sizeof(state)};
    if (thread_get_state(port, STATE_FLAVOUR, (thread_state_t)&state, &count) != KERN_SUCCESS ||
        !macho_read_thread_state(cursor_over(bytes, LITTLE_ENDIAN_64), snapshot->arch,
                                 &thread.registers)) {
        thread.note = "the kernel would not give its registers";
    }
    VECTOR_PUSH(&snapshot->threads, thread);
}

bool task_read_threads(struct mach_task *task, struct snapshot *snapshot, struct error *error)
{
    thread_act_array_t ports;
    mach_msg_type_number_t count;
    kern_return_t result = task_threads(task->port, &ports, &count);
    if (result != KERN_SUCCESS) {
        return fail(task, "list the threads of", result, error);
    }
    for (size_t i = 0; i < count; i++) {
        read_thread(ports[i], snapshot);
        mach_port_deallocate(mach_task_self(), ports[i]);
    }
    vm_deallocate(mach_task_self(), (vm_address_t)ports, count * sizeof(*ports));
    return true;
}
