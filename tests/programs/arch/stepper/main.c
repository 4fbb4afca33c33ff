/*
 * stepper ARCHITECTURE native|emulated all|sp|unchecked COMMAND...
 *
 * Single-steps traced.c. At each instruction it adds a snapshot to steps.bt, just as btsnap makes
 * one, and the true stack to steps.txt. With "sp", a snapshot has only sp and pc, as for a thread
 * that is read without being stopped. With "unchecked", for a program that does more than call and
 * return, there is no true stack and there are no signals.
 */
#include "shadow.h"

#include "base/file.h"
#include "capture/maps.h"
#include "capture/modules.h"
#include "unit/check.h"

#include <fcntl.h>
#include <signal.h>

enum { STEPS_BETWEEN_SIGNALS = 211, FIRST_ARGUMENT = 4, TRUTH_SIZE_LIMIT = 4 * MIB };

struct stepper {
    struct debuggee debuggee;
    struct capture capture;
    struct interner paths;
    uint64_t known_registers;
};

static void read_layout(struct stepper *stepper)
{
    struct buffer text = {0};
    struct snapshot *snapshot = &stepper->capture.snapshot;
    snapshot->os = "linux";
    snapshot->source = "live";
    snapshot->command = "traced";
    snapshot->pid = stepper->debuggee.pid;
    CHECK(file_read_at(AT_FDCWD, "maps", &text));
    maps_parse(without_const(buffer_string(&text)), &stepper->paths, &snapshot->mappings);
    CHECK(file_read_at(AT_FDCWD, "auxv", &text));
    struct auxiliary_vector auxiliary =
        auxiliary_vector_parse(buffer_bytes(&text), snapshot->arch->encoding);
    modules_from_mappings(&stepper->capture, &auxiliary);
    buffer_deinit(&text);
}

static void take_snapshot(struct stepper *stepper, struct registers registers)
{
    struct capture *capture = &stepper->capture;
    struct error error;
    capture_begin(capture, true);
    if (!capture->snapshot.delta) {
        read_layout(stepper);
    }
    registers.known &= stepper->known_registers;
    capture->snapshot.threads.count = 0;
    VECTOR_PUSH(&capture->snapshot.threads,
                (struct thread){.tid = stepper->debuggee.pid, .registers = registers});
    capture_refresh(capture);
    CHECK(capture_still_target(capture, &error));
}

static void run_to_entry(struct debuggee *debuggee)
{
    struct buffer text = {0};
    CHECK(file_read_at(AT_FDCWD, "entry", &text));
    uint64_t entry = strtoull(buffer_string(&text), NULL, 16);
    buffer_deinit(&text);
    while (debuggee->registers(debuggee).values[debuggee->arch->pc] != entry) {
        CHECK(debuggee->step(debuggee, 0));
    }
}

static void follow(struct stepper *stepper)
{
    struct shadow shadow;
    FILE *truth = fopen("steps.txt", "w");
    CHECK(truth);
    run_to_entry(&stepper->debuggee);
    shadow_start(&shadow, &stepper->debuggee);
    for (unsigned steps = 1;; steps += !shadow.signal_depth) {
        CHECK(ftell(truth) < TRUTH_SIZE_LIMIT);
        shadow_print(&shadow, truth);
        take_snapshot(stepper, shadow.now);
        bool signals = steps % STEPS_BETWEEN_SIGNALS == 0 && !shadow.signal_depth;
        if (!stepper->debuggee.step(&stepper->debuggee, !signals    ? 0
                                                        : steps % 2 ? SIGUSR1
                                                                    : SIGALRM)) {
            break;
        }
        shadow_follow(&shadow, signals);
    }
    CHECK(fclose(truth) == 0);
}

static void follow_unchecked(struct stepper *stepper)
{
    struct debuggee *debuggee = &stepper->debuggee;
    run_to_entry(debuggee);
    do {
        take_snapshot(stepper, debuggee->registers(debuggee));
    } while (debuggee->step(debuggee, 0));
}

int main(int argc, char **argv)
{
    CHECK(argc > FIRST_ARGUMENT);
    const struct arch *arch = arch_by_name(argv[1]);
    CHECK(arch);
    struct stepper stepper = {
        .debuggee = {.arch = arch, .memory.encoding = arch->encoding},
        .known_registers = strcmp(argv[3], "sp") == 0
                               ? REGISTER_BIT(arch->sp) | REGISTER_BIT(arch->pc)
                               : UINT64_MAX,
    };
    if (strcmp(argv[2], "native") == 0) {
        debuggee_start_native(&stepper.debuggee, argv + FIRST_ARGUMENT);
    } else {
        debuggee_start_emulated(&stepper.debuggee, argv + FIRST_ARGUMENT);
    }

    struct snapshot_options options = {.sampling = true};
    struct run run = {.options = &options};
    struct error error;
    run.finder = finder_new(&options.files, &run.notices);
    CHECK(output_open(&run.output, "steps.bt", NULL, 0, &error));
    capture_init(&stepper.capture, &run, arch, &stepper.debuggee.memory);
    (strcmp(argv[3], "unchecked") == 0 ? follow_unchecked : follow)(&stepper);
    CHECK(output_close(&run.output, true, &error));

    capture_deinit(&stepper.capture);
    interner_deinit(&stepper.paths);
    finder_free(run.finder);
    notices_deinit(&run.notices);
    return 0;
}
