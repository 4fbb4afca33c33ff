#include "runtime/perl/layout.h"

#define ROW(member, name, ...)                                                                     \
    LAYOUT_BUILT_IN(offsetof(struct perl_layout, member), name, __VA_ARGS__)

static const struct layout_field fields[] = {
    /* intrpvar.h, 5.36, 5.40 and 5.44 */
    ROW(interpreter.op, "PerlInterpreter.Iop", {36, 8}),
    ROW(interpreter.statement, "PerlInterpreter.Icurcop", {36, 208}),
    ROW(interpreter.stack, "PerlInterpreter.Icurstackinfo", {36, 224}),
    ROW(interpreter.jump, "PerlInterpreter.Itop_env", {36, 760}, {40, 776}),
    /* cop.h */
    ROW(stack.contexts, "PERL_SI.si_cxstack", {36, 8}),
    ROW(stack.previous, "PERL_SI.si_prev", {36, 16}),
    ROW(stack.top, "PERL_SI.si_cxix", {36, 32}),
    ROW(stack.capacity, "PERL_SI.si_cxmax", {36, 36}),
    ROW(stack.type, "PERL_SI.si_type", {36, 44}),
    ROW(context.size, "sizeof(PERL_CONTEXT)", {36, 104}),
    ROW(context.type, "PERL_CONTEXT.cx_type", {36, 0}),
    ROW(context.statement, "PERL_CONTEXT.blk_oldcop", {36, 16}),
    ROW(context.return_op, "PERL_CONTEXT.blk_sub.retop", {36, 48}),
    ROW(context.sub, "PERL_CONTEXT.blk_sub.cv", {36, 72}),
    ROW(context.old_depth, "PERL_CONTEXT.blk_sub.olddepth", {36, 80}),
    ROW(op.line, "COP.cop_line", {36, 36}),
    ROW(op.file, "COP.cop_file", {36, 48}),
    /* op.h, opnames.h */
    ROW(op.next, "OP.op_next", {36, 0}),
    ROW(op.sibling, "OP.op_sibparent", {36, 8}),
    ROW(op.former_type, "OP.op_targ", {36, 24}),
    ROW(op.bits, "OP.op_type", {36, 32}),
    ROW(op.flags, "OP.op_flags", {36, 34}),
    ROW(op.first, "UNOP.op_first", {36, 40}),
    ROW(op_type.statement, "OP_NEXTSTATE", {36, 195}, {40, 198}, {44, 202}),
    ROW(op_type.scope, "OP_SCOPE", {36, 200}, {40, 203}, {44, 207}),
    /* sv.h, hv.h */
    ROW(value.body, "SV.sv_any", {36, 0}),
    ROW(value.flags, "SV.sv_flags", {36, 12}),
    ROW(sub.package, "XPVCV.xcv_stash", {36, 32}),
    ROW(sub.root, "XPVCV.xcv_root_u", {36, 48}),
    ROW(sub.glob, "XPVCV.xcv_gv_u", {36, 56}),
    ROW(sub.flags, "XPVCV.xcv_flags", {36, 92}),
    ROW(sub.depth, "XPVCV.xcv_depth", {36, 96}),
    ROW(glob.name, "XPVGV.xiv_u", {36, 32}),
    ROW(glob.package, "XPVGV.xnv_u", {36, 40}),
    ROW(package.name, "xpvhv_with_aux.xhv_aux.xhv_name_u", {36, 32}),
    ROW(package.name_count, "xpvhv_with_aux.xhv_aux.xhv_name_count", {36, 60}),
    ROW(key.length, "HEK.hek_len", {36, 4}),
    ROW(key.bytes, "HEK.hek_key", {36, 8}),
};

bool perl_layout_init(struct perl_layout *layout, unsigned version)
{
    struct error error;
    return (version == 36 || version == 40 || version == 44) &&
           layout_fill(layout, fields, COUNT_OF(fields), (struct layout_source){.version = version},
                       &error);
}
