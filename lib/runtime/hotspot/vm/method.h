/* Class metadata: symbols, methods and their line tables. Results last until the VM runs again. */
#pragma once

#include "runtime/hotspot/vm/vm.h"

/* What follows a method's bytecodes: oops/constMethodFlags.hpp, the same in JDK 8 to 25. */
enum {
    BODY_HAS_LINES = 0x1,
    BODY_HAS_THROWS = 0x2,
    BODY_HAS_LOCALS = 0x4,
    BODY_HAS_HANDLERS = 0x8,
    BODY_HAS_GENERIC_SIGNATURE = 0x10,
    BODY_HAS_PARAMETERS = 0x20,
    BODY_ANNOTATIONS = 0x780, /* a bit for each of four pointers */
};

struct java_method {
    uint64_t address, body, pool, holder;
    uint64_t code; /* the first bytecode */
    uint32_t code_size, max_locals;
    bool is_native, is_static, is_synchronized;

    /* Set by hotspot_method_name. */
    const char *function, *signature, *file;
    const char *descriptor; /* "(I)V" */
    /* Set by hotspot_method_line. */
    const struct line_start *lines;
    size_t line_count;
};

/* A Symbol's text as UTF-8, or NULL. */
const char *hotspot_symbol(struct hotspot *vm, uint64_t address);
/* The symbol at an index of a constant pool, or NULL. */
const char *hotspot_pool_symbol(struct hotspot *vm, uint64_t pool, uint32_t index);
/* A class's name as the VM spells it, or NULL. */
const char *hotspot_internal_name(struct hotspot *vm, uint64_t class);
/* The Java name of the type that `descriptor` starts with, or NULL. */
const char *hotspot_type_name(struct hotspot *vm, struct arena *arena, const char *descriptor);
/* A class's name as Java spells it, or NULL. */
const char *hotspot_class_name(struct hotspot *vm, struct arena *arena, uint64_t class);

/* NULL unless a Method of a loaded class is there. */
struct java_method *hotspot_method(struct hotspot *vm, uint64_t address);
/* The symbol in the method's pool whose 16-bit index is at `address`, or NULL. */
const char *hotspot_symbol_at(struct hotspot *vm, const struct java_method *method,
                              uint64_t address);
/* Fills in the names, allocating in `arena`. False if they cannot be read. */
bool hotspot_method_name(struct hotspot *vm, struct arena *arena, struct java_method *method);
/* Zero when unknown. */
uint32_t hotspot_method_line(struct hotspot *vm, struct java_method *method, uint32_t index);
