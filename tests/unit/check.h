/* Assertions for the unit tests. The first failure ends the program. */
#pragma once

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check_true(condition, #condition, __FILE__, __LINE__)
#define CHECK_EQUAL(actual, expected)                                                              \
    check_equal((uint64_t)(actual), (uint64_t)(expected), #actual, __FILE__, __LINE__)
#define CHECK_STRING(actual, expected) check_string(actual, expected, #actual, __FILE__, __LINE__)

static inline void check_true(bool condition, const char *text, const char *file, int line)
{
    if (!condition) {
        fprintf(stderr, "%s:%d: %s is false\n", file, line, text);
        abort();
    }
}

static inline void check_equal(uint64_t actual, uint64_t expected, const char *text,
                               const char *file, int line)
{
    if (actual != expected) {
        fprintf(stderr, "%s:%d: %s is %#" PRIx64 ", not %#" PRIx64 "\n", file, line, text, actual,
                expected);
        abort();
    }
}

static inline void check_string(const char *actual, const char *expected, const char *text,
                                const char *file, int line)
{
    if (!actual || strcmp(actual, expected) != 0) {
        fprintf(stderr, "%s:%d: %s is \"%s\", not \"%s\"\n", file, line, text,
                actual ? actual : "(null)", expected);
        abort();
    }
}
