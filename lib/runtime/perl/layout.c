#include "runtime/perl/layout.h"

#define ROW(member, name, ...)                                                                     \
    LAYOUT_BUILT_IN(offsetof(struct perl_layout, member), name, __VA_ARGS__)

static const struct layout_field fields[] = {
    /* intrpvar.h, in each of the releases below */
    ROW(interpreter.op, "PerlInterpreter.Iop", {20, 8}),
    ROW(interpreter.statement, "PerlInterpreter.Icurcop", {20, 208}, {22, 216}, {26, 224},
        {34, 208}),
    ROW(interpreter.stack, "PerlInterpreter.Icurstackinfo", {20, 224}, {22, 232}, {26, 240},
        {34, 224}),
    ROW(interpreter.jump, "PerlInterpreter.Itop_env", {20, 824}, {22, 920}, {26, 896}, {30, 776},
        {34, 760}, {38, 776}),
    /* cop.h */
    ROW(stack.contexts, "PERL_SI.si_cxstack", {20, 8}),
    ROW(stack.previous, "PERL_SI.si_prev", {20, 16}),
    ROW(stack.top, "PERL_SI.si_cxix", {20, 32}),
    ROW(stack.capacity, "PERL_SI.si_cxmax", {20, 36}),
    ROW(stack.type, "PERL_SI.si_type", {20, 40}, {32, 44}),
    ROW(context.size, "sizeof(PERL_CONTEXT)", {20, 80}, {22, 88}, {26, 96}, {32, 104}),
    ROW(context.type, "PERL_CONTEXT.cx_type", {20, 0}),
    ROW(context.statement, "PERL_CONTEXT.blk_oldcop", {20, 8}, {26, 16}),
    ROW(context.return_op, "PERL_CONTEXT.blk_sub.retop", {20, 32}, {26, 48}),
    ROW(context.sub, "PERL_CONTEXT.blk_sub.cv", {20, 40}, {26, 64}, {32, 72}),
    ROW(context.old_depth, "PERL_CONTEXT.blk_sub.olddepth", {20, 64}, {26, 72}, {32, 80}),
    ROW(context_type.sub, "CXt_SUB", {20, 8}, {26, 9}),
    ROW(context_type.format, "CXt_FORMAT", {20, 9}, {26, 10}),
    ROW(context_type.eval, "CXt_EVAL", {20, 10}, {26, 11}),
    ROW(context_type.defer, "CXt_DEFER", {36, 13}),
    ROW(op.line, "COP.cop_line", {20, 36}),
    ROW(op.file, "COP.cop_file", {20, 48}),
    /* op.h, opnames.h */
    ROW(op.next, "OP.op_next", {20, 0}),
    ROW(op.sibling, "OP.op_sibparent", {20, 8}),
    ROW(op.former_type, "OP.op_targ", {20, 24}),
    ROW(op.bits, "OP.op_type", {20, 32}),
    ROW(op.flags, "OP.op_flags", {20, 34}),
    ROW(op.first, "UNOP.op_first", {20, 40}),
    ROW(op_type.statement, "OP_NEXTSTATE", {20, 184}, {22, 193}, {26, 195}, {38, 198}, {42, 202}),
    ROW(op_type.scope, "OP_SCOPE", {20, 189}, {22, 198}, {26, 200}, {38, 203}, {42, 207}),
    /* sv.h, hv.h */
    ROW(value.body, "SV.sv_any", {20, 0}),
    ROW(value.flags, "SV.sv_flags", {20, 12}),
    ROW(sub.package, "XPVCV.xcv_stash", {20, 32}),
    ROW(sub.root, "XPVCV.xcv_root_u", {20, 48}),
    ROW(sub.glob, "XPVCV.xcv_gv_u", {20, 56}),
    ROW(sub.flags, "XPVCV.xcv_flags", {20, 92}),
    ROW(sub.depth, "XPVCV.xcv_depth", {20, 96}),
    /* In 5.20 only a lexical sub is without a glob, and the flag for that is the only one. */
    ROW(sub.lexical_flag, "CVf_LEXICAL", {20, 0x8000}, {22, 0x10000}),
    ROW(glob.name, "XPVGV.xiv_u", {20, 32}),
    ROW(glob.package, "XPVGV.xnv_u", {20, 40}),
    ROW(package.buckets, "SV.sv_u", {20, 16}),
    ROW(package.last_bucket, "XPVHV.xhv_max", {20, 24}),
    ROW(package.extra, "xpvhv_with_aux.xhv_aux", {36, 32}),
    ROW(package.name, "xpvhv_aux.xhv_name_u", {20, 0}),
    ROW(package.name_count, "xpvhv_aux.xhv_name_count", {20, 28}),
    ROW(key.length, "HEK.hek_len", {20, 4}),
    ROW(key.bytes, "HEK.hek_key", {20, 8}),
};

enum { FIRST_WITH_PARENTS = 26 };
static const char versions[] = {20, 22, 26, 30, 32, 34, 36, 38, 40, 42, 44};

bool perl_layout_init(struct perl_layout *layout, unsigned version)
{
    struct error error;
    layout->has_parents = version >= FIRST_WITH_PARENTS;
    return memchr(versions, (int)version, sizeof(versions)) &&
           layout_fill(layout, fields, COUNT_OF(fields), (struct layout_source){.version = version},
                       &error);
}
