/*
 * A stand-in for the kernel, whose process 42 is the Mach-O core in STAND_IN_CORE. STAND_IN_FAIL
 * makes that call, counted from 1, fail. It aborts on a port or array that is leaked or freed
 * twice, on a task left suspended, and on output written during the suspension.
 */
#include "base/file.h"
#include "object/macho_format.h"
#include "unit/check.h"

#include <mach/mach.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PID = 42, FIRST_TID = 7000, THREAD_LIMIT = 8 };
enum { SELF = 1, TASK, TOKEN, FIRST_THREAD, PORT_COUNT = FIRST_THREAD + THREAD_LIMIT };

/* What lies from here up is in a nested map, as the shared cache is. */
#define NESTED_START UINT64_C(0x7ff800000000)
#define NESTED_SIZE UINT64_C(0x100000000)

static struct bytes core;
static struct cursor commands;
static int rights[PORT_COUNT];
static thread_act_t thread_array[THREAD_LIMIT];
static size_t thread_array_size;
static unsigned long calls;
static off_t written_before_suspension;

static unsigned long long setting(const char *name)
{
    const char *value = getenv(name);
    return value ? strtoull(value, NULL, 0) : 0;
}

static bool fails(mach_port_t port)
{
    CHECK(port < PORT_COUNT && (port == SELF || rights[port] > 0));
    return ++calls == setting("STAND_IN_FAIL");
}

static off_t written(void)
{
    struct stat status;
    CHECK(fstat(STDOUT_FILENO, &status) == 0);
    return status.st_size;
}

__attribute__((destructor)) static void check_balance(void)
{
    for (size_t port = 0; port < PORT_COUNT; port++) {
        CHECK_EQUAL(rights[port], 0);
    }
    CHECK_EQUAL(thread_array_size, 0);
    fprintf(stderr, "stand-in: %lu calls\n", calls);
}

mach_port_t mach_task_self(void)
{
    return SELF;
}

const char *mach_error_string(UNUSED kern_return_t result)
{
    return "(os/kern) failure";
}

kern_return_t mach_port_deallocate(UNUSED mach_port_t self, mach_port_t port)
{
    CHECK(port < PORT_COUNT && rights[port]-- > 0);
    return KERN_SUCCESS;
}

kern_return_t task_for_pid(mach_port_t self, int pid, mach_port_t *task)
{
    if (fails(self) || pid != PID) {
        return KERN_FAILURE;
    }
    CHECK(file_map(getenv("STAND_IN_CORE"), &core));
    struct cursor file = cursor_over(core, LITTLE_ENDIAN_64);
    struct macho_header header;
    CHECK(macho_read_header(&file, &header));
    commands = cursor_slice(&file, header.commands_size);
    rights[ *task = TASK]++;
    return KERN_SUCCESS;
}

kern_return_t task_suspend2(mach_port_t task, task_suspension_token_t *token)
{
    if (fails(task)) {
        return KERN_FAILURE;
    }
    written_before_suspension = written();
    rights[ *token = TOKEN]++;
    return KERN_SUCCESS;
}

kern_return_t task_resume2(task_suspension_token_t token)
{
    CHECK_EQUAL(token, TOKEN);
    CHECK_EQUAL(written(), written_before_suspension);
    return mach_port_deallocate(SELF, token);
}

kern_return_t task_info(mach_port_t task, int flavour, task_info_t info,
                        mach_msg_type_number_t *count)
{
    struct task_dyld_info dyld = {setting("STAND_IN_IMAGE_LIST")};
    CHECK_EQUAL(flavour, TASK_DYLD_INFO);
    CHECK_EQUAL(*count * sizeof(natural_t), sizeof(dyld));
    memcpy(info, &dyld, sizeof(dyld));
    return fails(task) ? KERN_FAILURE : KERN_SUCCESS;
}

/* Failed past the last thread. */
static struct cursor thread_command(size_t index)
{
    uint32_t type;
    struct cursor body;
    for (struct cursor rest = commands; macho_next_command(&rest, &type, &body);) {
        if (type == MACHO_THREAD && index-- == 0) {
            return body;
        }
    }
    return (struct cursor){.failed = true};
}

