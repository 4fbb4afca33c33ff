/* Ranges and the recorder, against a plain array that models the same memory. */
#include "check.h"
#include "memory/recorder.h"

enum { BASE = 0x7000, SIZE = 3 * MEMORY_PAGE_SIZE, ROUNDS = 2000 };

static uint8_t noise[2 * SIZE];

static size_t random_below(size_t limit)
{
    static uint64_t counter;
    counter++;
    return bytes_hash((struct bytes){(const uint8_t *)&counter, sizeof(counter)}) % limit;
}

static struct range random_range(void)
{
    size_t offset = random_below(SIZE);
    size_t size = 1 + random_below(min_u64(SIZE - offset, random_below(8) ? 40 : SIZE));
    return (struct range){BASE + offset, size, RANGE_BYTES, noise + random_below(SIZE)};
}

struct model {
    uint8_t bytes[SIZE];
    bool known[SIZE];
};

static void model_add(struct model *model, struct range range)
{
    memcpy(model->bytes + (range.address - BASE), range.data, range.size);
    memset(model->known + (range.address - BASE), true, range.size);
}

static void check_read(struct memory *memory, const struct model *model, struct range range)
{
    static uint8_t actual[SIZE];
    size_t offset = range.address - BASE;
    bool whole = !memchr(model->known + offset, false, range.size);
    CHECK_EQUAL(memory_fetch(memory, range.address, actual, range.size),
                whole ? MEMORY_OK : MEMORY_NOT_CAPTURED);
    CHECK(!whole || memcmp(actual, model->bytes + offset, range.size) == 0);
}

static void later_ranges_win(void)
{
    static struct model model;
    struct ranges ranges;
    ranges_init(&ranges, LITTLE_ENDIAN_64);
    for (int round = 0; round < ROUNDS; round++) {
        struct range range = random_range();
        ranges_add(&ranges, range);
        model_add(&model, range);
        check_read(&ranges.memory, &model, range);
        check_read(&ranges.memory, &model, random_range());
    }
    ranges_deinit(&ranges);
}

/* A reader of each delta has exactly the bytes that were read, with their last values. */
static void recorder_keeps_what_was_read(void)
{
    static uint8_t target[SIZE];
    static uint8_t scratch[SIZE];
    static struct model model;
    struct memory source = memory_of_bytes(BASE, (struct bytes){target, SIZE}, LITTLE_ENDIAN_64);
    struct recorder recorder;
    struct ranges reader;
    struct arena copies = {0};
    recorder_init(&recorder, &source);
    recorder.keeps_history = true;
    ranges_init(&reader, LITTLE_ENDIAN_64);
    for (int round = 0; round < ROUNDS; round++) {
        recorder_next(&recorder, round > 0);
        struct range change = random_range();
        memcpy(target + (change.address - BASE), change.data, change.size);
        struct range read = random_range();
        read.size = min_u64(read.size, 20);
        read.data = target + (read.address - BASE);
        if (round % 2) {
            CHECK(memory_read(&recorder.memory, read.address, scratch, read.size));
        } else {
            recorder_copy_block(&recorder, read.address, read.size);
        }
        CHECK(memory_read(&recorder.unrecorded, BASE, scratch, SIZE));
        bool had_it = memory_equals(&reader.memory, read.address, read.data, read.size);
        model_add(&model, read);

        const struct range_list *written = recorder_finish(&recorder);
        CHECK_EQUAL(written->count == 0, had_it);
        for (size_t i = 0; i < written->count; i++) {
            struct range range = written->items[i];
            range.data = arena_copy(&copies, range.data, range.size);
            ranges_add(&reader, range);
        }
        check_read(&reader.memory, &model, read);
        check_read(&reader.memory, &model, random_range());
    }
    recorder_deinit(&recorder);
    ranges_deinit(&reader);
    arena_deinit(&copies);
}

int main(void)
{
    for (size_t i = 0; i < sizeof(noise); i++) {
        noise[i] = (uint8_t)random_below(256);
    }
    later_ranges_win();
    recorder_keeps_what_was_read();
    return 0;
}
