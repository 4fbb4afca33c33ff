/*
 * Hashing the code of every module that has no build ID can cost more than the rest of a capture.
 * So a single live snapshot hashes each one's first page, and all of it only if a frame is there.
 */
#pragma once

#include "capture/capture.h"

void fingerprints_begin(struct capture *capture, struct module *module);
/* Once the threads are walked, and the target runs again. */
void fingerprints_finish(struct capture *capture);
