/*
 * The Mono reader's state, and what its parts offer each other. A code address leads to a
 * `struct mono_position`, which the unwinder and the describer share and which is worked out once.
 */
#pragma once

#include "assembly/names.h"
#include "assembly/symbol_file.h"
#include "runtime/mono/layout.h"
#include "runtime/peek.h"
#include "runtime/runtime.h"
#include "unwind/cfi_lookup.h"

#define KIND_MONO "mono"

/* A module of an assembly, as the runtime has loaded it. */
struct mono_image {
    const char *path; /* NULL if it came from no file */
    char id[2 * GUID_SIZE + 1];
    struct extent contents;
    struct bytes file; /* opened only when a core lacks the contents */
    bool file_missing, metadata_read, files_opened;
    struct metadata metadata;
    struct symbol_file symbols;
};

struct aot_method {
    uint64_t address, index;
};

/* The precompiled code of one image. */
struct aot_module {
    uint64_t start, end;
    uint64_t address, image;
    VECTOR(struct aot_method) methods; /* by address; capture only */
};

enum code_kind { CODE_JIT, CODE_AOT, CODE_INTERPRETED, CODE_TRAMPOLINE };

/* One compiled body. */
struct mono_code {
    enum code_kind kind;
    uint64_t start, size, epilog_size;
    uint64_t domain;
    uint64_t owner; /* a method object or a trampoline record; AOT code may have none */
    struct scanner unwind_rules, sequence_points;
    bool points_have_extras; /* for the debugger */

    const struct aot_module *aot;
    uint32_t aot_index;
    struct scanner aot_reference; /* names the method, if that is shared generic code */
    struct scanner aot_debug_table;
};

struct mono_position {
    uint64_t address; /* zero when only the method is known */
    struct mono_code code;
    struct arena *arena;
    const struct cfi_rule *rule;

    uint64_t described_in; /* the generation; zero until then */
    struct managed_site site;
    struct method method; /* `name` is NULL if it could not be read */
    struct mono_image *image;
    struct debug_entry {
        uint32_t prologue_end, epilogue_start;
        struct scanner variables;
    } debug;
};

struct position_cache {
    struct map positions;
    struct arena arena;
};

/* What the runtime knows of a thread. */
struct mono_thread {
    uint64_t object, jit_data;
};

struct thread_entry {
    uint64_t pointer, slot;
};

struct mono {
    struct target *target;
    struct mono_build build;
    struct arena arena;
    struct interner names;
    /* The target's memory, with the parts of assemblies that a core leaves out filled in. */
    struct memory memory;
    uint64_t unwind_cache, thread_table, interpreter_switch;
    struct cfi_lookup functions; /* of the runtime, which has no symbols */
    struct map runtime_rules;
    struct extent interpreter_loop;

    /* Code lasts as long as its domain, but a dynamic method only until the target runs. */
    struct position_cache lasting, passing;
    uint64_t generation; /* counts the refreshes, from one */
    bool current;        /* the root domain, the domains and the AOT modules are up to date */
    uint64_t root_domain;
    VECTOR(uint64_t) domains;
    uint64_t domains_hash; /* changes when one comes or goes */
    VECTOR(struct aot_module *) aot_modules;
    struct map images_by_address;
    VECTOR(struct mono_image *) images;

    /* By thread pointer. Kept while the target runs: an entry is checked before it is used. */
    VECTOR(struct thread_entry) threads;
    bool threads_current;
    struct search_hints owner_hints;

    /* The walk at hand. */
    const struct thread *thread;
    bool callee_is_compiled;
    struct registers corrected;
};

/* code.c */

/* Reads what changes as the target runs, unless that was done since the last refresh. */
void mono_update(struct mono *mono);
/* NULL if the address is not in Mono's code. */
struct mono_position *mono_position_at(struct mono *mono, uint64_t address);
/* For an address that the tables do not cover. `key` tells it from all others. */
struct mono_position *mono_position_in(struct mono *mono, const struct mono_code *code,
                                       uint64_t address, uint64_t key);
