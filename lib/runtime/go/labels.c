/* `g.labels` points to a `labelMap`: src/runtime/pprof/label.go. It never changes once made. */
#include "runtime/go/goroutines.h"

#include "runtime/layout.h"
#include "runtime/peek.h"

enum { LABEL_LIMIT = 64, LABEL_SIZE_LIMIT = 256, FIRST_RELEASE_WITH_SLICE = 24 };

/* `hmap` and `bmap` in src/runtime/map.go, 1.18 to 1.23. */
enum { BUCKET_SLOTS = 8, LEAST_USED_HASH = 5, SAME_SIZE_GROWTH = 8, BUCKET_BITS_LIMIT = 6 };

static void add_label(struct goroutine *goroutine, uint64_t key, uint64_t value)
{
    struct task_draft *draft = goroutine->draft;
    struct memory *memory = &goroutine->reader->memory;
    struct task_label label = {
        go_read_string(memory, key, LABEL_SIZE_LIMIT, draft->description.arena),
        go_read_string(memory, value, LABEL_SIZE_LIMIT, draft->description.arena)};
    if (label.key && label.value && draft->labels.count < LABEL_LIMIT) {
        VECTOR_PUSH(&draft->labels, label);
    }
}

/* A bucket has a byte of each key's hash, the keys, the values, and the next bucket. */
static void read_buckets(struct goroutine *goroutine, uint64_t buckets, uint64_t count)
{
    struct memory *memory = &goroutine->reader->memory;
    uint64_t string_size = 2ULL * memory->encoding.word_size;
    uint64_t next_offset = BUCKET_SLOTS * (1 + 2 * string_size);
    for (uint64_t i = 0; buckets && i < count; i++) {
        uint64_t bucket = buckets + i * (next_offset + memory->encoding.word_size);
        for (size_t depth = 0; bucket && depth < LABEL_LIMIT / BUCKET_SLOTS; depth++) {
            for (uint64_t slot = 0; slot < BUCKET_SLOTS; slot++) {
                uint64_t key = bucket + BUCKET_SLOTS + slot * string_size;
                if (peek_unsigned(memory, bucket + slot, 1) >= LEAST_USED_HASH) {
                    add_label(goroutine, key, key + BUCKET_SLOTS * string_size);
                }
            }
            bucket = peek_word(memory, bucket + next_offset);
        }
    }
}

static void read_map(struct goroutine *goroutine, uint64_t map)
{
    struct memory *memory = &goroutine->reader->memory;
    uint64_t word = memory->encoding.word_size;
    bool same_size = peek_unsigned(memory, map + word, 1) & SAME_SIZE_GROWTH;
    uint64_t count = 1ULL << min_u64(peek_unsigned(memory, map + word + 1, 1), BUCKET_BITS_LIMIT);
    read_buckets(goroutine, peek_word(memory, map + word + 8), count);
    /* A map that has grown keeps some entries in its old buckets. */
    read_buckets(goroutine, peek_word(memory, map + 2 * word + 8), same_size ? count : count / 2);
}

static int compare_labels(const void *left, const void *right)
{
    return strcmp(((const struct task_label *)left)->key, ((const struct task_label *)right)->key);
}

void go_read_labels(struct goroutine *goroutine)
{
    const struct go_process *go = goroutine->go;
    struct memory *memory = &goroutine->reader->memory;
    uint64_t word = memory->encoding.word_size;
    uint64_t labels =
        layout_has(go->layout.g.labels) ? peek_word(&goroutine->g, go->layout.g.labels) : 0;
    uint64_t contents = labels ? peek_word(memory, labels) : 0;
    if (contents && go->release < FIRST_RELEASE_WITH_SLICE) {
        read_map(goroutine, contents);
    } else if (contents) {
        uint64_t count = min_u64(peek_word(memory, labels + word), LABEL_LIMIT);
        for (uint64_t i = 0; i < count; i++) {
            add_label(goroutine, contents + 4 * word * i, contents + 4 * word * i + 2 * word);
        }
    }
    VECTOR_SORT(&goroutine->draft->labels, compare_labels);
}
