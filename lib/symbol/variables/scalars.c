/* Numbers, characters, enumerations and strings as text. */
#include "symbol/variables/printer.h"

#include "base/text.h"
#include "runtime/literal.h"

#include <elf.h>
#include <float.h>
#include <stdio.h>

enum {
    STRING_LIMIT = 200,
    STRING_STEP = 32,
    WORD_BITS = 64,
    SCALAR_SIZE_LIMIT = 16,
    NUMBER_TEXT_LIMIT = 64,
    /* Both of the wide formats, x87's and IEEE's binary128, have these. */
    WIDE_EXPONENT_MASK = 0x7fff,
    WIDE_EXPONENT_BIAS = 16383,
    WIDE_DIGITS = 18,
    X87_SIZE = 10,
};

/* An integer of up to 128 bits, extended as its type says. */
struct wide_integer {
    uint64_t low, high;
};

static void append_escaped(struct buffer *text, struct bytes bytes, char quote)
{
    static const char special[] = "\n\t\r\\";
    static const char letters[] = "ntr\\";
    buffer_append_char(text, quote);
    size_t start = 0;
    for (size_t i = 0; i <= bytes.size; i++) {
        bool may_be_special =
            i < bytes.size && bytes.data[i] != 0 && (bytes.data[i] < ' ' || bytes.data[i] == '\\');
        const char *found = may_be_special ? strchr(special, bytes.data[i]) : NULL;
        if (i == bytes.size || found || bytes.data[i] == (uint8_t)quote) {
            text_append_printable(text, (struct bytes){bytes.data + start, i - start});
            start = i + 1;
            if (i < bytes.size) {
                buffer_printf(text, "\\%c", found ? letters[found - special] : quote);
            }
        }
    }
    buffer_append_char(text, quote);
}

enum availability printer_append_string(struct value_printer *printer, struct native_value first,
                                        uint64_t length, bool ends_at_zero)
{
    uint8_t bytes[STRING_LIMIT + 1];
    size_t count = 0;
    /* Smaller and smaller reads find where the memory that was kept ends. */
    for (size_t step = STRING_STEP; count < min_u64(length, sizeof(bytes));) {
        size_t size = min_u64(step, min_u64(length, sizeof(bytes)) - count);
        enum availability result =
            value_read(printer->reader, value_part(first, count, first.type), &bytes[count], size);
        if (result != AVAILABLE && size > 1) {
            step = size / 2;
            continue;
        }
        if (result != AVAILABLE && count == 0) {
            return result;
        }
        if (result != AVAILABLE) {
            break;
        }
        const uint8_t *zero = ends_at_zero ? memchr(&bytes[count], 0, size) : NULL;
        length = zero ? (size_t)(zero - bytes) : length;
        count = min_u64(count + size, length);
    }
    count = min_u64(count, STRING_LIMIT);
    append_escaped(printer->text, (struct bytes){bytes, count}, '"');
    buffer_append_string(printer->text, count < length ? "..." : "");
    return AVAILABLE;
}

static void append_integer(struct buffer *text, struct wide_integer number, bool is_signed)
{
    if (number.high == 0) {
        buffer_append_decimal(text, number.low);
    } else if (is_signed && number.high == UINT64_MAX && (int64_t)number.low < 0) {
        buffer_append_signed(text, (int64_t)number.low);
    } else {
        bool is_negative = is_signed && (int64_t)number.high < 0;
        uint64_t high = is_negative ? ~number.high + (number.low == 0) : number.high;
        buffer_printf(text, "%s0x%" PRIx64 "%016" PRIx64, is_negative ? "-" : "", high,
                      is_negative ? -number.low : number.low);
    }
}

static void append_character(struct buffer *text, const struct native_type *type, uint64_t code)
{
    enum { DELETE = 0x7f, FIRST_PRINTABLE_WIDE = 0xa0, CODE_POINT_END = 0x110000 };
    bool is_wide = type->size > 1 && code >= FIRST_PRINTABLE_WIDE && code < CODE_POINT_END;
    if ((code >= ' ' && code < DELETE) || code == '\n' || code == '\t' || is_wide) {
        CLEANUP(buffer_deinit) struct buffer character = {0};
        text_append_code_point(&character, (uint32_t)code);
        buffer_append_char(text, ' ');
        append_escaped(text, buffer_bytes(&character), '\'');
    }
}

