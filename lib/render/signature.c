#include "render/signature.h"

#include "base/text.h"
#include "render/application.h"
#include "render/cause.h"

enum { SIGNATURE_DEPTH = 5, RECURSION_WINDOW = 256, RECURSION_THRESHOLD = 4 };

/* The calls that led to the crash, and the names chosen from them so far. */
struct signature {
    const struct sites *sites;
    const struct call *calls;
    size_t call_count;
    const char *names[SIGNATURE_DEPTH];
    size_t count;
};

typedef bool site_test(const struct site_content *site);

static const struct site *site_of(const struct signature *signature, size_t call)
{
    return sites_at(signature->sites, signature->calls[call].site);
}

static const char *name_of(const struct site *site)
{
    /* An address outside every module differs from run to run. */
    return site->content.source.function || site->content.source.module ? site->label : "?";
}

static void add_name(struct signature *signature, const char *name)
{
    for (size_t index = 0; index < signature->count; index++) {
        if (strcmp(signature->names[index], name) == 0) {
            return;
        }
    }
    signature->names[signature->count++] = name;
}

static void add_frames(struct signature *signature, site_test *is_wanted)
{
    for (size_t call = 0; call < signature->call_count && signature->count < SIGNATURE_DEPTH;
         call++) {
        const struct site *site = site_of(signature, call);
        if (is_wanted(&site->content)) {
            add_name(signature, name_of(site));
            /* What calls it varies with the C library, not with the bug. */
            if (strcmp(site->label, "main") == 0) {
                return;
            }
        }
    }
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Any call of a runaway recursion may be the one that overflows, so name the cycle, sorted. */
static void add_recursion(struct signature *signature)
{
    const char *names[RECURSION_WINDOW];
    size_t count = 0;
    for (size_t call = 0; call < signature->call_count && count < RECURSION_WINDOW; call++) {
        if (site_is_application(&site_of(signature, call)->content)) {
            names[count++] = name_of(site_of(signature, call));
        }
    }
    qsort(names, count, sizeof(*names), compare_names);
    for (size_t index = 0;
         index + RECURSION_THRESHOLD <= count && signature->count < SIGNATURE_DEPTH; index++) {
        if (strcmp(names[index], names[index + RECURSION_THRESHOLD - 1]) == 0) {
            add_name(signature, names[index]);
        }
    }
}

static bool is_outside_platform(const struct site_content *site)
{
    return !(site->flags & (SITE_MARK | SITE_BAD_PC | SITE_TAIL_CALL)) && !site_is_platform(site);
}

/* The ways in which a program ends itself say nothing of why it did. */
static bool is_outside_abort(const struct site_content *site)
{
    static const char *const words[] = {"raise",  "abort",        "_kill",
                                        "assert", "libc_message", "gsignal"};
    bool found = (site->flags & SITE_MARK) != 0;
    for (size_t index = 0; site->source.function && index < COUNT_OF(words); index++) {
        found |= strstr(site->source.function, words[index]) != NULL;
    }
    return !found;
}

/* One call into a third party's library may fail in many ways: the innermost frame tells which. */
static void add_library_frame(struct signature *signature)
{
    for (size_t call = 0; call < signature->call_count; call++) {
        const struct site *site = site_of(signature, call);
        if (is_outside_platform(&site->content)) {
            add_name(signature, name_of(site));
            return;
        }
    }
}

/* Where a stream has no cause, an abort under a signal frame is taken for a crash handler's. */
static size_t first_call(const struct snapshot *snapshot, const struct sites *sites,
                         const struct calls *calls)
{
    size_t first = cause_find_call(&snapshot->cause, calls);
    if (first < calls->count) {
        return first;
    }
    for (first = calls->count; !snapshot->cause.kind && first > 0; first--) {
        if (sites_at(sites, calls->items[first - 1].site)->content.flags & SITE_SIGNAL) {
            return text_equal(snapshot->signal, "SIGABRT") ? first : 0;
        }
    }
    return 0;
}

void signature_append(struct buffer *out, const struct snapshot *snapshot,
                      const struct sites *sites, const struct calls *calls)
{
    const struct cause *cause = &snapshot->cause;
    const char *signal = cause->signal ? cause->signal : snapshot->signal;
    const char *kind = cause->kind && strcmp(cause->kind, CAUSE_SIGNAL) != 0 ? cause->kind
                       : signal                                              ? signal
                                                                             : "crash";
    text_append_printable(out, bytes_of_string(kind));
    if (calls->count == 0) {
        return;
    }
    size_t first = first_call(snapshot, sites, calls);
    struct signature signature = {
        .sites = sites, .calls = calls->items + first, .call_count = calls->count - first};
    if (strcmp(kind, CAUSE_STACK_OVERFLOW) == 0) {
        add_recursion(&signature);
    }
    if (signature.count == 0) {
        add_library_frame(&signature);
        size_t library_count = signature.count;
        add_frames(&signature, site_is_application);
        if (signature.count == library_count) {
            add_frames(&signature, library_count > 0 ? is_outside_platform : is_outside_abort);
        }
    }
    for (size_t index = 0; index < signature.count; index++) {
        buffer_append_string(out, index == 0 ? " in " : " < ");
        buffer_append_string(out, signature.names[index]);
    }
}
