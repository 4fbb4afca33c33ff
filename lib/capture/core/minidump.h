/* The parts of the reader of minidumps, as Breakpad and Crashpad write them on macOS and Linux. */
#pragma once

#include "capture/core/core.h"

enum minidump_stream {
    MINIDUMP_THREADS = 3,
    MINIDUMP_MODULES = 4,
    MINIDUMP_MEMORY = 5,
    MINIDUMP_EXCEPTION = 6,
    MINIDUMP_SYSTEM = 7,
    MINIDUMP_MEMORY_64 = 9,
    MINIDUMP_PROCESS = 15,
    MINIDUMP_REGIONS = 16,
    MINIDUMP_THREAD_NAMES = 24,
    MINIDUMP_LINUX_STATUS = 0x47670004,
    MINIDUMP_LINUX_AUXILIARY = 0x47670008,
    MINIDUMP_LINUX_MAPS = 0x47670009,
};

struct minidump {
    struct core *core;
    struct cursor directory;
    struct arena scratch;
    bool is_macos;
};

/* A copy in `scratch`; failed if the dump has no such stream. */
struct cursor minidump_stream(struct minidump *dump, enum minidump_stream type);
/* The entries of a stream that opens with their count. */
struct cursor minidump_list(struct minidump *dump, enum minidump_stream type, size_t entry_size);
/* Reads a size and an offset, and notes that the dump should hold that part. */
struct extent minidump_location(struct minidump *dump, struct cursor *cursor);
/* The UTF-16 string at `offset`, as UTF-8 in the snapshot's arena. */
const char *minidump_string(struct minidump *dump, uint64_t offset);

/* Sets `is_macos`, and begins the core. */
bool minidump_read_system(struct minidump *dump, struct error *error);
/* With their stacks, names and the exception. */
bool minidump_read_threads(struct minidump *dump, struct error *error);
/* The stored ranges and the mappings. */
void minidump_read_memory(struct minidump *dump);
