/* A wait in words, for the text format. */
#pragma once

#include "render/text_style.h"
#include "snapshot/snapshot.h"

struct wait_verb {
    const char *singular, *plural;
};

/* The two parts of `reads from 10.0.0.7:5432` or `waits for monitor Cache, held by "refresher"`. */
const struct wait_verb *wait_phrase_verb(const struct wait_info *wait);
void wait_phrase_write_object(struct pen pen, const struct snapshot *snapshot,
                              const struct wait_info *wait);

/* `thread 7 "main"`. The name may be NULL. */
void wait_phrase_write_identity(struct pen pen, const char *noun, int64_t id, const char *name);
/* What a sentence calls a task of this kind. */
const char *wait_phrase_noun(const char *kind);
