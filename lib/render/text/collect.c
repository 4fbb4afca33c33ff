/* Turns the threads and tasks of a snapshot into members of the report. */
#include "render/tasks.h"
#include "render/text/cells.h"
#include "render/text/report.h"
#include "render/text/stack.h"
#include "render/waits/phrase.h"

enum { REGISTERS_PER_LINE = 4, LISTED_AWAITED = 4 };

struct collector {
    struct text_report *report;
    struct render *render;
    const struct snapshot *snapshot;
    struct pen pen; /* on the report's scratch buffer, which is empty between uses */
    uint32_t process;
};

static uint32_t keep_text(struct collector *collector)
{
    struct text_report *report = collector->report;
    uint32_t number = interner_add(&report->texts, buffer_bytes(&report->scratch));
    report->scratch.count = 0;
    return number;
}

static uint32_t keep_word(struct collector *collector, const char *word)
{
    pen_name(collector->pen, "", word);
    return keep_text(collector);
}

static uint32_t number_places(struct collector *collector)
{
    struct render *render = collector->render;
    VECTOR_RESERVE(&render->numbers, render->calls.count);
    for (size_t call = 0; call < render->calls.count; call++) {
        render->numbers.items[call] = render_site(render, call)->place;
    }
    return interner_add(&collector->report->stack_places,
                        (struct bytes){(const uint8_t *)render->numbers.items,
                                       render->calls.count * sizeof(uint32_t)});
}

static void summarize_body(struct collector *collector, struct text_body *body)
{
    struct render *render = collector->render;
    const struct site *telling = NULL;
    enum frame_owner best = OWNER_PLATFORM;
    body->is_complete = true;
    for (size_t call = 0; call < render->calls.count; call++) {
        const struct site *site = render_site(render, call);
        if (site->content.flags & SITE_MARK) {
            body->is_complete = false;
            continue;
        }
        enum frame_owner owner = text_cells_of(render, call)->owner;
        if (!telling || owner < best) {
            telling = site;
            best = owner;
        }
    }
    body->has_application = best != OWNER_PLATFORM;
    if (telling) {
        text_stack_append_function(collector->pen.out, telling);
        body->summary = text_report_keep(collector->report);
    }
}

/* For `render->calls`. Most stacks are one of a few, and are written only once. */
static uint32_t find_body(struct collector *collector, struct text_stack_options options)
{
    struct text_report *report = collector->report;
    struct render *render = collector->render;
    uint32_t places = number_places(collector);
    uint32_t key[] = {places, options.is_waiting};
    buffer_append(&report->scratch, key, sizeof(key));
    bool is_written = text_stack_has_details(render, options);
    if (is_written) {
        text_stack_write(&report->rows, render, options, &report->scratch);
    }
    uint32_t number = interner_add(&report->body_keys, buffer_bytes(&report->scratch));
    report->scratch.count = 0;
    if (number == report->bodies.count) {
        struct text_body body = {.places = places};
        if (is_written) {
            body.text = interner_string(&report->body_keys, number) + sizeof(key);
        } else {
            text_stack_write(&report->rows, render, options, &report->scratch);
            body.text = text_report_keep(report);
        }
        summarize_body(collector, &body);
        VECTOR_PUSH(&report->bodies, body);
    }
    return number;
}

static uint32_t find_look(struct text_report *report, struct text_look look)
{
    uint32_t key[] = {look.body,  look.noun,        look.status,
                      look.extra, look.is_internal, look.crashed};
    uint32_t number = interner_add(&report->look_keys, (struct bytes){(uint8_t *)key, sizeof(key)});
    if (number == report->looks.count) {
        VECTOR_PUSH(&report->looks, look);
    }
    return number;
}

static struct text_wait describe_wait(struct collector *collector, const struct wait_info *wait)
{
    if (!wait || !wait->kind) {
        return (struct text_wait){0};
    }
    wait_phrase_write_object((struct pen){collector->pen.out, false}, collector->snapshot, wait);
    return (struct text_wait){wait_phrase_verb(wait), keep_text(collector)};
}

static void write_status(struct pen pen, const struct thread *thread)
{
    const char *state = thread->crashed ? "crashed" : thread->state;
    pen_name(pen, "  ", state);
    pen_name(pen, state ? " in " : "  in ", thread->syscall);
    /* Only where the system call says too little. */
    if (text_equal(state, "disk-sleep")) {
        pen_name(pen, " at ", thread->wchan);
    }
    pen_name(pen, state || thread->syscall ? ", " : "  ", thread->managed.state);
    if (thread->managed.holds) {
        pen_begin(pen, STYLE_WARNING);
        const char *title = thread->managed.holds_title;
        pen_name(pen, "  holds ", title ? title : thread->managed.holds);
        pen_end(pen);
    }
}

