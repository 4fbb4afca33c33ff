#include "unwind/fibers.h"

#include "arch/analysis/analysis.h"
#include "base/text.h"

bool fibers_is_first_frame(const struct step *step, const struct code_site *site,
                           uint64_t return_address)
{
    return (return_address == 0 || return_address == site->function_start) &&
           analysis_never_returns(step, site->function_start, site->function_end);
}

bool fibers_is_exit_function(struct code_sites *sites, const struct step *step, uint64_t address)
{
    struct code_site *site = code_sites_find(sites, address, true);
    code_sites_resolve(sites, site, 0);
    return site->function_start == address &&
           analysis_never_returns(step, address, site->function_end);
}

static bool names_function(const char *name, const char *function)
{
    return text_starts_with(name, function) && strcspn(name, "@") == strlen(function);
}

/*
 * The module is often stripped, so its frames are known by what they call. In greenlet 1 to 3, only
 * g_initialstub and inner_bootstrap use PyObject_Call, to run the greenlet's function, and memcpy
 * moves the stacks.
 */
enum function_role fibers_greenlet_role(struct target *target, const struct code_site *site)
{
    if (!text_starts_with(text_base_name(site->module->path), "_greenlet.")) {
        return ROLE_ORDINARY;
    }
    if (site->interrupted) {
        return ROLE_SWITCHES_STACK;
    }
    struct step step = {.arch = target->arch,
                        .memory = target->memory,
                        .mappings = &target->snapshot->mappings,
                        .notices = target->notices};
    uint64_t callee = analysis_callee_before(&step, site->pc);
    const struct module *module = snapshot_find_module(target->snapshot, callee);
    struct function function;
    if (!module || !target_function_at(target, module, callee, &function)) {
        return ROLE_ORDINARY;
    }
    return names_function(function.name, "PyObject_Call") ? ROLE_ROOT
           : names_function(function.name, "memcpy")      ? ROLE_SWITCHES_STACK
                                                          : ROLE_ORDINARY;
}
