/* Names WebAssembly frames. */
#pragma once

#include "runtime/v8/v8.h"

/* The WasmCode that holds `address`, in the module of the frame at `fp`; or zero. */
uint64_t v8_wasm_code_at(struct v8 *v8, uint64_t fp, uint64_t address);
void v8_describe_wasm(struct v8 *v8, const struct frame *physical, size_t index,
                      struct description *description);
