/*
 * .NET (CoreCLR). Managed code runs on the thread's own stack, and every method, compiled at run
 * time or ahead of it (ReadyToRun), has unwind data in the format of Windows x64. The runtime's map
 * of code leads from an address to that data and to a MethodDesc, which gives a row in the metadata
 * of an assembly. None of this changes while the code exists, so it is read after the pause.
 */
#pragma once

#include "assembly/symbol_file.h"
#include "runtime/dotnet/layout.h"
#include "runtime/peek.h"
#include "runtime/runtime.h"

#define KIND_DOTNET "dotnet"
#define TIER_JIT "jit"

/* MethodDesc (method.hpp), MethodTable (methodtable.h) and PEImageLayout (peimagelayout.h), 8 to 10
 */
enum { METHOD_FLAGS = 6, METHOD_KIND_MASK = 7, METHOD_IS_INSTANCE = 5, METHOD_IS_DYNAMIC = 7 };
enum { TYPE_MODULE = 24, LAYOUT_BASE = 8, LAYOUT_SIZE = 16, LAYOUT_FLAGS = 20 };

/* Where an assembly lies in a single-file program's executable. All zero if it has its own file. */
struct bundle_place {
    uint64_t size, offset;
    uint64_t inflated_size; /* zero unless it is compressed */
};

/* A loaded assembly. */
struct dotnet_image {
    struct target *target;
    struct arena *arena;
    uint64_t assembly, layout; /* its PEAssembly and PEImageLayout */
    uint64_t base;
    struct bundle_place place;
    const char *path;     /* NULL if it came from no file */
    struct memory memory; /* the target's, with what a core leaves out taken from the file */
    bool is_mapped;       /* by section, as ReadyToRun code needs; otherwise as it is in the file */
    struct metadata metadata; /* with no rows if it cannot be read */
    char id[2 * GUID_SIZE + 1];
    struct bytes file;
    bool file_sought, symbols_sought;
    struct symbol_file symbols;
};

/* A method's main body, or one of its funclets: a catch, finally or filter block. */
struct function_entry {
    uint64_t start, end, unwind_data;
};

enum { FUNCTION_ENTRY_SIZE = 12 };

/* An address in managed code. */
struct dotnet_position {
    uint64_t address;
    struct memory *memory; /* that has the code and its tables */
    bool is_stub;          /* a stub has no function entry and no method */
    struct function_entry function;
    uint64_t method_start;
    uint64_t method;            /* the MethodDesc, or zero */
    uint64_t debug_info;        /* of JIT code */
    struct dotnet_image *image; /* of ReadyToRun code */
    uint32_t method_index;      /* of the method's first function entry in that image */

    struct arena *arena;
    const struct dotnet_rule *rule;
    bool is_described;
    unsigned flags;
    struct managed_site site;
};

struct dotnet_positions {
    struct map by_address;
    struct arena arena;
};

struct dotnet {
    struct target *target;
    const struct module *module;
    struct dotnet_layout layout;
    struct arena arena;
    struct interner names;
    /* Code that can be collected is known only until the target runs again. */
    struct dotnet_positions lasting, passing;
    struct map images_by_module;
    VECTOR(struct dotnet_image *) images;
    struct map threads; /* capture only: from a thread's id to the address of its Thread */
    bool threads_are_current;

    /* The walk at hand. */
    const struct thread *walked;
    bool callee_is_runtime, met_hijack;
    struct registers at_fault;
};

/* An assembly is a module too, but has no ELF headers. */
static inline bool dotnet_is_native(const struct module *module)
{
    return module && !(module->flags & MODULE_NO_HEADERS);
}

/* code.c: NULL if the address is not in code that the runtime made or loaded. */
struct dotnet_position *dotnet_position_at(struct dotnet *dotnet, uint64_t address);
/* Finds the entry around `position->address` in a sorted table, and returns its number, or -1. */
int64_t dotnet_find_function(struct dotnet_position *position, uint64_t base, uint64_t table,
                             uint32_t count);

/* ready_to_run.c */
bool dotnet_find_precompiled(struct dotnet *dotnet, uint64_t module,
                             struct dotnet_position *position);
struct scanner dotnet_precompiled_debug_info(const struct dotnet_position *position);

/* images.c. These never return NULL. */
struct dotnet_image *dotnet_image_of_module(struct dotnet *dotnet, uint64_t module);
struct dotnet_image *dotnet_image_of_type(struct dotnet *dotnet, uint64_t method_table);
/* At capture, this lists the file that has its PDB in the snapshot. */
const struct symbol_file *dotnet_image_symbols(struct dotnet *dotnet, struct dotnet_image *image);

/* files.c */
enum memory_status dotnet_read_image(struct memory *memory, uint64_t address, void *buffer,
                                     size_t size);
/* Its whole file, or no bytes. At capture, this lists the file in the snapshot. */
struct bytes dotnet_open_assembly(struct dotnet_image *image);

/* types.c. A type is the address of a MethodTable. Names are NULL if they cannot be read. */
uint64_t dotnet_type_of(struct memory *memory, uint64_t object);
const char *dotnet_type_name(struct dotnet *dotnet, uint64_t type, struct arena *arena);
/* "T=System.Int32, U=System.__Canon", for a MethodDesc, its row and its type. */
const char *dotnet_generic_arguments(struct dotnet *dotnet, uint64_t method, uint32_t row,
                                     uint64_t type, struct arena *arena);

/* tiers.c: TIER_JIT if the method is not compiled in tiers, or its tier cannot be read. */
const char *dotnet_jit_tier(const struct dotnet *dotnet, const struct dotnet_position *position,
                            uint64_t type);

/* offsets.c: the IL offset, or OFFSET_UNKNOWN. May add MANAGED_APPROXIMATE to the flags. */
int32_t dotnet_find_il_offset(const struct dotnet *dotnet, struct dotnet_position *position);

/* methods.c: fills in `site` and `flags`. */
void dotnet_describe_position(struct dotnet *dotnet, struct dotnet_position *position);

/* unwind.c */
enum step_result dotnet_step(void *state, struct step *step, struct frame *frame);

/* locks.c. `address` is that of the Thread. Describing needs the thread's managed frames. */
void dotnet_observe_wait(const struct dotnet *dotnet, const struct thread *thread, uint64_t address,
                         struct memory *stack);
void dotnet_describe_wait(struct dotnet *dotnet, const struct thread *thread, uint64_t address,
                          struct description *description);

/* threads.c */
/* The return address that the runtime replaced at `place` in the walked stack, or zero. */
uint64_t dotnet_true_return_address(struct dotnet *dotnet, uint64_t place);
void dotnet_list_threads(struct dotnet *dotnet);
void dotnet_observe(void *state, const struct thread *thread, struct memory *stack);
void dotnet_describe_thread(struct dotnet *dotnet, const struct thread *thread,
                            struct description *description);
void dotnet_explain(void *state, const struct thread *crashed, struct cause *cause);
