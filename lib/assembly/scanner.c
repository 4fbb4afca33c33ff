#include "assembly/scanner.h"

enum { LEB128_LIMIT = 5, LEB128_MORE = 0x80, PACKED_FULL_WORD = 0xff };

void scanner_skip(struct scanner *scanner, uint64_t size)
{
    if (size > scanner_left(scanner)) {
        scanner_fail(scanner);
    } else {
        scanner->address += size;
    }
}

struct scanner scanner_slice(struct scanner *scanner, uint64_t size)
{
    uint64_t start = scanner->address;
    scanner_skip(scanner, size);
    return (struct scanner){scanner->probe, start, scanner->address};
}

uint64_t scanner_unsigned(struct scanner *scanner, size_t size)
{
    uint64_t address = scanner->address;
    scanner_skip(scanner, size);
    return probe_unsigned(&scanner->probe, address, size);
}

uint32_t scanner_packed(struct scanner *scanner)
{
    uint32_t value = scanner_u8(scanner);
    unsigned more = 0;
    if (value == PACKED_FULL_WORD) {
        more = 4;
    } else if (value >= 0xc0) {
        value &= 0x1f;
        more = 3;
    } else if (value >= 0x80) {
        value &= 0x3f;
        more = 1;
    }
    while (more-- > 0) {
        value = value << 8 | scanner_u8(scanner);
    }
    return scanner_failed(scanner) ? 0 : value;
}

/* The sign is rotated into the lowest bit, within a width that depends on the length. */
int32_t scanner_packed_signed(struct scanner *scanner)
{
    uint64_t start = scanner->address;
    uint32_t value = scanner_packed(scanner);
    uint64_t length = scanner->address - start;
    unsigned bits = length == 1 ? 6 : length == 2 ? 13 : 28;
    return (int32_t)(value >> 1) - (int32_t)((value & 1) << bits);
}

void scanner_skip_packed(struct scanner *scanner, uint64_t count)
{
    while (count-- > 0 && !scanner_failed(scanner)) {
        scanner_packed(scanner);
    }
}

static struct cursor take_leb128(struct scanner *scanner, uint8_t raw[LEB128_LIMIT])
{
    for (size_t i = 0; i < LEB128_LIMIT; i++) {
        raw[i] = scanner_u8(scanner);
        if (!(raw[i] & LEB128_MORE)) {
            return cursor_over((struct bytes){raw, i + 1}, LITTLE_ENDIAN_64);
        }
    }
    scanner_fail(scanner);
    return (struct cursor){.failed = true};
}

uint32_t scanner_uleb128(struct scanner *scanner)
{
    uint8_t raw[LEB128_LIMIT];
    struct cursor number = take_leb128(scanner, raw);
    return (uint32_t)cursor_uleb128(&number);
}

int32_t scanner_sleb128(struct scanner *scanner)
{
    uint8_t raw[LEB128_LIMIT];
    struct cursor number = take_leb128(scanner, raw);
    return (int32_t)cursor_sleb128(&number);
}

struct bytes scanner_copy(struct scanner scanner, struct arena *arena, size_t limit)
{
    uint64_t size = scanner_left(&scanner);
    if (size == 0 || size > limit) {
        return (struct bytes){0};
    }
    return memory_copy(scanner.probe.memory, arena, scanner.address, size);
}
