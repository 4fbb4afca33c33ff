/* The input is a DWARF expression, run at both word sizes. */
#include "unwind/expression.h"
#include "fuzz.h"
#include "helpers/sample_step.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sample_step sample;
    struct step *step = sample_step_init(&sample);
    uint64_t value = SAMPLE_STACK;
    expression_evaluate((struct bytes){data, size}, step, &value, &value);
    struct arch narrow = *step->arch;
    narrow.encoding = (struct encoding){.word_size = sizeof(uint32_t), .big_endian = true};
    step->arch = &narrow;
    expression_evaluate((struct bytes){data, size}, step, NULL, &value);
    return 0;
}
