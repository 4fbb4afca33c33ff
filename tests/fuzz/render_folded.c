/* Folded text, into each profile format. */
#include "fuzz/fuzz.h"
#include "render/folded_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (const struct format *const *format = render_formats; *format; format++) {
        if ((*format)->write_snapshot || (*format)->write_records) {
            continue;
        }
        struct render render;
        struct error error;
        struct render_options options = {
            .format = *format, .reverse = size & 1, .by_thread = size & 2};
        render_init(&render, options, NULL);
        if (size & 4) {
            render.options.baseline = "baseline";
            render.reading_baseline = true;
            folded_input_parse(&render, (struct bytes){data, size / 2}, &error);
            render.reading_baseline = false;
        }
        if (folded_input_parse(&render, (struct bytes){data, size}, &error)) {
            render_finish(&render, &error);
        }
        render_deinit(&render);
    }
    return 0;
}
