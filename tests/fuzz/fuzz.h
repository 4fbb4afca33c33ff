/* What libFuzzer calls. */
#pragma once

#include "base/common.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
