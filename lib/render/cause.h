/* The cause of a crash, for people and for scripts. */
#pragma once

#include "render/json_writer.h"
#include "snapshot/snapshot.h"

/* The member "cause", if there is one. */
void cause_write_json(struct json_writer *json, const struct cause *cause);
