/* Unwinds and describes a JVM's snapshot in which memory, registers and tables are damaged. */
#include "runtime/runtime.h"
#include "stream/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed);

enum { FRAME_LIMIT = 4 * KIB, DAMAGE_LIMIT = 24 };

static void read_snapshot(struct snapshot *snapshot)
{
    struct notices notices = {0};
    struct arena arena = {0};
    struct target target = target_of_snapshot(snapshot, &notices);
    struct unwinder *unwinder = unwinder_new(&target);
    struct runtime_set runtimes;
    runtime_set_init(&runtimes, &target, unwinder);
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        struct thread *thread = &snapshot->threads.items[i];
        struct unwind_options options = {METHODS_DEFAULT, FRAME_LIMIT};
        thread->stack = unwinder_walk(unwinder, thread, options, &arena);
        runtime_set_describe(&runtimes, thread, (struct describe_options){.slots = true}, &arena);
    }
    runtime_set_deinit(&runtimes);
    unwinder_free(unwinder);
    arena_deinit(&arena);
    notices_deinit(&notices);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct stream_reader reader;
    struct error error;
    stream_reader_init_bytes(&reader, (struct bytes){data, size}, STREAM_MEMORY | STREAM_REGISTERS);
    if (stream_reader_next(&reader, &error) == STREAM_SNAPSHOT && reader.snapshot.arch) {
        read_snapshot(&reader.snapshot);
    }
    stream_reader_deinit(&reader);
    return 0;
}

/* Changes bytes in place, since inserting one would only break the record around it. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit UNUSED, unsigned seed)
{
    enum { FLIP, EXTREME, COPY_WORD, KIND_COUNT };
    if (size <= sizeof(uint64_t)) {
        return size;
    }
    size_t span = size - sizeof(uint64_t);
    for (int count = 1 + rand_r(&seed) % DAMAGE_LIMIT; count > 0; count--) {
        uint8_t *at = data + (size_t)rand_r(&seed) % span;
        switch (rand_r(&seed) % KIND_COUNT) {
        case FLIP:
            *at ^= (uint8_t)(1U << rand_r(&seed) % 8);
            break;
        case EXTREME:
            memset(at, rand_r(&seed) % 2 ? 0xff : 0, (size_t)1 << rand_r(&seed) % 4);
            break;
        default:
            memmove(at, data + (size_t)rand_r(&seed) % span, sizeof(uint64_t));
        }
    }
    return size;
}
