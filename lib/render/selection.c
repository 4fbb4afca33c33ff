/* --thread, --match, --only and --fail-on. */
#include "render/render.h"
#include "render/text_style.h"

#include <stdio.h>

static bool pattern_matches(const regex_t *pattern, const char *text)
{
    return text && regexec(pattern, text, 0, NULL, 0) == 0;
}

static bool has_matching_call(struct render *render)
{
    for (size_t index = 0; index < render->calls.count; index++) {
        struct site *site = render_site(render, index);
        if (site->matches == VERDICT_UNKNOWN) {
            const regex_t *pattern = render->options.frame_pattern;
            bool matches = pattern_matches(pattern, site->label) ||
                           pattern_matches(pattern, site->content.source.function);
            site->matches = matches ? VERDICT_YES : VERDICT_NO;
        }
        if (site->matches == VERDICT_YES) {
            return true;
        }
    }
    return false;
}

bool render_select_calls(struct render *render)
{
    if (render->options.frame_pattern && !has_matching_call(render)) {
        return false;
    }
    if (render->options.only == ONLY_ANY) {
        render->has_selected = true;
        return true;
    }
    struct calls *calls = &render->calls;
    size_t kept = 0;
    bool has_frames = false;
    for (size_t index = 0; index < calls->count; index++) {
        unsigned flags = render_site(render, index)->content.flags;
        bool is_wanted = !(flags & SITE_MARK) &&
                         ((flags & SITE_MANAGED) != 0) == (render->options.only == ONLY_MANAGED);
        has_frames |= is_wanted;
        if (is_wanted || (flags & SITE_MARK)) {
            calls->items[kept++] = calls->items[index];
        }
    }
    calls->count = kept;
    render->has_selected |= has_frames;
    return has_frames;
}

/* An id counts only as a whole: a pattern that is meant for names would hit its digits. */
static bool id_matches(const regex_t *pattern, int64_t id, bool in_hexadecimal)
{
    char text[sizeof("-9223372036854775808")];
    snprintf(text, sizeof(text), in_hexadecimal ? "0x%" PRIx64 : "%" PRId64, id);
    regmatch_t match;
    return regexec(pattern, text, 1, &match, 0) == 0 && match.rm_so == 0 && !text[match.rm_eo];
}

bool render_matches_identity(const struct render *render, const char *name, int64_t id)
{
    const regex_t *pattern = render->options.thread_pattern;
    return !pattern || pattern_matches(pattern, name) || id_matches(pattern, id, false) ||
           (id_is_address(id) && id_matches(pattern, id, true));
}

void render_add_finding(struct render *render, enum finding finding, const char *what)
{
    if ((render->options.fail_on & finding) && !render->reading_baseline) {
        notices_add(&render->notices, "--fail-on: found %s", what);
        render->notices.finding = true;
    }
}

bool render_select(struct render *render, const struct snapshot *snapshot,
                   const struct thread *thread)
{
    return render_matches_identity(render, thread_name(thread), thread->tid) &&
           render_select_stack(render, snapshot, thread);
}

bool render_select_stack(struct render *render, const struct snapshot *snapshot,
                         const struct thread *thread)
{
    merger_merge(&render->merger, snapshot, thread, &render->calls);
    if (!render_select_calls(render)) {
        return false;
    }
    if (!thread_is_complete(thread)) {
        render_add_finding(render, FINDING_INCOMPLETE, "an incomplete stack");
    }
    return true;
}
