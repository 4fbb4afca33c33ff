/* What a solved graph says, for the top of the text format. Each writes whole lines, or nothing. */
#pragma once

#include "render/waits/graph.h"

/* A heading, and a line for each member. Long ones are cut short, unless `all`. */
void wait_summary_write_deadlock(struct pen pen, const struct wait_graph *graph,
                                 struct wait_deadlock deadlock, bool all);
/* `28 threads wait for monitor Cache, held by "refresher", which reads from 10.0.0.7:5432` */
void wait_summary_write_chains(struct pen pen, const struct wait_graph *graph, bool all);