static void write_registers(struct pen pen, const struct arch *arch,
                            const struct registers *registers)
{
    unsigned shown = 0;
    for (unsigned slot = 0; slot < arch->register_count; slot++) {
        if (registers_has(registers, slot)) {
            buffer_printf(pen.out, "  %4s 0x", arch->register_names[slot]);
            buffer_append_hex(pen.out, registers_get(registers, slot),
                              2U * arch->encoding.word_size);
            buffer_append_string(pen.out, ++shown % REGISTERS_PER_LINE == 0 ? "\n" : "");
        }
    }
    buffer_append_string(pen.out, shown % REGISTERS_PER_LINE == 0 ? "" : "\n");
}

static void write_extra_lines(struct collector *collector, const struct thread *thread)
{
    const struct render_options *options = &collector->render->options;
    struct pen pen = collector->pen;
    /* A note says why a stack may lack something. */
    if (thread->note && (options->all || options->registers || !thread_is_complete(thread))) {
        pen_begin(pen, STYLE_DIM);
        pen_name(pen, "  note: ", thread->note);
        pen_end_line(pen);
    }
    if (options->registers && collector->snapshot->arch) {
        write_registers(pen, collector->snapshot->arch, &thread->registers);
    }
}

static struct text_history *find_history(struct collector *collector, const struct thread *thread)
{
    struct text_report *report = collector->report;
    const struct snapshot *snapshot = collector->snapshot;
    uint64_t key[] = {(uint64_t)snapshot->pid, snapshot->start_time, (uint64_t)thread->tid};
    void **slot =
        map_slot(&report->histories, bytes_hash((struct bytes){(uint8_t *)key, sizeof(key)}));
    *slot = *slot ? *slot : ARENA_NEW(&report->history_arena, struct text_history, 1);
    return *slot;
}

static struct text_member describe_thread(struct collector *collector, const struct thread *thread)
{
    struct text_member member = {.id = thread->tid, .look = TEXT_NONE};
    if (!render_select(collector->render, collector->snapshot, thread)) {
        return member;
    }
    bool is_running = text_equal(thread->state, "running");
    struct text_stack_options options = {.snapshot = collector->snapshot,
                                         .thread = thread,
                                         .is_waiting = !thread->crashed && !is_running &&
                                                       (thread->state || thread->syscall)};
    struct text_look look = {.body = find_body(collector, options),
                             .is_running = is_running,
                             .crashed = thread->crashed};
    look.noun = keep_word(collector, "thread");
    look.state = keep_word(collector, thread->state);
    write_status(collector->pen, thread);
    look.status = keep_text(collector);
    write_extra_lines(collector, thread);
    look.extra = keep_text(collector);

    member.look = find_look(collector->report, look);
    /* Kept once, however many samples the thread has. */
    const char *name =
        text_report_text(collector->report, keep_word(collector, thread_name(thread)));
    member.name = *name ? name : NULL;
    member.wait = describe_wait(collector, thread_wait(thread));
    member.cpu_time = thread->cpu_time;
    /* Two dumps with one pid may be of different processes. */
    member.history = collector->snapshot->start_time ? find_history(collector, thread) : NULL;
    return member;
}

static void update_history(const struct text_report *report, const struct text_member *member,
                           uint64_t time)
{
    struct text_history *history = member->history;
    if (history && history->time != time) {
        history->time = time;
        uint32_t places = report->bodies.items[report->looks.items[member->look].body].places;
        history->has_moved |= history->snapshot_count++ > 0 && history->places != places;
        history->places = places;
    }
}

static void add_threads(struct collector *collector)
{
    struct text_report *report = collector->report;
    const struct snapshot *snapshot = collector->snapshot;
    size_t known = snapshot->delta ? report->carried.count : 0;
    report->carried.count = 0;
    VECTOR_RESERVE(&report->carried, snapshot->threads.count);
    report->carried.count = snapshot->threads.count;
    for (size_t index = 0; index < snapshot->threads.count; index++) {
        const struct thread *thread = &snapshot->threads.items[index];
        struct text_member *member = &report->carried.items[index];
        if (index >= known || !thread->carried || member->id != thread->tid) {
            *member = describe_thread(collector, thread);
        }
        member->process = collector->process;
        member->thread_index = (uint32_t)index;
        member->task = NULL;
        if (member->look != TEXT_NONE) {
            update_history(report, member, snapshot->time);
        }
    }
}

static void label_thread(struct collector *collector, const struct task *task)
{
    const struct snapshot *snapshot = collector->snapshot;
    const struct thread *thread = snapshot_find_thread(snapshot, task->thread);
    if (thread) {
        wait_phrase_write_identity(collector->pen, task->kind, (int64_t)task->id, task->name);
        collector->report->carried.items[thread - snapshot->threads.items].task =
            text_report_keep(collector->report);
    }
}

static struct text_wait describe_awaited(struct collector *collector, const struct task *task)
{
    static const struct wait_verb verb = {"awaits", "await"};
    const struct task_details *details = task_details(task);
    struct pen pen = {collector->pen.out, false};
    size_t count = details->awaited_count;
    size_t listed = collector->render->options.all ? count : min_u64(count, LISTED_AWAITED);
    if (count > 1) {
        buffer_printf(pen.out, "%s of %zu tasks: ", task->flags & TASK_AWAITS_ANY ? "any" : "all",
                      count);
    }
    for (size_t index = 0; index < listed; index++) {
        const struct task *other =
            task_list_find(&collector->snapshot->tasks, details->awaited[index]);
        buffer_append_string(pen.out, index > 0 ? ", " : count == 1 ? "task " : "");
        pen_identity(pen, (int64_t)details->awaited[index], other ? other->name : NULL);
    }
    buffer_append_string(pen.out, listed < count ? ", ..." : "");
    return (struct text_wait){&verb, keep_text(collector)};
}

