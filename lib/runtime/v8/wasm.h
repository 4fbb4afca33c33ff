/* Names WebAssembly frames. */
#pragma once

#include "runtime/v8/v8.h"

void v8_describe_wasm(struct v8 *v8, const struct frame *physical, size_t index,
                      struct description *description);
