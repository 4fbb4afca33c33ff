/*
 * The kernel saves the vector registers in a signal frame, and string functions leave pieces of
 * the heap in them. No walk reads them, so a snapshot that keeps no values has them zeroed.
 */
#pragma once

#include "capture/capture.h"

/* For a thread that has been walked. */
void signal_frames_erase_vectors(struct capture *capture, const struct thread *thread);
