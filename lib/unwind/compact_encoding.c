#include "unwind/compact_encoding.h"

#include <elf.h>

enum { WORD_SIZE = 8 };

/* The fields of an encoding, as masks. */
enum {
    MODE = 0x0f000000,
    DWARF_OFFSET = 0x00ffffff,
    X86_SAVED_DISTANCE = 0x00ff0000,
    X86_SAVED_REGISTERS = 0x00007fff,
    X86_STACK_SIZE = 0x00ff0000,
    X86_STACK_ADJUSTMENT = 0x0000e000,
    X86_PUSH_COUNT = 0x00001c00,
    X86_PUSH_ORDER = 0x000003ff,
    ARM_STACK_SIZE = 0x00fff000,
};

enum x86_mode { X86_FRAME = 1, X86_FRAMELESS, X86_FRAMELESS_LARGE, X86_DWARF };
enum arm_mode { ARM_FRAMELESS = 2, ARM_DWARF, ARM_FRAME };

enum { X86_SAVED_PLACES = 5, X86_REGISTER_BITS = 3 };
enum { ARM_FIRST_SAVED = 19, ARM_PAIR_COUNT = 5, ARM_STACK_UNIT = 16 };

/* The slots of registers 1 to 6: rbx, r12 to r15, rbp. */
static const uint8_t x86_slots[] = {3, 12, 13, 14, 15, 6};

static uint32_t field(uint32_t encoding, uint32_t mask)
{
    return (encoding & mask) >> __builtin_ctz(mask);
}

static void set_cfa(struct cfi_rule *rule, uint8_t slot, int64_t offset)
{
    rule->cfa = (struct cfi_column){.location = CFI_IN_REGISTER, .source = slot, .offset = offset};
}

static void add_saved(struct cfi_rule *rule, unsigned slot, int64_t words_below_cfa)
{
    rule->columns[rule->column_count++] = (struct cfi_column){
        .slot = (uint8_t)slot, .location = CFI_AT_OFFSET, .offset = -words_below_cfa * WORD_SIZE};
}

static void add_frame_record(const struct arch *arch, struct cfi_rule *rule)
{
    set_cfa(rule, arch->fp, 2 * WORD_SIZE);
    add_saved(rule, rule->return_slot, 1);
    add_saved(rule, arch->fp, 2);
}

static enum compact_meaning decode_x86_frame(const struct arch *arch, uint32_t encoding,
                                             struct cfi_rule *rule)
{
    add_frame_record(arch, rule);
    int64_t lowest = 2 + field(encoding, X86_SAVED_DISTANCE);
    uint32_t numbers = field(encoding, X86_SAVED_REGISTERS);
    for (int place = 0; place < X86_SAVED_PLACES; place++, numbers >>= X86_REGISTER_BITS) {
        uint32_t number = numbers % (1U << X86_REGISTER_BITS);
        /* rbp is in the frame record, and nowhere else. */
        if (number >= COUNT_OF(x86_slots)) {
            return COMPACT_INVALID;
        }
        if (number != 0) {
            add_saved(rule, x86_slots[number - 1], lowest - place);
        }
    }
    return COMPACT_RULE;
}

/*
 * The order of the pushes is a number in mixed radix. Each digit, from the most significant, picks
 * the register at the next higher address among those not yet picked.
 */
static enum compact_meaning decode_x86_pushes(uint32_t encoding, struct cfi_rule *rule)
{
    uint32_t count = field(encoding, X86_PUSH_COUNT);
    uint32_t order = field(encoding, X86_PUSH_ORDER);
    uint8_t left[COUNT_OF(x86_slots)];
    if (count > sizeof(left)) {
        return COMPACT_INVALID;
    }
    uint32_t digits[sizeof(left)];
    for (uint32_t i = count; i-- > 0;) {
        uint32_t radix = (uint32_t)sizeof(left) - i;
        digits[i] = order % radix;
        order /= radix;
    }
    memcpy(left, x86_slots, sizeof(left));
    for (uint32_t i = 0; i < count; i++) {
        add_saved(rule, left[digits[i]], 1 + count - i);
        memmove(&left[digits[i]], &left[digits[i] + 1], sizeof(left) - digits[i] - 1);
    }
    return order == 0 ? COMPACT_RULE : COMPACT_INVALID;
}

static enum compact_meaning decode_x86(const struct arch *arch, struct memory *memory,
                                       const struct compact_entry *entry, struct cfi_rule *rule)
{
    uint32_t encoding = entry->encoding;
    uint64_t size = field(encoding, X86_STACK_SIZE);
    switch (field(encoding, MODE)) {
    case X86_FRAME:
        return decode_x86_frame(arch, encoding, rule);
    case X86_FRAMELESS:
        size *= WORD_SIZE;
        break;
    case X86_FRAMELESS_LARGE:
        /* The field locates the operand of the prologue's `sub`. */
        if (!memory_read_unsigned(memory, entry->start + size, sizeof(uint32_t), &size)) {
            return COMPACT_NO_CODE;
        }
        size += (uint64_t)field(encoding, X86_STACK_ADJUSTMENT) * WORD_SIZE;
        break;
    case X86_DWARF:
        return COMPACT_DWARF;
    default:
        return COMPACT_INVALID;
    }
    set_cfa(rule, arch->sp, (int64_t)size);
    add_saved(rule, rule->return_slot, 1);
    return decode_x86_pushes(encoding, rule);
}

static enum compact_meaning decode_arm(const struct arch *arch, uint32_t encoding,
                                       struct cfi_rule *rule)
{
    switch (field(encoding, MODE)) {
    case ARM_FRAME:
        add_frame_record(arch, rule);
        break;
    case ARM_FRAMELESS:
        set_cfa(rule, arch->sp, (int64_t)field(encoding, ARM_STACK_SIZE) * ARM_STACK_UNIT);
        break;
    case ARM_DWARF:
        return COMPACT_DWARF;
    default:
        return COMPACT_INVALID;
    }
    /* The pairs lie packed below what is saved already. Those of vector registers come last. */
    for (unsigned i = 0; i < 2 * ARM_PAIR_COUNT; i++) {
        if (encoding & (1U << (i / 2))) {
            add_saved(rule, ARM_FIRST_SAVED + i, rule->column_count + 1);
        }
    }
    return COMPACT_RULE;
}

enum compact_meaning compact_decode(const struct arch *arch, struct memory *memory,
                                    const struct compact_entry *entry, union compact_rule *decoded,
                                    uint32_t *dwarf_offset)
{
    memset(decoded, 0, sizeof(*decoded));
    decoded->rule.return_slot = arch->link == REGISTER_NONE ? arch->pc : arch->link;
    *dwarf_offset = field(entry->encoding, DWARF_OFFSET);
    if (field(entry->encoding, MODE) == 0) {
        return COMPACT_NOTHING;
    }
    return arch->elf_machine == EM_X86_64    ? decode_x86(arch, memory, entry, &decoded->rule)
           : arch->elf_machine == EM_AARCH64 ? decode_arm(arch, entry->encoding, &decoded->rule)
                                             : COMPACT_INVALID;
}
