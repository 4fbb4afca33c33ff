#include "environment.h"

enum { SIZE_LIMIT = 2 * MIB, WORD = sizeof(uint64_t) };

/* Two zero bytes in a row are not text, and nearly every other word on a stack ends with them. */
static bool may_be_text(const uint8_t *word)
{
    return (word[WORD - 1] | word[WORD - 2]) != 0 && (word[0] | word[1]) != 0;
}

void environment_read(struct environment *environment, struct memory *memory, uint64_t start,
                      uint64_t end)
{
    map_clear(&environment->words);
    size_t size = end > start ? min_u64(end - start, SIZE_LIMIT) : 0;
    uint8_t *text = allocate_zeroed(size, 1);
    size = memory_read_prefix(memory, start, text, size);
    for (size_t offset = 0; offset + WORD <= size; offset++) {
        if (!memmem(text + offset, WORD, "\0", 2)) {
            *map_slot(&environment->words, decode_unsigned(text + offset, WORD, false)) =
                environment;
        }
    }
    free(text);
}

void environment_deinit(struct environment *environment)
{
    map_deinit(&environment->words);
}

void environment_erase(const struct environment *environment, const struct range_list *blocks)
{
    for (size_t i = 0; i < blocks->count; i++) {
        struct range block = blocks->items[i];
        uint8_t *data = without_const(block.data);
        for (uint64_t offset = -block.address % WORD; offset + WORD <= block.size; offset += WORD) {
            if (may_be_text(data + offset) &&
                map_get(&environment->words, decode_unsigned(data + offset, WORD, false))) {
                memset(data + offset, 0, WORD);
            }
        }
    }
}
