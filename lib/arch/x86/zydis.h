/* Zydis, the x86 decoder, which is loaded on first use. */
#pragma once

#include "arch/arch.h"
#include "base/library.h"

#include <Zydis/Zydis.h>

extern struct zydis_library {
    LIBRARY_MEMBER(ZydisDecoderInit);
    LIBRARY_MEMBER(ZydisDecoderDecodeInstruction);
    LIBRARY_MEMBER(ZydisDecoderDecodeOperands);
    LIBRARY_MEMBER(ZydisRegisterGetLargestEnclosing);
    LIBRARY_MEMBER(ZydisFormatterInit);
    LIBRARY_MEMBER(ZydisFormatterSetProperty);
    LIBRARY_MEMBER(ZydisFormatterFormatInstruction);
    ZydisDecoder decoder_32, decoder_64;
    bool loaded;
    struct error error; /* why not */
} zydis;

/* Nothing else here may be used unless this has returned true. */
bool zydis_load(void);
bool zydis_decode(const struct arch *arch, struct bytes code, ZydisDecodedInstruction *decoded,
                  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]);
/* The slot that a general register is, or is a part of; REGISTER_NONE for any other. */
unsigned zydis_slot(const struct arch *arch, ZydisRegister name);
