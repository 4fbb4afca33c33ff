/* Runs btsnap -c on some bytes. The formats share this, and each has a target for its own seeds. */
#pragma once

#include "base/file.h"
#include "capture/sources.h"
#include "unit/check.h"

#include <sys/mman.h>

static inline void snapshot_core_bytes(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int descriptor = memfd_create("core", 0);
    CHECK(file_write_all(descriptor, data, size));
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
    /* The seed scripts leave the dumps' own files here. */
    struct snapshot_options options = {.dumps = {&(const char *){path}, 1, 1},
                                       .files = {.executable = "program", .sysroot = "root"}};
    struct run run = {.options = &options};
    struct error error;
    unsetenv("DEBUGINFOD_URLS");
    run.finder = finder_new(&options.files, &run.notices);
    CHECK(output_open(&run.output, "/dev/null", NULL, 0, &error));
    struct input input;
    bool opened = input_open(&input, path, &error);
    output_close(&run.output, opened && snapshot_dump(&run, &input, &error), &error);
    if (opened) {
        input_close(&input);
    }
    finder_free(run.finder);
    notices_deinit(&run.notices);
}
