/* The lock, monitor or class that a Java thread waits for, and who has it. */
#pragma once

#include "runtime/hotspot/heap/objects.h"

/* The bits of a thread's status are those of JVMTI's GetThreadState. */
enum {
    STATUS_ALIVE = 0x1,
    STATUS_TERMINATED = 0x2,
    STATUS_TIMED = 0x20,
    STATUS_SLEEPING = 0x40,
    STATUS_IN_WAIT = 0x100,
    STATUS_PARKED = 0x200,
    STATUS_BLOCKED = 0x400,
};

/* ObjectMonitor::_owner in runtime/objectMonitor.hpp. From JDK 24, any other is a thread's id. */
enum {
    OWNER_NONE,
    OWNER_ANONYMOUS, /* it locked the object before that had a monitor, and has not noticed */
    OWNER_DEFLATING,
};

/* Under this and a monitor's address: the id of the unmounted virtual thread that owns it. */
#define FACT_MONITOR_OWNER "hotspot.monitor_owner"

struct java_wait {
    struct wait_info info;
    struct java_object object;
    uint64_t monitor; /* the ObjectMonitor, if it waits to enter one or to be notified */
    bool entering;
};

/* These two find no owner. Strings are allocated in `arena`. */
struct java_wait hotspot_wait_on_monitor(struct hotspot *vm, struct arena *arena, uint64_t monitor,
                                         uint64_t status);
struct java_wait hotspot_wait_on_blocker(struct hotspot *vm, struct arena *arena,
                                         struct java_object thread, uint64_t status);

/* Of a JavaThread, with the owner. `current` is its Thread, or the virtual one that it carries. */
struct java_wait hotspot_wait_of_thread(struct hotspot *vm, struct arena *arena, uint64_t thread,
                                        struct java_object current, uint64_t status);
void hotspot_set_owner(struct hotspot *vm, struct arena *arena, const struct java_thread *owner,
                       struct wait_info *wait);

/* Up to 8 references: the objects that the JavaThread has locked without a monitor. */
enum { LOCK_STACK_CAPACITY = 8 };
size_t hotspot_lock_stack(struct hotspot *vm, uint64_t thread,
                          uint64_t references[LOCK_STACK_CAPACITY]);

static inline bool hotspot_is_virtual(struct java_object thread)
{
    return hotspot_has_field(thread, FIELD_VIRTUAL_CARRIER);
}

/* `virtual thread #31 "name"`. The name may be NULL. */
const char *hotspot_virtual_label(struct arena *arena, uint64_t id, const char *name);
