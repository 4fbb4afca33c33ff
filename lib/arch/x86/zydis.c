#include "arch/x86/zydis.h"

#include "sonames.h"

#include <pthread.h>

struct zydis_library zydis;

static void load_once(void)
{
    const struct library_function functions[] = {
        LIBRARY_FUNCTION(zydis, ZydisDecoderInit),
        LIBRARY_FUNCTION(zydis, ZydisDecoderDecodeInstruction),
        LIBRARY_FUNCTION(zydis, ZydisDecoderDecodeOperands),
        LIBRARY_FUNCTION(zydis, ZydisRegisterGetLargestEnclosing),
        LIBRARY_FUNCTION(zydis, ZydisFormatterInit),
        LIBRARY_FUNCTION(zydis, ZydisFormatterSetProperty),
        LIBRARY_FUNCTION(zydis, ZydisFormatterFormatInstruction),
    };
    zydis.loaded = library_load(SONAME_ZYDIS, functions, COUNT_OF(functions), &zydis.error);
    if (zydis.loaded) {
        zydis.ZydisDecoderInit(&zydis.decoder_32, ZYDIS_MACHINE_MODE_LEGACY_32,
                               ZYDIS_STACK_WIDTH_32);
        zydis.ZydisDecoderInit(&zydis.decoder_64, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    }
}

bool zydis_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return zydis.loaded;
}

bool zydis_decode(const struct arch *arch, struct bytes code, ZydisDecodedInstruction *decoded,
                  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT])
{
    const ZydisDecoder *decoder =
        arch->encoding.word_size == 8 ? &zydis.decoder_64 : &zydis.decoder_32;
    ZydisDecoderContext context;
    return ZYAN_SUCCESS(zydis.ZydisDecoderDecodeInstruction(decoder, &context, code.data, code.size,
                                                            decoded)) &&
           ZYAN_SUCCESS(zydis.ZydisDecoderDecodeOperands(decoder, &context, decoded, operands,
                                                         decoded->operand_count));
}

unsigned zydis_slot(const struct arch *arch, ZydisRegister name)
{
    static const uint8_t dwarf_order[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    name = zydis.ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (name < ZYDIS_REGISTER_RAX || name > ZYDIS_REGISTER_R15) {
        return REGISTER_NONE;
    }
    unsigned number = name - ZYDIS_REGISTER_RAX;
    return arch->encoding.word_size == 8 ? dwarf_order[number] : number;
}
