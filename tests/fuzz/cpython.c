/* The CPython and pthread readers, on the memory of an unwound stream. */
#include "runtime/replay.h"
#include "stream/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct stream_reader reader;
    struct error error;
    struct notices notices = {0};
    struct replay replay = {.target.notices = &notices};
    stream_reader_init_bytes(&reader, (struct bytes){data, size}, STREAM_EVERYTHING);
    while (stream_reader_next(&reader, &error) == STREAM_SNAPSHOT &&
           replay_begin(&replay, &reader.snapshot, &error)) {
        replay_describe(&replay, (struct describe_options){0});
    }
    replay_deinit(&replay);
    stream_reader_deinit(&reader);
    notices_deinit(&notices);
    return 0;
}
