#include "cli/inputs.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static void let_writer_finish(UNUSED int signal)
{
}

bool inputs_is_pipe(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 &&
           (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

static void survive_first_interrupt(void)
{
    struct sigaction action;
    if (inputs_is_pipe(STDIN_FILENO) && sigaction(SIGINT, NULL, &action) == 0 &&
        action.sa_handler == SIG_DFL) {
        action = (struct sigaction){.sa_handler = let_writer_finish,
                                    .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
        sigaction(SIGINT, &action, NULL);
    }
}

enum outcome { VISITED, INPUT_FAILED, RUN_FAILED };

static enum outcome visit_path(const char *path, input_visitor *visit, void *context,
                               struct error *error)
{
    if (strcmp(path, "-") == 0) {
        if (isatty(STDIN_FILENO)) {
            error_set(error, "no input: name a file, or pipe in a stream from btsnap");
            return RUN_FAILED;
        }
        survive_first_interrupt();
    }
    struct input input;
    if (!input_open(&input, path, error)) {
        return INPUT_FAILED;
    }
    enum outcome outcome = visit(context, &input, error) ? VISITED
                           : input.damaged               ? INPUT_FAILED
                                                         : RUN_FAILED;
    input_close(&input);
    return outcome;
}

bool inputs_visit(const char *const *paths, size_t count, input_visitor *visit, void *context,
                  struct error *error)
{
    bool failed = false;
    enum outcome outcome = VISITED;
    for (size_t i = 0; i < max_u64(count, 1) && outcome != RUN_FAILED; i++) {
        struct error latest;
        outcome = visit_path(count > 0 ? paths[i] : "-", visit, context, &latest);
        if (outcome != VISITED) {
            if (failed) {
                cli_message("%s", error->message);
            }
            *error = latest;
            failed = true;
        }
    }
    return !failed;
}
