/* The cases that are hard to bring about in a real process, on snapshots built by hand. */
#include "render/render.h"
#include "unit/check.h"

extern const struct format format_text, format_json, format_folded;

static void begin(struct stream_reader *reader)
{
    *reader = (struct stream_reader){
        .snapshot = {.pid = 7,
                     .simultaneous = true,
                     .stages = 1U << STAGE_UNWIND | 1U << STAGE_RUNTIME | 1U << STAGE_SYMBOLS}};
}

static const char *rendered(struct stream_reader *reader, const struct format *format)
{
    static struct buffer text;
    struct render render;
    struct error error;
    render_init(&render, (struct render_options){.format = format}, NULL);
    CHECK(render_read_snapshot(&render, reader, &error) && render_finish(&render, &error));
    text.count = 0;
    buffer_append(&text, render.out.items, render.out.count);
    render_deinit(&render);
    return buffer_string(&text);
}

static struct managed_site method(const char *function, uint32_t line)
{
    return (struct managed_site){.kind = "java",
                                 .tier = "c2",
                                 .function = function,
                                 .signature = "()",
                                 .file = "A.java",
                                 .line = line,
                                 .bytecode_offset = 17,
                                 .native_offset = OFFSET_UNKNOWN};
}

static void test_managed_frames(void)
{
    struct frame frames[] = {
        {.pc = 0x10, .sp = 0x100, .kind = KIND_NATIVE, .via = "registers", .flags = FRAME_BAD_PC},
        {.pc = 0x20, .sp = 0x200, .kind = "java", .via = "hotspot"},
        {.pc = 0x30, .sp = 0x300, .kind = "java", .via = "scan", .flags = FRAME_AFTER_GAP},
    };
    const struct managed_value values[] = {{VALUE_ARGUMENT, "text", "string", "\"a\nb\""},
                                           {VALUE_SLOT, "opcode", NULL, "invokevirtual"}};
    struct managed_frame managed[] = {
        {1, MANAGED_INLINED | MANAGED_APPROXIMATE, method("A.in;ner 2", 3), .lock_count = 0},
        {1, 0, method("A.outer", 0), values, .value_count = COUNT_OF(values)},
    };
    struct stream_reader reader;
    begin(&reader);
    VECTOR_PUSH(&reader.snapshot.threads,
                (struct thread){.tid = 8,
                                .name = "short",
                                .stack = {frames, COUNT_OF(frames), "future-reason"},
                                .managed = {.name = "full name",
                                            .holds = "gil",
                                            .holds_title = "the GIL",
                                            .frames = managed,
                                            .count = COUNT_OF(managed)}});
    CHECK_STRING(rendered(&reader, &format_text),
                 "Process 7  1 thread\n\n"
                 "Thread 8 \"full name\"  holds the GIL\n"
                 "  #0   0x10 [bad pc]\n"
                 "* #1   A.in;ner 2() [inlined] [approximate]  java c2  A.java:3\n"
                 "* #2   A.outer()                             java c2  A.java bytecode 0x11\n"
                 "           argument text: string = \"a\\x0ab\"\n"
                 "           slot opcode = invokevirtual\n"
                 "       ... frames may be missing here\n"
                 "* #3   [java]                                java     0x30  [found by scanning]\n"
                 "       stack cut short (future-reason)\n");
    CHECK_STRING(rendered(&reader, &format_folded),
                 "[incomplete: future-reason];[java]_[j];[missing frames];A.outer_[j];"
                 "A.in:ner_2_[i];0x10 1\n");
    const char *json = rendered(&reader, &format_json);
    CHECK(strstr(json, "\"inlined\":true,\"approximate\":true,\"via\":\"hotspot\"}"));
    CHECK(strstr(json, "\"sp\":\"0x200\",\"flags\":[],\"variables\":[{\"name\":\"text\",\"role\":"
                       "\"argument\",\"type\":\"string\",\"value\":\"\\\"a\\\\x0ab\\\"\"}],"
                       "\"slots\":[{\"name\":\"opcode\",\"value\":\"invokevirtual\"}]}"));
    CHECK(strstr(json, "\"flags\":[\"after-gap\"]"));
    snapshot_deinit(&reader.snapshot);
}

static void test_only_cycles_are_deadlocks(void)
{
    /* 1 waits behind the cycle 4, 2, 3; 5 for itself; 6 for a thread that is gone; 7 for 6. */
    static const int64_t owners[] = {4, 3, 4, 2, 5, 99, 6};
    struct stream_reader reader;
    begin(&reader);
    for (size_t index = 0; index < COUNT_OF(owners); index++) {
        VECTOR_PUSH(&reader.snapshot.threads,
                    (struct thread){.tid = (int64_t)index + 1,
                                    .stack.end = END_COMPLETE,
                                    .managed.wait = {.kind = "mutex", .owner = owners[index]}});
    }
    CHECK(strstr(rendered(&reader, &format_json),
                 "\"deadlocks\":[{\"threads\":[2,3,4],\"certain\":true},"
                 "{\"threads\":[5],\"certain\":true}],"));
    snapshot_deinit(&reader.snapshot);
}

static void test_irregular_overflow_keeps_both_ends(void)
{
    static struct frame frames[5000];
    for (size_t index = 0; index < COUNT_OF(frames); index++) {
        frames[index] = (struct frame){.pc = 0x10000 + index, .kind = KIND_NATIVE};
    }
    struct stream_reader reader;
    begin(&reader);
    VECTOR_PUSH(&reader.snapshot.threads,
                (struct thread){.tid = 1, .stack = {frames, COUNT_OF(frames), END_COMPLETE}});
    const char *text = rendered(&reader, &format_text);
    CHECK(strstr(text, "* #0     0x10000\n"));
    CHECK(strstr(text, "* #191   0x100bf\n         ... 4744 frames not shown: --all shows them\n"
                       "* #4936  0x11348\n"));
    CHECK(strstr(text, "* #4999  0x11387\n"));
    snapshot_deinit(&reader.snapshot);
}

static void test_long_parameter_lists_are_elided(void)
{
    static const struct source_frame chain[] = {
        {"pool::take(std::function<void (int)> const&, std::chrono::seconds) const", "a.cc", 1, 0},
        {"(anonymous namespace)::a_name_that_is_long_without_any_parameters", "a.cc", 2, 0},
    };
    struct frame frame = {.pc = 0x10, .kind = KIND_NATIVE, .flags = FRAME_INTERRUPTED};
    struct stream_reader reader;
    begin(&reader);
    snapshot_add_symbol(&reader.snapshot, frame.pc, (struct symbol){chain, COUNT_OF(chain), 0});
    VECTOR_PUSH(&reader.snapshot.threads, (struct thread){.stack = {&frame, 1, END_COMPLETE}});
    CHECK(strstr(rendered(&reader, &format_text), " pool::take(" ELLIPSIS ") const [inlined] "));
    CHECK(strstr(rendered(&reader, &format_text), chain[1].function));
    CHECK(strstr(rendered(&reader, &format_json), chain[0].function));
    snapshot_deinit(&reader.snapshot);
}

int main(void)
{
    test_managed_frames();
    test_long_parameter_lists_are_elided();
    test_only_cycles_are_deadlocks();
    test_irregular_overflow_keeps_both_ends();
    return 0;
}