/* By name; or as names joined by "|", if every enumerator is a single bit. False if neither. */
static bool append_enumerator(struct value_printer *printer, struct native_type *type,
                              uint64_t number)
{
    const struct type_members *members = type_members(printer->reader, type);
    uint64_t mask = UINT64_MAX >> (WORD_BITS - min_u64(type->size, sizeof(mask)) * BYTE_BITS);
    uint64_t all_flags = 0;
    bool are_flags = true;
    for (size_t i = 0; i < members->count; i++) {
        const struct type_member *member = &members->items[i];
        if (member->name && member->has_value && ((member->value ^ number) & mask) == 0) {
            buffer_append_string(printer->text, member->name);
            return true;
        }
        are_flags &= member->name && (member->value & (member->value - 1)) == 0 &&
                     !(all_flags & member->value);
        all_flags |= member->value;
    }
    if (!are_flags || number == 0 || (number & ~all_flags)) {
        return false;
    }
    for (size_t i = 0; i < members->count; i++) {
        if (number & members->items[i].value) {
            number &= ~members->items[i].value;
            buffer_printf(printer->text, "%s%s", members->items[i].name, number ? " | " : "");
        }
    }
    return true;
}

static struct wide_integer decode_wide(const uint8_t *bytes, size_t size, bool big_endian)
{
    size_t low_size = min_u64(size, sizeof(uint64_t));
    size_t high_size = size - low_size;
    return (struct wide_integer){
        decode_unsigned(bytes + (big_endian ? high_size : 0), low_size, big_endian),
        high_size ? decode_unsigned(bytes + (big_endian ? 0 : low_size), high_size, big_endian)
                  : 0};
}

/* Through a hexadecimal float, which strtold rounds to whatever the host has. */
static void append_wide_float(struct buffer *text, struct wide_integer bits, bool is_x87)
{
    enum { SIGN = 0x8000, FRACTION_BITS_IN_HIGH = 48 };
    uint64_t top = is_x87 ? bits.high : bits.high >> FRACTION_BITS_IN_HIGH;
    int exponent = (int)(top & WIDE_EXPONENT_MASK);
    uint64_t high = is_x87 ? 0 : bits.high & ((UINT64_C(1) << FRACTION_BITS_IN_HIGH) - 1);
    buffer_append_string(text, top & SIGN ? "-" : "");
    if (exponent == WIDE_EXPONENT_MASK) {
        buffer_append_string(text, high || bits.low << is_x87 ? "nan" : "inf");
        return;
    }
    high |= (uint64_t)(!is_x87 && exponent > 0) << FRACTION_BITS_IN_HIGH;
    int fraction_bits = is_x87 ? WORD_BITS - 1 : WORD_BITS + FRACTION_BITS_IN_HIGH;
    char hexadecimal[NUMBER_TEXT_LIMIT];
    snprintf(hexadecimal, sizeof(hexadecimal), "0x%" PRIx64 "%016" PRIx64 "p%d", high, bits.low,
             (exponent ? exponent : 1) - WIDE_EXPONENT_BIAS - fraction_bits);
    buffer_printf(text, "%.*Lg", LDBL_DIG < WIDE_DIGITS ? LDBL_DIG : WIDE_DIGITS,
                  strtold(hexadecimal, NULL));
}

