#include "runtime/cpython/published.h"

#include "base/cursor.h"
#include "runtime/cpython/layout.h"

/* The table holds no names: it is a run of words, in an order that is fixed within a version. */
struct published_word {
    char name[sizeof("gil_runtime_state_enabled")];
    uint8_t since; /* the minor version that added it */
};

#define GROUP(name, ...)                                                                           \
    {                                                                                              \
        name ".", (const struct published_word[])                                                  \
        {                                                                                          \
            __VA_ARGS__,                                                                           \
            {                                                                                      \
                "", 0                                                                              \
            }                                                                                      \
        }                                                                                          \
    }

/*
 * Include/internal/pycore_runtime.h in 3.13, and pycore_debug_offsets.h in 3.14 and 3.15. More
 * groups follow these.
 */
static const struct {
    const char *prefix;
    const struct published_word *words;
} groups[] = {
    GROUP("runtime_state", {"size", 13}, {"finalizing", 13}, {"interpreters_head", 13}),
    GROUP("interpreter_state", {"size", 13}, {"id", 13}, {"next", 13}, {"threads_head", 13},
          {"threads_main", 14}, {"gc", 13}, {"imports_modules", 13}, {"sysdict", 13},
          {"builtins", 13}, {"ceval_gil", 13}, {"gil_runtime_state", 13},
          {"gil_runtime_state_enabled", 13}, {"gil_runtime_state_locked", 13},
          {"gil_runtime_state_holder", 13}, {"code_object_generation", 14},
          {"tlbc_generation", 14}),
    GROUP("thread_state", {"size", 13}, {"prev", 13}, {"next", 13}, {"interp", 13},
          {"current_frame", 13}, {"base_frame", 15}, {"last_profiled_frame", 15},
          {"last_profiled_frame_seq", 15}, {"thread_id", 13}, {"native_thread_id", 13},
          {"datastack_chunk", 13}, {"status", 13}, {"holds_gil", 15}, {"gil_requested", 15},
          {"current_exception", 15}, {"exc_state", 15}),
    GROUP("err_stackitem", {"exc_value", 15}),
    GROUP("interpreter_frame", {"size", 13}, {"previous", 13}, {"executable", 13},
          {"instr_ptr", 13}, {"localsplus", 13}, {"owner", 13}, {"stackpointer", 14},
          {"tlbc_index", 14}),
    GROUP("code_object", {"size", 13}, {"filename", 13}, {"name", 13}, {"qualname", 13},
          {"linetable", 13}, {"firstlineno", 13}, {"argcount", 13}, {"localsplusnames", 13},
          {"localspluskinds", 13}, {"co_code_adaptive", 13}, {"co_tlbc", 14}),
    GROUP("pyobject", {"size", 13}, {"ob_type", 13}),
    GROUP("type_object", {"size", 13}, {"tp_name", 13}, {"tp_repr", 13}, {"tp_flags", 13},
          {"tp_basicsize", 15}, {"tp_dictoffset", 15}),
    GROUP("heap_type_object", {"size", 15}, {"ht_cached_keys", 15}),
    GROUP("tuple_object", {"size", 13}, {"ob_item", 13}, {"ob_size", 13}),
    GROUP("list_object", {"size", 13}, {"ob_item", 13}, {"ob_size", 13}),
    GROUP("set_object", {"size", 14}, {"used", 14}, {"table", 14}, {"mask", 14}),
    GROUP("dict_object", {"size", 13}, {"ma_keys", 13}, {"ma_values", 13}),
    GROUP("float_object", {"size", 13}, {"ob_fval", 13}),
    GROUP("long_object", {"size", 13}, {"lv_tag", 13}, {"ob_digit", 13}),
    GROUP("bytes_object", {"size", 13}, {"ob_size", 13}, {"ob_sval", 13}),
    GROUP("unicode_object", {"size", 13}, {"state", 13}, {"length", 13}, {"asciiobject_size", 13},
          {"compactunicodeobject_size", 15}),
};

bool cpython_published_init(struct cpython_published *published, unsigned minor,
                            struct bytes runtime)
{
    *published = (struct cpython_published){.minor = minor};
    if (minor < CPYTHON_FIRST_PUBLISHED_MINOR) {
        return true;
    }
    struct cursor cursor = cursor_over(runtime, LITTLE_ENDIAN_64);
    struct bytes cookie = cursor_bytes(&cursor, strlen(CPYTHON_COOKIE));
    uint64_t version = cursor_u64(&cursor);
    published->free_threaded = cursor_u64(&cursor) != 0;
    published->words = cursor_bytes(&cursor, cursor_left(&cursor));
    return runtime.size == CPYTHON_PUBLISHED_SIZE &&
           bytes_equal(cookie, bytes_of_string(CPYTHON_COOKIE)) &&
           (uint8_t)(version >> 16) == minor;
}

static uint64_t find_word(const void *tables, struct bytes name)
{
    const struct cpython_published *published = tables;
    struct cursor cursor = cursor_over(published->words, LITTLE_ENDIAN_64);
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        size_t length = strlen(groups[i].prefix);
        bool in_group = name.size > length && memcmp(name.data, groups[i].prefix, length) == 0;
        for (const struct published_word *word = groups[i].words; word->since != 0; word++) {
            uint64_t value = word->since <= published->minor ? cursor_u64(&cursor) : 0;
            if (in_group && bytes_equal((struct bytes){name.data + length, name.size - length},
                                        bytes_of_string(word->name))) {
                /* Members that only free-threaded builds have are zero in the others. */
                bool lacking = word->since > published->minor ||
                               (strstr(word->name, "tlbc") && !published->free_threaded);
                return lacking ? LAYOUT_ABSENT : value;
            }
        }
    }
    return LAYOUT_ABSENT;
}

struct layout_source cpython_published_source(const struct cpython_published *published)
{
    return (struct layout_source){published->minor, published->words.data ? find_word : NULL,
                                  published};
}