/* Reads a JitInfo. False if it is deleted or unreadable. */
bool mono_read_code(struct mono *mono, uint64_t jit_info, uint64_t domain, struct mono_code *code);
/* In a table of the runtime's whose keys are compared as numbers. Zero when absent. */
uint64_t mono_hash_lookup(struct memory *memory, uint64_t table, uint64_t key);

/* aot.c and names_aot.c */

void mono_aot_add(struct mono *mono, uint64_t image, uint64_t start, uint64_t size);
const struct aot_module *mono_aot_module_at(const struct mono *mono, uint64_t address);
bool mono_aot_find_code(struct mono *mono, const struct aot_module *module, uint64_t address,
                        struct mono_code *code);
struct scanner mono_aot_blob(struct mono *mono, const struct aot_module *module, uint32_t offset);
struct method mono_aot_method(struct mono *mono, struct namer *namer, const struct mono_code *code);

/* names_runtime.c */

struct type type_of_object(struct namer *namer, struct memory *memory, uint64_t object);
struct method method_of_runtime(struct namer *namer, struct memory *memory, uint64_t address);

/* images.c */

void mono_init_memory(struct mono *mono);
struct mono_image *mono_image_at(struct mono *mono, uint64_t address);
/* Never NULL: metadata that cannot be read has no rows. */
const struct metadata *mono_image_metadata(struct mono *mono, struct mono_image *image);
/* At capture, this lists the assembly and its symbol file in the snapshot. */
const struct symbol_file *mono_image_symbols(struct mono *mono, struct mono_image *image);

/* offsets.c */

/* The IL offset, or OFFSET_UNKNOWN. Also fills in `position->debug`. */
int32_t mono_find_il_offset(struct mono *mono, struct mono_position *position);

/* threads.c */

bool mono_find_thread(struct mono *mono, const struct thread *thread, struct mono_thread *found);
void mono_describe_thread(struct mono *mono, const struct mono_thread *thread,
                          struct description *description);

/* The id of the thread that monitors know by this number, or zero. */
int64_t mono_thread_numbered(struct mono *mono, uint32_t number);

/* A record that a thread leaves on its stack when it goes from managed code into native code. */
struct transition {
    uint64_t next;
    size_t count;
    uint64_t sp, fp;            /* of a wrapper, which left its return address below sp; or */
    uint64_t context;           /* all the registers; or neither */
    uint64_t interpreter_frame; /* set if it was the interpreter that left */
};

/* Newest first: start from mono_transitions, and step before each use. */
struct transition mono_transitions(struct mono *mono, const struct mono_thread *thread);
bool mono_next_transition(struct mono *mono, struct transition *transition);

/* unwind.c */

/* The slot of a register as instructions number it, or REGISTER_NONE. */
uint8_t mono_register_slot(const struct arch *arch, uint32_t number);
void mono_begin_thread(void *state, const struct thread *thread);
enum step_result mono_step(void *state, struct step *step, struct frame *frame);
bool mono_resume(void *state, struct step *step);
bool mono_is_code(void *state, uint64_t address);

/* interpreter.c */

struct interpreted_frame {
    size_t host; /* the physical frame that runs it */
    struct mono_position *position;
};

struct interpreted_frames {
    struct interpreted_frame *items; /* innermost first */
    size_t count, capacity;
};

void mono_find_interpreted(struct mono *mono, const struct mono_thread *thread,
                           const struct stack *stack, struct interpreted_frames *frames);

/* monitors.c */

/* `stack_end` bounds the frames that wait on the thread's behalf. */
void mono_describe_monitor(struct mono *mono, const struct thread *thread, uint64_t stack_end,
                           struct description *description);

/* variables.c */

void mono_describe_variables(struct mono *mono, const struct mono_position *position,
                             const struct frame *physical, struct arena *arena,
                             struct managed_frame *frame);
