/* Damaged and mixed compressed members, read in small pieces. */
#include "base/file.h"
#include "base/input.h"
#include "fuzz.h"
#include "unit/check.h"

#include <sys/mman.h>

enum { PIECE_SIZE = 1000, PIECE_LIMIT = 1000 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int descriptor = memfd_create("input", 0);
    CHECK(file_write_all(descriptor, data, size));
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
    struct input input;
    struct error error;
    if (input_open(&input, path, &error)) {
        uint8_t piece[PIECE_SIZE];
        for (size_t i = 0; i < PIECE_LIMIT && input_read(&input, piece, sizeof(piece), &error) > 0;
             i++) {
        }
        input_close(&input);
    }
    return 0;
}
