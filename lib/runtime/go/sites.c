#include "runtime/go/sites.h"

#include "base/text.h"

/* src/runtime and src/sync, 1.18 to 1.26. The runtime's own numbers for these change. */
static const struct {
    const char *name;
    enum go_role role;
} roles[] = {
    {"runtime.systemstack", GO_SYSTEMSTACK},
    {"runtime.systemstack_switch", GO_SYSTEMSTACK_SWITCH},
    {"runtime.morestack", GO_MORESTACK},
    {"runtime.mcall", GO_MCALL},
    {"runtime.schedule", GO_SCHEDULE},
    {"gogo", GO_GOGO},
    {"runtime.clone", GO_CLONE},
    {"time.now", GO_CALLS_VDSO},
    {"runtime.walltime", GO_CALLS_VDSO},
    {"runtime.nanotime1", GO_CALLS_VDSO},
    {"runtime.vgetrandom1", GO_CALLS_VDSO},
    {"runtime.asmcgocall", GO_ASMCGOCALL},
    {"runtime.cgocallback", GO_CGOCALLBACK},
    {"runtime.cgocallbackg", GO_CGOCALLBACKG},
    {"crosscall2", GO_CROSSCALL},
    {"runtime.sigtramp", GO_SIGTRAMP},
    {"runtime.cgoSigtramp", GO_SIGTRAMP},
    {"sigprofNonGoWrapper", GO_SIGTRAMP},
    {"runtime.sigprofNonGoWrapper", GO_SIGTRAMP},
    {"runtime.sigreturn", GO_SIGRETURN},
    {"runtime.sigreturn__sigaction", GO_SIGRETURN},
    {"runtime.asyncPreempt", GO_ASYNC_PREEMPT},
    {"runtime.debugCallV2", GO_ASYNC_PREEMPT},
    {"runtime.sigpanic", GO_SIGPANIC},
    {"runtime.sigpanic0", GO_SIGPANIC},
    {"runtime.semacquire1", GO_SEMACQUIRE},
    {"sync.runtime_notifyListWait", GO_NOTIFY_WAIT},
    {"sync.runtime_SemacquireMutex", GO_ACQUIRE_MUTEX},
    {"sync.runtime_SemacquireRWMutexR", GO_ACQUIRE_READ},
    {"sync.runtime_SemacquireRWMutex", GO_ACQUIRE_WRITE},
    {"sync.(*RWMutex).Lock", GO_ACQUIRE_WRITE},
    {"sync.(*Mutex).lockSlow", GO_MUTEX_LOCK},
    {"internal/sync.(*Mutex).lockSlow", GO_MUTEX_LOCK},
    {"sync.(*WaitGroup).Wait", GO_WAIT_GROUP_WAIT},
    {"runtime.fatalpanic", GO_FATAL_PANIC},
    {"runtime.throw", GO_THROW},
    {"runtime.fatal", GO_THROW},
    {"runtime.main", GO_STARTS_APPLICATION},
    {"runtime.corostart", GO_STARTS_APPLICATION},
};

/* The symbol of a function that is written in assembly has this from 1.17. */
#define ABI_SUFFIX ".abi0"

const struct known_function go_known_functions[] = {
    {"runtime.goexit", ROLE_ROOT, ABI_SUFFIX},
    {"runtime.rt0_go", ROLE_ROOT, ABI_SUFFIX},
    /* These move to the top of the scheduler's stack, and never return. */
    {"runtime.mcall", ROLE_ROOT, ABI_SUFFIX},
    {"runtime.morestack", ROLE_ROOT, ABI_SUFFIX},
    {"runtime.clone", ROLE_ROOT, ABI_SUFFIX},
    {"runtime.systemstack", ROLE_SWITCHES_STACK, ABI_SUFFIX},
    {"runtime.asmcgocall", ROLE_SWITCHES_STACK, ABI_SUFFIX},
    {"runtime.cgocallback", ROLE_SWITCHES_STACK, ABI_SUFFIX},
    {"time.now", ROLE_SWITCHES_STACK, ABI_SUFFIX},
    {"runtime.walltime", ROLE_SWITCHES_STACK, ABI_SUFFIX},
    {"runtime.nanotime1", ROLE_SWITCHES_STACK, ABI_SUFFIX},
    {"runtime.asyncPreempt", ROLE_INJECTED, ABI_SUFFIX},
    {"runtime.sigpanic", ROLE_INJECTED, ABI_SUFFIX},
    {0},
};

