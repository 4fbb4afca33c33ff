/*
 * Reads short functions to learn what they do with their arguments, without running them. Only
 * moves, sums and loads of whole words are followed; any other result is unknown.
 */
#pragma once

#include "arch/faults.h"

enum { EVALUATION_RESULT_LIMIT = 4 };

struct evaluation_results {
    uint64_t values[EVALUATION_RESULT_LIMIT]; /* each once */
    size_t count;
};

/*
 * What `function(argument)` may return. Both ways are followed at each branch, and one that reads
 * unmapped memory is dropped. False if any other cannot be followed, or writes outside its stack.
 * `step` supplies the architecture, memory and mappings.
 */
bool evaluate_getter(const struct step *step, uint64_t function, uint64_t argument,
                     struct evaluation_results *results);

/*
 * The first arguments of the call that `step->callee` is in, where `function` has kept them in a
 * saved register or on its stack; zero for the others. The way there must have no branch.
 */
void evaluate_arguments(const struct step *step, uint64_t function,
                        uint64_t arguments[TRACKED_ARGUMENT_COUNT]);