static void append_float(struct value_printer *printer, struct native_value value, size_t size)
{
    struct variable_reader *reader = printer->reader;
    uint16_t machine = reader->target.arch->elf_machine;
    bool is_binary128 =
        size == SCALAR_SIZE_LIMIT &&
        (machine == EM_AARCH64 ||
         (value.type->name && strstr(value.type->name, "128") && !strstr(value.type->name, "ibm")));
    bool is_x87 = size >= X87_SIZE && !is_binary128 && (machine == EM_X86_64 || machine == EM_386);
    uint8_t bytes[SCALAR_SIZE_LIMIT];
    size = is_x87 ? X87_SIZE : size;
    bool is_known = size == sizeof(float) || size == sizeof(double) || is_x87 || is_binary128;
    if (!printer_check(printer, is_known ? value_read(reader, value, bytes, size) : UNSUPPORTED)) {
        return;
    }
    struct wide_integer bits = decode_wide(bytes, size, reader->memory.encoding.big_endian);
    if (size > sizeof(double)) {
        append_wide_float(printer->text, bits, is_x87);
    } else {
        buffer_append_string(printer->text,
                             size == sizeof(float)
                                 ? literal_float(&reader->scratch, (uint32_t)bits.low)
                                 : literal_double(&reader->scratch, bits.low));
    }
}

static enum availability read_integer(struct variable_reader *reader, struct native_value value,
                                      const struct type_member *member, bool is_signed,
                                      struct wide_integer *number)
{
    bool big_endian = reader->memory.encoding.big_endian;
    uint64_t skipped = member ? member->bit_offset % BYTE_BITS : 0;
    uint64_t bits = member ? member->bit_size : value.type->size * BYTE_BITS;
    uint8_t bytes[SCALAR_SIZE_LIMIT];
    if (bits == 0 || (bits > WORD_BITS && (member || bits != sizeof(bytes) * BYTE_BITS))) {
        return UNSUPPORTED;
    }
    size_t size = (skipped + bits + BYTE_BITS - 1) / BYTE_BITS;
    enum availability result = value_read(reader, value, bytes, size);
    if (result != AVAILABLE) {
        return result;
    }
    *number = decode_wide(bytes, size, big_endian);
    if (bits <= WORD_BITS) {
        uint64_t shift = big_endian ? size * BYTE_BITS - skipped - bits : skipped;
        uint64_t low = number->low >> shift | (shift ? number->high << (WORD_BITS - shift) : 0);
        low = is_signed ? (uint64_t)sign_extend(low, (unsigned)bits)
                        : low & UINT64_MAX >> (WORD_BITS - bits);
        *number = (struct wide_integer){low, is_signed && (int64_t)low < 0 ? UINT64_MAX : 0};
    }
    return AVAILABLE;
}

static void append_integral(struct value_printer *printer, struct native_value value,
                            const struct type_member *member)
{
    struct variable_reader *reader = printer->reader;
    struct native_type *type = value.type;
    bool is_signed = type->is_signed || (type->kind == TYPE_ENUM &&
                                         type_strip(reader, type_target(reader, type))->is_signed);
    struct wide_integer number = {0};
    if (!printer_check(printer, type->size == 0 || type->size > SCALAR_SIZE_LIMIT
                                    ? UNSUPPORTED
                                    : read_integer(reader, value, member, is_signed, &number))) {
        return;
    }
    if (type->kind == TYPE_BOOLEAN && number.low <= 1) {
        buffer_append_string(printer->text, number.low ? "true" : "false");
    } else if (type->kind != TYPE_ENUM || type->size > sizeof(number.low) ||
               !append_enumerator(printer, type, number.low)) {
        append_integer(printer->text, number, is_signed);
    }
    if (type->kind == TYPE_CHARACTER) {
        append_character(printer->text, type, number.low);
    }
}

void printer_append_scalar(struct value_printer *printer, struct native_value value,
                           const struct type_member *member)
{
    uint64_t size = value.type->size;
    switch (value.type->kind) {
    case TYPE_FLOAT:
        append_float(printer, value, size);
        break;
    case TYPE_COMPLEX:
        buffer_append_char(printer->text, '{');
        append_float(printer, value, size / 2);
        buffer_append_string(printer->text, ", ");
        append_float(printer, value_part(value, size / 2, value.type), size / 2);
        buffer_append_char(printer->text, '}');
        break;
    case TYPE_INTEGER:
    case TYPE_BOOLEAN:
    case TYPE_CHARACTER:
    case TYPE_ENUM:
        if (size == 0 && text_equal(value.type->name, "()")) {
            buffer_append_string(printer->text, "()");
        } else {
            append_integral(printer, value, member);
        }
        break;
    default:
        printer_check(printer, UNSUPPORTED);
    }
}