kern_return_t task_threads(mach_port_t task, thread_act_array_t *threads,
                           mach_msg_type_number_t *count)
{
    if (fails(task)) {
        return KERN_FAILURE;
    }
    CHECK_EQUAL(thread_array_size, 0);
    for (*count = 0; *count < THREAD_LIMIT && !thread_command(*count).failed; ++*count) {
        rights[thread_array[*count] = FIRST_THREAD + *count]++;
    }
    thread_array_size = *count * sizeof(thread_act_t);
    *threads = thread_array;
    return KERN_SUCCESS;
}

kern_return_t vm_deallocate(UNUSED mach_port_t self, vm_address_t address, vm_size_t size)
{
    CHECK_EQUAL(address, (vm_address_t)thread_array);
    CHECK_EQUAL(size, thread_array_size);
    thread_array_size = 0;
    return KERN_SUCCESS;
}

kern_return_t thread_info(thread_act_t thread, int flavour, thread_info_t info,
                          mach_msg_type_number_t *count)
{
    struct thread_identifier_info identity = {FIRST_TID + thread - FIRST_THREAD};
    struct thread_extended_info details = {"worker"};
    size_t size = flavour == THREAD_IDENTIFIER_INFO ? sizeof(identity) : sizeof(details);
    CHECK_EQUAL(*count * sizeof(natural_t), size);
    if (thread == FIRST_THREAD) {
        details.pth_name[0] = '\0';
    }
    memcpy(info, flavour == THREAD_IDENTIFIER_INFO ? (void *)&identity : &details, size);
    return fails(thread) ? KERN_FAILURE : KERN_SUCCESS;
}

kern_return_t thread_get_state(thread_act_t thread, int flavour, thread_state_t state,
                               mach_msg_type_number_t *count)
{
    struct cursor body = thread_command(thread - FIRST_THREAD);
    CHECK_EQUAL(cursor_u32(&body), flavour);
    CHECK_EQUAL(cursor_u32(&body), *count);
    for (size_t i = 0; i < *count; i++) {
        state[i] = cursor_u32(&body);
    }
    return fails(thread) ? KERN_FAILURE : KERN_SUCCESS;
}

/* The first that ends above `address`. */
static bool find_segment(uint64_t address, struct macho_segment *segment)
{
    for (struct cursor rest = commands; macho_next_segment(&rest, segment);) {
        if (address < segment->address + segment->size) {
            return true;
        }
    }
    return false;
}

kern_return_t vm_read_overwrite(mach_port_t task, vm_address_t address, vm_size_t size,
                                vm_address_t buffer, vm_size_t *got)
{
    if (fails(task)) {
        return KERN_FAILURE;
    }
    uint8_t *bytes;
    memcpy(&bytes, &buffer, sizeof(bytes));
    for (*got = 0; *got < size;) {
        struct macho_segment segment;
        if (!find_segment(address + *got, &segment) || address + *got < segment.address) {
            return KERN_INVALID_ADDRESS;
        }
        if (!(segment.flags & MAPPING_READ)) {
            return KERN_PROTECTION_FAILURE;
        }
        uint64_t offset = address + *got - segment.address;
        size_t part = min_u64(size - *got, segment.size - offset);
        memcpy(bytes + *got, core.data + segment.file_offset + offset, part);
        *got += part;
    }
    return KERN_SUCCESS;
}

kern_return_t vm_region_recurse_64(mach_port_t task, vm_address_t *address, vm_size_t *size,
                                   natural_t *depth, vm_region_recurse_info_t info,
                                   mach_msg_type_number_t *count)
{
    struct macho_segment segment;
    CHECK_EQUAL(*count, VM_REGION_SUBMAP_SHORT_INFO_COUNT_64);
    if (fails(task) || !find_segment(*address, &segment)) {
        return KERN_INVALID_ADDRESS;
    }
    bool nested = segment.address >= NESTED_START;
    struct vm_region_submap_short_info_64 region = {.is_submap = nested && *depth == 0};
    region.protection = region.is_submap ? MAPPING_READ : (int)segment.flags;
    *address = region.is_submap ? NESTED_START : segment.address;
    *size = region.is_submap ? NESTED_SIZE : segment.size;
    *depth = nested && !region.is_submap;
    memcpy(info, &region, sizeof(region));
    return KERN_SUCCESS;
}
