/*
 * The arguments and locals of native frames, the frames that tail calls removed, and source lines.
 * docs/variables.md says what is shown. Each thread is a job for a worker, which has the snapshot
 * from its fork and sends back text.
 */
#pragma once

#include "symbol/variables/reader.h"

/* Sets `native` for each thread that is not carried. Their frames must have symbols already. */
void variables_add(struct session *session, struct snapshot *snapshot);

/* One job, apart from the workers: appends the frames of the reader's thread. */
void variables_encode_thread(struct variable_reader *reader, struct buffer *result);
void variables_decode_thread(struct bytes bytes, struct arena *arena, struct thread *thread);
