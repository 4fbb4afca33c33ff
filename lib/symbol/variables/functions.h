/* A function's calls, and the variables that are in scope at one of its addresses. */
#pragma once

#include "symbol/variables/types.h"

struct call_argument {
    uint64_t register_number; /* DWARF's, or UINT64_MAX */
    uint64_t parameter_key;   /* the entry of a parameter that gcc removed, or zero */
    struct bytes value;       /* an expression, in the caller's frame */
};

/* Addresses here are the target's. */
struct call_site {
    uint64_t pc;     /* where the call returns to, or would */
    bool is_at_jump; /* the pc is that of a tail call's jump itself */
    bool is_tail;
    struct entry_ref ref;
    struct dwarf_function *owner;
    bool is_resolved;
    struct dwarf_function *callee;
    struct call_argument *arguments; /* see call_site_list_arguments */
    size_t argument_count;
};

struct dwarf_function {
    struct variable_module *module;
    struct entry_ref ref;
    uint64_t entry;
    struct attribute_value frame_base;
    bool is_from_gcc, lists_all_tail_calls;

    bool has_calls;
    struct call_site *calls; /* see function_list_calls */
    size_t call_count;
    bool is_checked, may_reenter; /* see tail_calls.h */
};

/* NULL where there is no DWARF. */
struct dwarf_function *function_at(struct variable_reader *reader, uint64_t address);
/* The same, but only if the function starts there. */
struct dwarf_function *function_starting_at(struct variable_reader *reader, uint64_t address);
/* Fills in `calls`, sorted by pc. */
void function_list_calls(struct variable_reader *reader, struct dwarf_function *function);
struct call_site *function_call_returning_to(struct variable_reader *reader,
                                             struct dwarf_function *function, uint64_t pc);
/* NULL for an indirect call, or if the callee is unknown or has no DWARF. */
struct dwarf_function *call_site_callee(struct variable_reader *reader, struct call_site *site);
void call_site_list_arguments(struct variable_reader *reader, struct call_site *site);
/* The register that an expression names, alone or as a typed value; UINT64_MAX if it does more. */
uint64_t expression_sole_register(struct cursor code, bool *is_typed);
/* Whether the function has yet to store its arguments, by its line table. */
bool function_is_in_prologue(struct variable_reader *reader, const struct dwarf_function *function,
                             uint64_t address);