static void write_labels(struct pen pen, const struct task_details *details)
{
    for (size_t index = 0; index < details->label_count; index++) {
        pen_name(pen, index == 0 ? "  labels: " : ", ", details->labels[index].key);
        pen_name(pen, "=", details->labels[index].value);
    }
    buffer_append_string(pen.out, details->label_count > 0 ? "\n" : "");
}

static uint32_t find_task_look(struct collector *collector, const struct task *task)
{
    struct render *render = collector->render;
    const struct task_list *tasks = &collector->snapshot->tasks;
    if (!render_select_stack(render, collector->snapshot, task_stack(tasks, task))) {
        return TEXT_NONE;
    }
    struct text_stack_options options = {.snapshot = collector->snapshot,
                                         .thread = task_stack(tasks, task),
                                         .is_waiting = task->wait_reason || task->wait};
    struct text_look look = {.body = find_body(collector, options),
                             .is_task = true,
                             .is_internal = task->flags & TASK_INTERNAL};
    look.noun = keep_word(collector, wait_phrase_noun(task->kind));
    pen_name(collector->pen, "  ", task->state);
    pen_name(collector->pen, task->state ? ", " : "  ", task->wait_reason);
    look.status = keep_text(collector);
    write_labels(collector->pen, task_details(task));
    if (task_origin(tasks, task)) {
        merger_merge(&render->merger, collector->snapshot, task_origin(tasks, task),
                     &render->calls);
        text_stack_write_creator(render, collector->pen);
    }
    look.extra = keep_text(collector);
    return find_look(collector->report, look);
}

static bool look_alike(const struct task *left, const struct task *right)
{
    return left->origin == right->origin && text_equal(left->kind, right->kind) &&
           text_equal(left->state, right->state) &&
           text_equal(left->wait_reason, right->wait_reason) && !left->wait == !right->wait &&
           !((left->flags ^ right->flags) & TASK_INTERNAL) &&
           task_details(left)->label_count + task_details(right)->label_count == 0;
}

/* How the last task with a stack was described. The next one is mostly alike. */
struct described_stack {
    const struct task *task;
    uint32_t look;
    struct text_wait wait;
};

static void add_task(struct collector *collector, const struct task *task,
                     struct described_stack *last)
{
    if (!last->task || !look_alike(last->task, task)) {
        last->look = find_task_look(collector, task);
    }
    if (last->look != TEXT_NONE && task_details(task)->awaited_count > 0) {
        last->wait = describe_awaited(collector, task);
    } else if (last->look != TEXT_NONE) {
        bool is_known = last->task && last->task->wait == task->wait &&
                        task_details(last->task)->awaited_count == 0 && last->wait.verb;
        last->wait = is_known ? last->wait : describe_wait(collector, task->wait);
    } else {
        last->wait = (struct text_wait){0};
    }
    last->task = task;
    if (last->look != TEXT_NONE) {
        const char *name = text_report_printable(collector->report, task->name);
        VECTOR_PUSH(&collector->report->pending, (struct text_member){.id = (int64_t)task->id,
                                                                      .name = name,
                                                                      .process = collector->process,
                                                                      .look = last->look,
                                                                      .thread_index = TEXT_NONE,
                                                                      .wait = last->wait});
    }
}

static void add_tasks(struct collector *collector)
{
    const struct task_list *tasks = &collector->snapshot->tasks;
    AUTO_FREE struct described_stack *stacks =
        allocate_zeroed(tasks->stacks.count, sizeof(*stacks));
    VECTOR_RESERVE(&collector->report->pending, tasks->count);
    for (const struct task *task = tasks->items; task < tasks->items + tasks->count; task++) {
        if (task->thread) {
            label_thread(collector, task);
        } else if (render_wants_task(collector->render, task)) {
            add_task(collector, task, &stacks[task->stack]);
        }
    }
}

void text_report_add(struct text_report *report, struct render *render,
                     const struct snapshot *snapshot)
{
    report->scratch.count = 0;
    struct collector collector = {report,
                                  render,
                                  snapshot,
                                  {&report->scratch, render->options.color},
                                  text_report_add_process(report, render, snapshot)};
    report->snapshot_count++;
    report->weight = snapshot_weight(snapshot);
    VECTOR_PUSH(&report->capture_starts, report->pending.count);
    add_threads(&collector);
    if (snapshot->tasks.count > 0) {
        add_tasks(&collector);
    }
    VECTOR_PUSH(&report->capture_starts, report->pending.count);
    for (size_t index = 0; index < report->carried.count; index++) {
        if (report->carried.items[index].look != TEXT_NONE) {
            VECTOR_PUSH(&report->pending, report->carried.items[index]);
        }
    }
}
