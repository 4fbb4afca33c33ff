/* hard CASE: gets into one of the stacks that unwinders find hard, and then blocks or crashes. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

/* The write after each call keeps it from becoming a jump. */
#define FRAME __attribute__((noinline, used)) static
#define CALL(call) ((call), sink++)

enum { SIDE_STACK_SIZE = 128 * 1024 };

static volatile unsigned sink;
static void (*volatile function_pointer)(void);

static void announce(void)
{
    sink += (unsigned)write(STDOUT_FILENO, "ready\n", strlen("ready\n"));
}

FRAME void block(void)
{
    announce();
    while (sink != UINT32_MAX) {
        pause();
    }
}

FRAME void blocking_handler(int signal)
{
    sink += (unsigned)signal;
    CALL(block());
}

FRAME void outer_handler(int signal)
{
    sink += (unsigned)signal;
    CALL(raise(SIGUSR1));
}

static void handle(int signal, void (*handler)(int), void *stack)
{
    if (stack) {
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = SIDE_STACK_SIZE}, NULL);
    }
    sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
}

FRAME void *raise_on(void *stack)
{
    handle(SIGUSR1, blocking_handler, stack);
    CALL(raise(SIGUSR1));
    return NULL;
}

/* A heap block, with a secret above the part that the signal frames use. */
static void *side_stack(void)
{
    static char *heap;
    heap = calloc(2, SIDE_STACK_SIZE);
    const char *reversed = "terces-paeh";
    for (size_t i = 0, length = strlen(reversed); heap && i < length; i++) {
        heap[SIDE_STACK_SIZE + 64 + i] = reversed[length - 1 - i];
    }
    return heap;
}

static void in_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, function, argument);
    pthread_join(thread, NULL);
}

FRAME void altstack_below(void)
{
    CALL(raise_on(side_stack()));
}

FRAME void altstack_above(void)
{
    char on_main_stack[SIDE_STACK_SIZE];
    in_thread(raise_on, on_main_stack);
}

FRAME void nested_signals(void)
{
    handle(SIGUSR1, blocking_handler, NULL);
    handle(SIGUSR2, outer_handler, NULL);
    CALL(raise(SIGUSR2));
}

FRAME void fiber_body(void)
{
    CALL(block());
}

FRAME void fiber(void)
{
    ucontext_t back;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = side_stack(), .ss_size = SIDE_STACK_SIZE};
    context.uc_link = &back;
    makecontext(&context, fiber_body, 0);
    swapcontext(&back, &context);
}

FRAME void *recurse(void *argument)
{
    volatile char room[40] = {0};
    if (sink != UINT32_MAX) {
        CALL(recurse(argument));
    }
    return room[0] ? NULL : argument;
}

FRAME void overflow(void)
{
    CALL(recurse(NULL));
}

FRAME void overflow_thread(void)
{
    in_thread(recurse, NULL);
}

FRAME void overflow_handled(void)
{
    handle(SIGSEGV, blocking_handler, side_stack());
    CALL(recurse(NULL));
}

FRAME void null_call(void)
{
    CALL(function_pointer());
}

FRAME void wild_call(void)
{
    static const uintptr_t nowhere = 0x1234567;
    void (*pointer)(void);
    memcpy(&pointer, &nowhere, sizeof(pointer));
    function_pointer = pointer;
    handle(SIGSEGV, blocking_handler, NULL);
    CALL(function_pointer());
}

FRAME _Noreturn void never_returns(void)
{
    block();
    abort();
}

FRAME void ends_with_call(void)
{
    never_returns();
}

FRAME void realigned(size_t size)
{
    _Alignas(256) volatile char aligned[256] = {1};
    volatile char *dynamic = alloca(size);
    dynamic[0] = aligned[0];
    CALL(block());
    sink += (unsigned)(dynamic[0] + aligned[0]);
}

FRAME void with_alloca(void)
{
    volatile char *dynamic = alloca(sink + 1000);
    dynamic[0] = 1;
    CALL(realigned(sink + 100));
    sink += (unsigned)dynamic[0];
}

FRAME void in_vdso(void)
{
    announce();
    for (struct timespec now; sink != UINT32_MAX;) {
        clock_gettime(CLOCK_MONOTONIC, &now);
    }
}

FRAME void smashed(void)
{
    volatile uintptr_t *return_address = (uintptr_t *)__builtin_dwarf_cfa() - 1;
    *return_address = 0;
    CALL(block());
}

/* In broken.s. */
void wrong_cfi(void (*callee)(void));
void stuck_cfi(void (*callee)(void));
void cyclic_frames(void (*callee)(void));

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
        void (*run_with)(void (*)(void));
    } cases[] = {
        {"altstack_below", altstack_below, NULL},
        {"altstack_above", altstack_above, NULL},
        {"nested_signals", nested_signals, NULL},
        {"fiber", fiber, NULL},
        {"overflow", overflow, NULL},
        {"overflow_thread", overflow_thread, NULL},
        {"overflow_handled", overflow_handled, NULL},
        {"null_call", null_call, NULL},
        {"wild_call", wild_call, NULL},
        {"ends_with_call", ends_with_call, NULL},
        {"with_alloca", with_alloca, NULL},
        {"in_vdso", in_vdso, NULL},
        {"smashed", smashed, NULL},
        {"wrong_cfi", NULL, wrong_cfi},
        {"stuck_cfi", NULL, stuck_cfi},
        {"cyclic_frames", NULL, cyclic_frames},
    };
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (size_t i = 0; argc == 2 && i < sizeof(cases) / sizeof(cases[0]); i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            CALL(cases[i].run ? cases[i].run() : cases[i].run_with(block));
        }
    }
    return EXIT_FAILURE;
}
