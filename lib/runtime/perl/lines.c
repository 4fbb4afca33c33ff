/*
 * The compiler turns off the op that starts a statement where it can, as in a block of a single
 * statement, so the current statement may be the `if` around it. That op stays in the tree with its
 * line, and `caller` and `die` look for it.
 */
#include "runtime/perl/perl.h"

/* op.h, 5.22 to 5.44 */
enum { OP_TYPE_MASK = 0x1ff, OP_HAS_SIBLING = 0x4000, OP_HAS_CHILDREN = 0x4, OP_TURNED_OFF = 0 };
enum { DEPTH_LIMIT = 128, OP_LIMIT = 4096 };

static uint64_t next_sibling(const struct perl *perl, uint64_t op)
{
    struct memory *memory = perl->target->memory;
    return !perl->layout.has_parents ||
                   (peek_unsigned(memory, op + perl->layout.op.bits, 2) & OP_HAS_SIBLING)
               ? peek_word(memory, op + perl->layout.op.sibling)
               : 0;
}

/*
 * Walks the tree under `root`, parents first, up to the position's op. Each level remembers its
 * latest statement. Zero if the op is not in the tree; the position's own if the walk gives up.
 */
static uint64_t nearest_statement(const struct perl *perl, uint64_t root,
                                  struct perl_position position)
{
    const struct perl_layout *layout = &perl->layout;
    struct memory *memory = perl->target->memory;
    struct {
        uint64_t op, statement;
    } path[DEPTH_LIMIT] = {{root, position.statement}};
    size_t depth = 0;
    for (unsigned count = 0; path[0].op && count < OP_LIMIT; count++) {
        uint64_t op = path[depth].op;
        uint64_t type = peek_unsigned(memory, op + layout->op.bits, 2) & OP_TYPE_MASK;
        if (depth > 0 && type == OP_TURNED_OFF &&
            peek_word(memory, op + layout->op.former_type) == layout->op_type.statement) {
            path[depth].statement = op;
        }
        if (position.is_return ? peek_word(memory, op + layout->op.next) == position.op &&
                                     type != layout->op_type.scope
                               : op == position.op) {
            return path[depth].statement;
        }
        if ((peek_unsigned(memory, op + layout->op.flags, 1) & OP_HAS_CHILDREN) &&
            depth + 1 < DEPTH_LIMIT) {
            path[depth + 1].op = peek_word(memory, op + layout->op.first);
            path[depth + 1].statement = path[depth].statement;
            depth++;
            continue;
        }
        while (depth > 0 && !(path[depth].op = next_sibling(perl, path[depth].op))) {
            depth--;
        }
        if (depth == 0) {
            return 0;
        }
    }
    return position.statement;
}

uint32_t perl_line_at(const struct perl *perl, struct perl_position position)
{
    uint64_t statement =
        position.op ? nearest_statement(perl, next_sibling(perl, position.statement), position) : 0;
    statement = statement ? statement : position.statement;
    return (uint32_t)peek_unsigned(perl->target->memory, statement + perl->layout.op.line, 4);
}

bool perl_is_outside(const struct perl *perl, uint64_t statement, uint64_t sub)
{
    const struct perl_layout *layout = &perl->layout;
    struct probe probe = {.memory = perl->target->memory};
    uint64_t root =
        probe_word(&probe, probe_word(&probe, sub + layout->value.body) + layout->sub.root);
    if (!layout->has_parents) {
        return !nearest_statement(perl, root, (struct perl_position){statement, .op = statement});
    }
    /* An op points to its next sibling, and the last of them to their parent. */
    uint64_t op = statement;
    for (unsigned count = 0; count < OP_LIMIT; count++) {
        uint64_t next = probe_word(&probe, op + layout->op.sibling);
        if (!next) {
            return !probe.failed && op != statement && op != root;
        }
        op = next;
    }
    return false;
}
