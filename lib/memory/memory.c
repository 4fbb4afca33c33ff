#include "memory/memory.h"

static enum memory_status read_nothing(UNUSED struct memory *memory, UNUSED uint64_t address,
                                       UNUSED void *buffer, UNUSED size_t size)
{
    return MEMORY_UNMAPPED;
}

struct memory memory_of_bytes(uint64_t address, struct bytes bytes, struct encoding encoding)
{
    return (struct memory){
        .read = read_nothing, .encoding = encoding, .window_address = address, .window = bytes};
}

size_t memory_read_prefix(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    if (memory_read(memory, address, buffer, size)) {
        return size;
    }
    /* A stream's ranges end at any byte, so halve the piece until even one byte fails. */
    size_t done = 0;
    for (size_t piece = MEMORY_PAGE_SIZE; done < size && piece > 0;) {
        size_t wanted = memory_left_in_page(address + done, min_u64(piece, size - done));
        enum memory_status status =
            memory_fetch(memory, address + done, (uint8_t *)buffer + done, wanted);
        if (status == MEMORY_OK) {
            done += wanted;
        } else {
            piece = status == MEMORY_UNMAPPED ? 0 : wanted / 2;
        }
    }
    return done;
}

size_t memory_read_pieces(struct memory *memory, const struct memory_piece *pieces, size_t count)
{
    if (memory->read_pieces) {
        return memory->read_pieces(memory, pieces, count);
    }
    size_t done = 0;
    while (done < count &&
           memory_read(memory, pieces[done].address, pieces[done].buffer, pieces[done].size)) {
        done++;
    }
    return done;
}

struct cursor memory_cursor(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    struct cursor cursor = cursor_over((struct bytes){buffer, size}, memory->encoding);
    if (!memory_read(memory, address, buffer, size)) {
        cursor_fail(&cursor);
    }
    return cursor;
}

struct bytes memory_copy(struct memory *memory, struct arena *arena, uint64_t address, size_t size)
{
    uint8_t *copy = arena_allocate(arena, size);
    return memory_read(memory, address, copy, size) ? (struct bytes){copy, size}
                                                    : (struct bytes){0};
}

char *memory_read_string(struct memory *memory, struct arena *arena, uint64_t address, size_t limit)
{
    for (size_t length = 0; length < limit; length++) {
        char character;
        if (!memory_read(memory, address + length, &character, 1)) {
            return NULL;
        }
        if (character == '\0') {
            char *text = arena_allocate(arena, length + 1);
            text[length] = '\0';
            return memory_read(memory, address, text, length) ? text : NULL;
        }
    }
    return NULL;
}

bool memory_equals(struct memory *memory, uint64_t address, const void *expected, size_t size)
{
    uint8_t actual[MEMORY_PAGE_SIZE];
    return size <= sizeof(actual) && memory_read(memory, address, actual, size) &&
           memcmp(actual, expected, size) == 0;
}

void memory_touch(struct memory *memory, uint64_t address, uint64_t size)
{
    uint8_t scratch[MEMORY_PAGE_SIZE];
    while (size > 0) {
        size_t piece = memory_left_in_page(address, size);
        memory_read(memory, address, scratch, piece);
        address += piece;
        size -= piece;
    }
}
