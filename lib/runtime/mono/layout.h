/*
 * Where Mono keeps things on x86-64. The runtime publishes no offsets, so these are built in, and
 * layout.c checks them against the code of the running binary before they are used. The constants
 * hold for both 6.8 and 6.12; what differs between the two is in struct mono_layout. File names are
 * relative to mono/ in Mono's sources.
 */
#pragma once

#include "runtime/layout.h"
#include "target/target.h"

enum { WORD = 8 };

/* MonoDomain (metadata/domain-internals.h), its MonoDebugDataTable (metadata/mono-debug.c) */
enum {
    DOMAIN_STATE = 184, /* zero until it is being unloaded */
    DOMAIN_ID = 188,
    DOMAIN_SERIAL = 192,
    DOMAIN_ASSEMBLIES = 200,
    DOMAIN_NAME = 216,
    DOMAIN_JIT_TABLE = 328,
    DOMAIN_AOT_TABLE = 336,
    DOMAIN_DEBUG_DATA = 504,
    DEBUG_DATA_METHODS = 8,
    ASSEMBLY_IMAGE = 96,
};

/* MonoJitInfoTable (metadata/domain-internals.h): code ranges, in chunks. */
enum {
    JIT_TABLE_DOMAIN = 0,
    JIT_TABLE_CHUNK_COUNT = 8,
    JIT_TABLE_CHUNKS = 16,
    JIT_CHUNK_COUNT = 4,
    JIT_CHUNK_END = 8,
    JIT_CHUNK_ENTRIES = 24,
    JIT_CHUNK_CAPACITY = 64,
};

/* MonoJitInfo (metadata/domain-internals.h) and MonoTrampInfo (mini/mini.h) */
enum {
    JIT_INFO_OWNER = 0, /* a method, a trampoline record, or in the AOT table an image */
    JIT_INFO_CODE = 16,
    JIT_INFO_UNWIND_INDEX = 24,
    JIT_INFO_CODE_SIZE = 28,
    JIT_INFO_FLAGS = 32,
    JIT_INFO_SEQUENCE_POINTS = 48,
    JIT_INFO_SIZE = 56,
    TRAMPOLINE_NAME = 16,
};

/* MonoMethod (metadata/class-internals.h) and MonoMethodSignature (metadata/metadata-internals.h)
 */
enum {
    METHOD_TOKEN = 4,
    METHOD_CLASS = 8,
    METHOD_SIGNATURE = 16,
    METHOD_NAME = 24,
    METHOD_BITS = 32,
    METHOD_TYPE_ARGUMENTS = 72, /* of an inflated method */
    METHOD_WRAPPER_SHIFT = 2,
    METHOD_WRAPPER_MASK = 0x1f,
    METHOD_IS_DYNAMIC = 1 << 9,
    METHOD_IS_INFLATED = 1 << 12,
    SIGNATURE_COUNT = 8,
    SIGNATURE_PARAMETERS = 16,
};

/* MonoClass (metadata/class-private-definition.h), MonoType (metadata/metadata-internals.h),
 * generics (metadata/class-internals.h) and MonoString (metadata/object-internals.h) */
enum {
    CLASS_RANK = 26,
    CLASS_ENCLOSING = 48,
    CLASS_IMAGE = 56,
    CLASS_NAME = 64,
    CLASS_NAMESPACE = 72,
    CLASS_TYPE = 176,
    TYPE_PAYLOAD = 0,
    TYPE_ELEMENT = 10,
    TYPE_BITS = 11,
    TYPE_IS_BY_REFERENCE = 1 << 1,
    ARRAY_TYPE_RANK = 8,
    GENERIC_CLASS_ARGUMENTS = 8,
    GENERIC_ARGUMENTS_COUNT = 4,
    GENERIC_ARGUMENTS_COUNT_MASK = (1 << 22) - 1,
    GENERIC_ARGUMENTS_TYPES = 8,
    GENERIC_PARAMETER_NUMBER = 8,
    GENERIC_PARAMETER_CONSTRAINT = 16,
    GENERIC_PARAMETER_NAME = 32,
    STRING_LENGTH = 16,
    STRING_CHARACTERS = 20,
};

/* MonoImage (metadata/metadata-internals.h) */
enum {
    IMAGE_CONTENTS = 16,
    IMAGE_CONTENTS_SIZE = 24,
    IMAGE_PATH = 32,
    IMAGE_ID = 88,
    IMAGE_AOT_MODULE = 1192,
};

/* MonoAotModule (mini/aot-runtime.c) and MonoAotFileInfo (mini/aot-runtime.h) */
enum {
    AOT_EXTRA_METHODS = 40,
    AOT_IMAGES = 88,
    AOT_IMAGE_COUNT = 96,
    AOT_BLOB = 176,
    AOT_METHODS = 192,
    AOT_RECORD_OFFSETS = 232,
    AOT_EXTRA_METHOD_OFFSETS = 288,
    AOT_UNWIND_BYTES = 320,
    AOT_INFO_VERSION = 0,
    AOT_INFO_METHOD_COUNT = 324,
};

/* MonoGHashTable (metadata/mono-hash.c), MonoInternalThread (metadata/object-internals.h),
 * MonoThreadInfo (utils/mono-threads.h) and MonoJitTlsData (mini/mini-runtime.h) */
enum {
    THREAD_TABLE_KEYS = 16,
    THREAD_TABLE_VALUES = 24,
    THREAD_TABLE_SIZE = 32,
    THREAD_TABLE_LABEL = 72,
    THREAD_NAME = 40,
    THREAD_INFO_STACK_START = 40,
    THREAD_INFO_STACK_END = 48,
    THREAD_INFO_JIT_DATA = 1136,
    JIT_DATA_TRANSITION = 16,
    JIT_DATA_INTERPRETER = 2144,
};

/* MonoContext (utils/mono-context.h): registers in the order of their encoding in instructions,
 * then rip. */
enum { CONTEXT_RSP = 4, CONTEXT_RIP = 16, CONTEXT_REGISTER_COUNT = 17, CONTEXT_SIZE = 392 };

/* What differs between releases. */
struct mono_layout {
    uint64_t aot_format, aot_info;
    uint64_t thread_state, thread_info, thread_managed_id, thread_lock_id;
    uint64_t interpreter_ip;
    uint64_t interpreter_has_array; /* of frames; otherwise they are on the native stack */
};

/* A runtime whose layout has been checked. Addresses are those of its static variables. */
struct mono_build {
    const struct module *module;
    struct mono_layout layout;
    uint64_t root_domain, domain_list, domain_count;
};

/* False if Mono is absent, or after a notice that says why it cannot be read. */
bool mono_build_detect(struct target *target, struct mono_build *build);

/* The variables that no exported function leads to. Zero until the runtime has filled them. */
uint64_t mono_build_unwind_cache(struct target *target, const struct mono_build *build);
uint64_t mono_build_thread_table(struct target *target, const struct mono_build *build);
