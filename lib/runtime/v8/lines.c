#include "runtime/v8/lines.h"

#include "runtime/v8/heap.h"

#include <stdio.h>

enum {
    /* A longer string is a large object, which never moves: src/common/globals.h. */
    MOVABLE_SIZE_LIMIT = 128 * KIB,
    CHUNK_SIZE = 16 * KIB,
    LINE_SEPARATOR = 0x2028,
    PARAGRAPH_SEPARATOR = 0x2029,
};

struct v8_script_lines {
    VECTOR(uint64_t) starts; /* of the second line and those after it */
    uint64_t counted;        /* characters */
    bool after_return;
};

/* An address is used again once a script is collected, and each worker has its own ids. */
struct v8_pending_line {
    uint64_t script;
    int32_t id, position;
    struct interpreter_string source;
    int32_t line_offset, column_offset;
};

struct line_search {
    struct v8 *v8;
    struct v8_pending_line wanted;
};

static void note_character(struct v8_script_lines *lines, uint32_t character)
{
    bool ends_line = character == '\n' || character == '\r' || character == LINE_SEPARATOR ||
                     character == PARAGRAPH_SEPARATOR;
    lines->counted++;
    if (character == '\n' && lines->after_return) {
        *VECTOR_LAST(&lines->starts) = lines->counted;
    } else if (ends_line) {
        VECTOR_PUSH(&lines->starts, lines->counted);
    }
    lines->after_return = character == '\r';
}

static void note_chunk(struct v8_script_lines *lines, struct bytes chunk, unsigned width)
{
    /* Nearly every source has one byte to a character, and only newlines. */
    bool is_plain = width == 1 && !memchr(chunk.data, '\r', chunk.size);
    for (size_t offset = 0; offset < chunk.size; offset += width) {
        if (is_plain && !lines->after_return) {
            const uint8_t *newline = memchr(chunk.data + offset, '\n', chunk.size - offset);
            size_t next = newline ? (size_t)(newline - chunk.data) : chunk.size - 1;
            lines->counted += next - offset;
            offset = next;
        }
        note_character(lines, (uint32_t)decode_unsigned(chunk.data + offset, width, false));
    }
}

static struct v8_script_lines *find_lines(struct v8 *v8, const struct v8_pending_line *wanted)
{
    uint64_t key[] = {wanted->script, (uint64_t)wanted->id, wanted->source.count};
    void **slot = map_slot(&v8->scripts, bytes_hash((struct bytes){(uint8_t *)key, sizeof(key)}));
    if (!*slot) {
        *slot = ARENA_NEW(&v8->arena, struct v8_script_lines, 1);
        VECTOR_PUSH(&v8->script_list, *slot);
    }
    return *slot;
}

static void count_lines(struct target *target, UNUSED const struct module *module, void *context,
                        struct buffer *value)
{
    struct line_search *search = context;
    const struct v8_pending_line *wanted = &search->wanted;
    struct interpreter_string source = wanted->source;
    struct v8_script_lines *lines = find_lines(search->v8, wanted);
    uint64_t position = (uint64_t)wanted->position;
    while (lines->counted < min_u64(position + 1, source.count)) {
        uint8_t chunk[CHUNK_SIZE];
        size_t size = min_u64((source.count - lines->counted) * source.width, sizeof(chunk));
        if (!memory_read(target->unrecorded, source.address + lines->counted * source.width, chunk,
                         size)) {
            return;
        }
        note_chunk(lines, (struct bytes){chunk, size}, source.width);
    }
    size_t before =
        count_at_or_below(lines->starts.items, lines->starts.count, sizeof(uint64_t), position);
    uint64_t column = before > 0 ? position - lines->starts.items[before - 1]
                                 : position + (uint64_t)wanted->column_offset;
    fact_append_u64(value, before + (uint64_t)wanted->line_offset + 1);
    fact_append_u64(value, column + 1);
}

static const char *key_of(char key[64], const struct v8_pending_line *wanted)
{
    snprintf(key, 64, "v8.line:%" PRIx64 ":%" PRIx32 ":%" PRIx32, wanted->script,
             (uint32_t)wanted->id, (uint32_t)wanted->position);
    return key;
}

static bool read_source(const struct v8 *v8, struct v8_pending_line *wanted)
{
    struct v8 unrecorded = *v8;
    unrecorded.memory = v8->target->unrecorded;
    const struct v8_layout *layout = &v8->layout;
    v8_smi_at(&unrecorded, wanted->script + layout->script.line_offset, &wanted->line_offset);
    v8_smi_at(&unrecorded, wanted->script + layout->script.column_offset, &wanted->column_offset);
    struct v8_object source = v8_object_at(&unrecorded, wanted->script + layout->script.source);
    return v8_flat_string(&unrecorded, source, &wanted->source) &&
           (uint64_t)wanted->position <= wanted->source.count;
}

struct v8_line v8_line_of(struct v8 *v8, uint64_t script, int32_t position)
{
    struct line_search search = {v8, {.script = script, .position = position}};
    char key[64];
    if (!script || position < 0 ||
        !v8_smi_at(v8, script + v8->layout.script.id, &search.wanted.id)) {
        return (struct v8_line){0};
    }
    const struct fact *fact =
        snapshot_find_fact(v8->target->snapshot, 0, key_of(key, &search.wanted));
    struct cursor value = cursor_over(fact ? fact->value : (struct bytes){0}, LITTLE_ENDIAN_64);
    if (!fact && target_is_capturing(v8->target) && read_source(v8, &search.wanted)) {
        if (search.wanted.source.count * search.wanted.source.width > MOVABLE_SIZE_LIMIT) {
            VECTOR_PUSH(&v8->pending_lines, search.wanted);
        } else {
            target_fact(v8->target, NULL, key, count_lines, &search);
        }
    }
    uint32_t line = (uint32_t)cursor_u64(&value);
    return (struct v8_line){line, (uint32_t)cursor_u64(&value)};
}

void v8_finish_lines(struct v8 *v8)
{
    for (size_t i = 0; i < v8->pending_lines.count; i++) {
        struct line_search search = {v8, v8->pending_lines.items[i]};
        char key[64];
        target_fact(v8->target, NULL, key_of(key, &search.wanted), count_lines, &search);
    }
    v8->pending_lines.count = 0;
}

void v8_lines_deinit(struct v8 *v8)
{
    for (size_t i = 0; i < v8->script_list.count; i++) {
        VECTOR_DEINIT(&v8->script_list.items[i]->starts);
    }
    VECTOR_DEINIT(&v8->script_list);
    VECTOR_DEINIT(&v8->pending_lines);
    map_deinit(&v8->scripts);
}
