/* Writes numbers as a cursor reads them, for the tables that libdwarf is shown. */
#pragma once

#include "base/buffer.h"

void encode_uleb128(struct buffer *buffer, uint64_t value);
void encode_sleb128(struct buffer *buffer, int64_t value);
/* Overwrites `size` bytes, 1 to 8. */
void encode_unsigned_at(char *place, uint64_t value, size_t size, bool big_endian);
void encode_unsigned(struct buffer *buffer, uint64_t value, size_t size, bool big_endian);
