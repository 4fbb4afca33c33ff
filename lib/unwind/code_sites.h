/* What is known of a code address, worked out once: its rule, its function, and its oddities. */
#pragma once

#include "unwind/cfi_lookup.h"
#include "unwind/unwinder.h"

struct code_site {
    uint64_t pc;
    bool interrupted;
    bool is_code;
    bool not_a_trampoline; /* set by the walker, once the architecture has declined */
    enum verdict follows_call;
    const struct module *module;

    /* The rest is filled in by code_sites_resolve, which frames of a runtime never need. */
    bool resolved;
    bool is_from_debug_frame;
    enum cfi_lookup_status status;
    const struct cfi_rule *rule; /* for CFI_FOUND */
    uint64_t function_start, function_end;
    enum function_role role;
    const struct memo *memo;
};

enum { RECENT_SITE_COUNT = 1024 };

struct code_sites {
    struct cfi_lookup lookup;
    struct map by_pc[2]; /* return addresses, and interrupted ones */
    VECTOR(const struct known_function *) known;
    struct arena arena;
    struct code_site *recent[RECENT_SITE_COUNT];
};

void code_sites_deinit(struct code_sites *sites);
struct code_site *code_sites_find_slowly(struct code_sites *sites, uint64_t pc, bool interrupted);

/* A site in a module lasts as long as `sites`; any other, until its pc is next found. */
static inline struct code_site *code_sites_find(struct code_sites *sites, uint64_t pc,
                                                bool interrupted)
{
    struct code_site **recent = &sites->recent[(pc ^ pc / RECENT_SITE_COUNT) % RECENT_SITE_COUNT];
    if (!*recent || (*recent)->pc != pc || (*recent)->interrupted != interrupted ||
        !(*recent)->module) {
        *recent = code_sites_find_slowly(sites, pc, interrupted);
    }
    return *recent;
}

void code_sites_resolve_slowly(struct code_sites *sites, struct code_site *site,
                               uint64_t fde_address);

/* `fde_address` is where a compact table says that the entry is, or zero. */
static inline void code_sites_resolve(struct code_sites *sites, struct code_site *site,
                                      uint64_t fde_address)
{
    if (!site->resolved) {
        code_sites_resolve_slowly(sites, site, fde_address);
    }
}
