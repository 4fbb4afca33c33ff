/* As much of Mach's interface as the live back end uses, for building it where there is no Mach. */
#pragma once

#include <stdint.h>

typedef int kern_return_t;
typedef unsigned natural_t, mach_msg_type_number_t, mach_port_t;
typedef mach_port_t task_suspension_token_t, thread_act_t, *thread_act_array_t;
typedef uintptr_t vm_address_t, vm_size_t;
typedef int *task_info_t, *thread_info_t, *vm_region_recurse_info_t;
typedef natural_t *thread_state_t;

enum { KERN_SUCCESS, KERN_INVALID_ADDRESS, KERN_PROTECTION_FAILURE, KERN_FAILURE = 5 };
enum { MACH_PORT_NULL };
enum { TASK_DYLD_INFO = 17, THREAD_IDENTIFIER_INFO = 4, THREAD_EXTENDED_INFO = 5 };
enum { x86_THREAD_STATE64 = 4, ARM_THREAD_STATE64 = 6 };
enum { VM_REGION_SUBMAP_SHORT_INFO_COUNT_64 = 2 };

typedef struct {
    uint64_t words[21];
} x86_thread_state64_t;

typedef struct {
    uint64_t words[34];
} arm_thread_state64_t;

struct task_dyld_info {
    uint64_t all_image_info_addr;
};

struct thread_identifier_info {
    uint64_t thread_id;
};

struct thread_extended_info {
    char pth_name[64];
};

struct vm_region_submap_short_info_64 {
    int protection, is_submap;
};

mach_port_t mach_task_self(void);
const char *mach_error_string(kern_return_t result);
kern_return_t mach_port_deallocate(mach_port_t self, mach_port_t port);
kern_return_t task_for_pid(mach_port_t self, int pid, mach_port_t *task);
kern_return_t task_suspend2(mach_port_t task, task_suspension_token_t *token);
kern_return_t task_resume2(task_suspension_token_t token);
kern_return_t task_info(mach_port_t task, int flavour, task_info_t info,
                        mach_msg_type_number_t *count);
kern_return_t task_threads(mach_port_t task, thread_act_array_t *threads,
                           mach_msg_type_number_t *count);
kern_return_t thread_info(thread_act_t thread, int flavour, thread_info_t info,
                          mach_msg_type_number_t *count);
kern_return_t thread_get_state(thread_act_t thread, int flavour, thread_state_t state,
                               mach_msg_type_number_t *count);
kern_return_t vm_deallocate(mach_port_t self, vm_address_t address, vm_size_t size);
kern_return_t vm_read_overwrite(mach_port_t task, vm_address_t address, vm_size_t size,
                                vm_address_t buffer, vm_size_t *got);
kern_return_t vm_region_recurse_64(mach_port_t task, vm_address_t *address, vm_size_t *size,
                                   natural_t *depth, vm_region_recurse_info_t info,
                                   mach_msg_type_number_t *count);
