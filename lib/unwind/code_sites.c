#include "unwind/code_sites.h"

#include "base/text.h"
#include "unwind/fibers.h"

/* How far past an entry point its start-up code may reach, where nothing gives its size. */
enum { ENTRY_CODE_SIZE = 64 };

static const struct known_function native_functions[] = {
    {"_start", ROLE_ROOT, NULL},
    {"_dl_start_user", ROLE_ROOT, NULL},
    {"__start_context", ROLE_ROOT, NULL},
    {"__startcontext", ROLE_ROOT, NULL},
    {0},
};

static enum function_role role_in(const struct known_function *known, const char *name)
{
    for (; known->name; known++) {
        if (text_starts_with(name, known->name) &&
            (name[strlen(known->name)] == '\0' ||
             text_equal(name + strlen(known->name), known->suffix))) {
            return known->role;
        }
    }
    return ROLE_ORDINARY;
}

static enum function_role role_by_name(const struct code_sites *sites, const char *name)
{
    enum function_role role = role_in(native_functions, name);
    for (size_t i = 0; i < sites->known.count && role == ROLE_ORDINARY; i++) {
        role = role_in(sites->known.items[i], name);
    }
    return role;
}

void code_sites_deinit(struct code_sites *sites)
{
    cfi_lookup_deinit(&sites->lookup);
    map_deinit(&sites->by_pc[0]);
    map_deinit(&sites->by_pc[1]);
    VECTOR_DEINIT(&sites->known);
    arena_deinit(&sites->arena);
}

static uint64_t lookup_address(const struct code_site *site)
{
    return site->interrupted ? site->pc : site->pc - 1;
}

struct code_site *code_sites_find_slowly(struct code_sites *sites, uint64_t pc, bool interrupted)
{
    void **slot = map_slot(&sites->by_pc[interrupted], pc);
    struct code_site *site = *slot;
    if (site && site->module) {
        return site;
    }
    /* Generated code can change between the snapshots that share this cache. */
    struct target *target = sites->lookup.target;
    site = *slot = site ? site : ARENA_NEW(&sites->arena, struct code_site, 1);
    *site = (struct code_site){.pc = pc,
                               .interrupted = interrupted,
                               .follows_call = VERDICT_UNKNOWN,
                               .status = CFI_ABSENT};
    site->is_code = mappings_is_code(&target->snapshot->mappings, pc) ||
                    mappings_is_code(&target->snapshot->mappings, lookup_address(site));
    if (site->is_code) {
        site->module = snapshot_find_module(target->snapshot, lookup_address(site));
        if (target_is_capturing(target)) {
            memory_touch(target->memory, pc - CODE_AROUND_PC, 2 * CODE_AROUND_PC);
        }
        if (!interrupted) {
            site->follows_call = target->arch->follows_call(target->memory, pc);
        }
    }
    return site;
}

static bool is_entry_code(const struct code_site *site)
{
    const struct module *module = site->module;
    if (!(module->flags & (MODULE_MAIN | MODULE_LOADER)) || (module->flags & MODULE_MACHO) ||
        !module->entry) {
        return false;
    }
    if (site->function_start) {
        return site->function_start == module->entry;
    }
    /* Other functions may lie this close, but not ones that call on with nothing in between. */
    return !site->interrupted && (module->flags & MODULE_LOADER) &&
           site->pc - module->entry < ENTRY_CODE_SIZE;
}

/*
 * glibc's lazy resolver for AArch64 leaves what the PLT pushed out of its CFA, so that every frame
 * further out would be wrong. It shows at the end, where popping those words puts the CFA below sp.
 */
static void repair_resolver_rule(struct code_sites *sites, const struct cfi_program *program,
                                 struct cfi_rule *rule)
{
    const struct arch *arch = sites->lookup.target->arch;
    const struct cfi_rule *last = cfi_rule_at(arch, program, program->end - 1, &sites->arena);
    if (!last || last->cfa.location != CFI_IN_REGISTER || last->cfa.source != arch->sp ||
        last->cfa.offset >= 0 || rule->cfa.location != CFI_IN_REGISTER) {
        return;
    }
    rule->cfa.offset = (int64_t)((uint64_t)rule->cfa.offset - (uint64_t)last->cfa.offset);
    for (struct cfi_column *column = rule->columns; column < rule->columns + rule->column_count;
         column++) {
        if (column->location == CFI_AT_OFFSET) {
            column->offset = (int64_t)((uint64_t)column->offset + (uint64_t)last->cfa.offset);
        }
    }
}

void code_sites_resolve_slowly(struct code_sites *sites, struct code_site *site,
                               uint64_t fde_address)
{
    struct target *target = sites->lookup.target;
    const struct module *module = site->module;
    uint64_t address = lookup_address(site);
    site->resolved = true;
    if (!module) {
        return;
    }
    struct cfi_program program;
    site->status = fde_address ? cfi_lookup_read(&sites->lookup, fde_address, address, &program)
                               : cfi_lookup_find(&sites->lookup, module, address, &program);
    if (site->status == CFI_FOUND) {
        site->rule = cfi_rule_at(target->arch, &program, address, &sites->arena);
        if (site->rule && (module->flags & MODULE_LOADER)) {
            repair_resolver_rule(sites, &program, without_const(site->rule));
        }
        site->status = site->rule ? CFI_FOUND : CFI_DAMAGED;
        site->is_from_debug_frame = program.from_debug_frame;
        site->function_start = program.start;
        site->function_end = program.end;
    }

    /* Symbols cost opening the file, so they are left alone where a C compiler's tables serve. */
    struct function function;
    bool ordinary = site->status == CFI_FOUND && !program.from_debug_frame;
    if (!ordinary && target_function_at(target, module, address, &function)) {
        site->role = role_by_name(sites, function.name);
        if (!site->function_start) {
            site->function_start = function.start;
            site->function_end = function.end;
        }
    }
    if (site->role == ROLE_ORDINARY) {
        site->role = fibers_greenlet_role(target, site);
    }
    if (!ordinary && is_entry_code(site)) {
        site->role = ROLE_ROOT;
    }
    if (site->function_start && target_is_capturing(target)) {
        memory_touch(target->memory, site->function_start, CODE_AT_FUNCTION_START);
    }
}