static enum go_role role_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (strcmp(roles[i].name, name) == 0) {
            return roles[i].role;
        }
    }
    return GO_ORDINARY;
}

struct site_query {
    struct go_process *go;
    const struct go_module *module;
    uint64_t address;
};

/* The function's entry, the frame's size, the function's flags, and its name. */
static void find_site(struct target *target, UNUSED const struct module *module, void *context,
                      struct buffer *value)
{
    const struct site_query *query = context;
    const struct go_tables *tables = &query->module->tables;
    struct memory *memory = query->go->constants ? query->go->constants : target->unrecorded;
    struct go_function function;
    if (!go_function_at(tables, memory, query->address, &function)) {
        return;
    }
    CLEANUP(arena_deinit) struct arena arena = {0};
    int32_t frame_size = go_frame_size(tables, memory, &function, query->address);
    const char *name = go_function_name(tables, memory, &function, &arena);
    if (frame_size >= 0 && name) {
        fact_append_u64(value, function.entry);
        fact_append_u64(value, (uint64_t)frame_size);
        fact_append_u64(value, function.flags);
        buffer_append(value, name, strlen(name) + 1);
    }
}

static void give_name(UNUSED struct target *target, UNUSED const struct module *module,
                      void *context, struct buffer *value)
{
    const struct go_site *site = context;
    fact_append_function(value, (struct function){site->entry, site->address + 1, site->name});
}

static struct go_site *new_site(struct go_process *go, const struct go_module *module,
                                uint64_t address)
{
    struct site_query query = {go, module, address};
    CLEANUP(buffer_deinit) struct buffer found = {0};
    /* Tasks are not walked again, so they need no fact. */
    if (go->constants) {
        find_site(go->target, NULL, &query, &found);
    }
    struct cursor value = cursor_over(
        go->constants ? buffer_bytes(&found)
                      : target_fact_at(go->target, NULL, "go.site", address, find_site, &query),
        LITTLE_ENDIAN_64);
    struct go_site *site = ARENA_NEW(&go->arena, struct go_site, 1);
    site->address = address;
    site->entry = cursor_u64(&value);
    site->frame_size = (uint32_t)cursor_u64(&value);
    site->flags = (unsigned)cursor_u64(&value);
    const char *name = cursor_string(&value);
    if (value.failed) {
        return site;
    }
    site->name = arena_string(&go->arena, name);
    site->role = role_of(name);
    site->in_runtime = text_starts_with(name, "runtime.") ||
                       text_starts_with(name, "internal/runtime/") ||
                       text_starts_with(name, "runtime/internal/");
    /* The names of a stripped program would go with its file. */
    if ((module->module->flags & MODULE_DELETED) && target_is_capturing(go->target)) {
        target_fact_at(go->target, module->module, "function", address, give_name, site);
    }
    return site;
}

struct go_site *go_site_at(struct go_process *go, uint64_t address)
{
    struct go_site **recent =
        &go->recent_sites[(address ^ address / GO_RECENT_SITES) % GO_RECENT_SITES];
    if (!*recent || (*recent)->address != address) {
        const struct go_module *module = go_module_of(go, address);
        if (!module) {
            return NULL;
        }
        void **slot = map_slot(&go->sites, address);
        *recent = *slot = *slot ? *slot : new_site(go, module, address);
    }
    return (*recent)->name ? *recent : NULL;
}
