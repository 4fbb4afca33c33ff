#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Through a copy, so that a caller may quote the previous message. */
static PRINTF_LIKE(2, 0) void format_message(struct error *error, const char *format,
                                             va_list arguments)
{
    struct error formatted;
    vsnprintf(formatted.message, sizeof(formatted.message), format, arguments);
    *error = formatted;
}

bool error_set(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    format_message(error, format, arguments);
    va_end(arguments);
    return false;
}

bool error_set_errno(struct error *error, const char *format, ...)
{
    const char *reason = strerror(errno);
    va_list arguments;
    va_start(arguments, format);
    format_message(error, format, arguments);
    va_end(arguments);
    return error_set(error, "%s: %s", error->message, reason);
}

void notices_add(struct notices *notices, const char *format, ...)
{
    struct error notice;
    va_list arguments;
    va_start(arguments, format);
    format_message(&notice, format, arguments);
    va_end(arguments);
    interner_add(&notices->texts, bytes_of_string(notice.message));
}

void notices_truncate(struct notices *notices, size_t count)
{
    struct interner kept = {0};
    for (size_t i = 0; i < count; i++) {
        interner_add(&kept, notices->texts.strings.items[i]);
    }
    interner_deinit(&notices->texts);
    notices->texts = kept;
}

void notices_deinit(struct notices *notices)
{
    interner_deinit(&notices->texts);
    *notices = (struct notices){0};
}
