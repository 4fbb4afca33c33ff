/*
 * An instruction sequence has one entry for each stretch of instructions, and a bit for each
 * position at which a stretch starts. The count of bits up to a position, its rank, picks the
 * entry. The counts are stored as succ_index_table in iseq.c, the same in 3.1 to 4.0.
 */
#include "runtime/ruby/ruby.h"

enum { DIRECT_POSITIONS = 54, RANKS_PER_WORD = 9, DIRECT_RANK_BITS = 7, DIRECT_SIZE = 48 };
enum { BLOCK_POSITIONS = 512, BLOCK_SIZE = 80, BLOCK_PARTIAL_RANKS = 8, BLOCK_BITS = 16 };
enum { PARTIAL_RANK_BITS = 9, WORD_BITS = 64, LINE_ENTRY_SIZE = 12 };

static uint64_t packed_item(uint64_t word, uint64_t index, unsigned bits)
{
    return word >> (index * bits) & ((1U << bits) - 1);
}

static uint64_t rank_at(struct probe *probe, uint64_t table, uint64_t position)
{
    if (position < DIRECT_POSITIONS) {
        return packed_item(probe_word(probe, table + position / RANKS_PER_WORD * RUBY_WORD),
                           position % RANKS_PER_WORD, DIRECT_RANK_BITS);
    }
    position -= DIRECT_POSITIONS;
    uint64_t block = table + DIRECT_SIZE + position / BLOCK_POSITIONS * BLOCK_SIZE;
    uint64_t word = position % BLOCK_POSITIONS / WORD_BITS;
    uint64_t rank = probe_u32(probe, block);
    if (word > 0) {
        rank += packed_item(probe_word(probe, block + BLOCK_PARTIAL_RANKS), word - 1,
                            PARTIAL_RANK_BITS);
    }
    uint64_t bits = probe_word(probe, block + BLOCK_BITS + word * RUBY_WORD);
    return rank + (uint64_t)__builtin_popcountll(bits << (WORD_BITS - 1 - position % WORD_BITS));
}

uint32_t ruby_line_at(struct ruby_heap heap, uint64_t body, uint64_t pc)
{
    const struct ruby_layout *layout = heap.layout;
    struct probe probe = {.memory = heap.memory};
    uint64_t position = (pc - probe_word(&probe, body + layout->iseq.code)) / RUBY_WORD;
    if (position > probe_u32(&probe, body + layout->iseq.size)) {
        return 0;
    }
    uint64_t count = probe_u32(&probe, body + layout->iseq.line_count);
    uint64_t rank = count == 1 ? 1
                               : rank_at(&probe, probe_word(&probe, body + layout->iseq.line_ranks),
                                         position - (position > 0));
    if (rank == 0 || rank > count) {
        return 0;
    }
    uint64_t entries = probe_word(&probe, body + layout->iseq.lines);
    int32_t line = probe_i32(&probe, entries + (rank - 1) * LINE_ENTRY_SIZE);
    return line > 0 ? (uint32_t)line : 0;
}
