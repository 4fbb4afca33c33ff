/* Tells the application's own code from that of libraries and runtimes. */
#pragma once

#include "render/sites.h"

/*
 * Judges by the frame's module, source file and name, so it is a guess: code that is not known to
 * be a library's counts as the application's. Marks, stubs and bad addresses do not.
 */
bool site_is_application(const struct site_content *site);
/*
 * Whether it belongs to the language's own runtime or standard library, such as libc or
 * `java.base`. A frame that is neither that nor the application's is a third party's.
 */
bool site_is_platform(const struct site_content *site);
