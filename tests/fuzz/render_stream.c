/* A damaged stream, into each format. Whatever it holds, no control character may come out. */
#include "base/text.h"
#include "fuzz/fuzz.h"
#include "render/render.h"

static void check_printable(struct bytes output)
{
    for (size_t index = 0; index < output.size; index++) {
        if (output.data[index] < ' ' && output.data[index] != '\n') {
            abort();
        }
    }
    if (!text_is_utf8(output)) {
        abort();
    }
}

static void render_stream(struct bytes stream, struct render_options options)
{
    struct render render;
    struct stream_reader reader;
    struct error error;
    render_init(&render, options, NULL);
    stream_reader_init_bytes(&reader, stream, render_parts(&render));
    while (stream_reader_next(&reader, &error) == STREAM_SNAPSHOT &&
           render_read_snapshot(&render, &reader, &error)) {
    }
    render_finish(&render, &error);
    if (!options.format->is_binary) {
        check_printable(buffer_bytes(&render.out));
    }
    stream_reader_deinit(&reader);
    render_deinit(&render);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes stream = {data, size};
    for (const struct format *const *format = render_formats; *format; format++) {
        render_stream(stream, (struct render_options){.format = *format, .by_thread = true});
        if ((*format)->options & TAKES_GROUP) {
            render_stream(stream, (struct render_options){.format = *format, .group = true});
            render_stream(stream, (struct render_options){.format = *format, .registers = true});
        }
    }
    return 0;
}
