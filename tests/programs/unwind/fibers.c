/*
 * fibers context|wiped|wiped-noreturn: blocks on a makecontext fiber, or in a function whose return
 * address has been zeroed: one that returns, on a fiber; or one that does not, on the main stack.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

enum { STACK_SIZE = 128 * 1024 };

static volatile int sink;

KEPT static void stop(void)
{
    sink += raise(SIGABRT);
}

KEPT static void fiber_body(void)
{
    stop();
    sink++;
}

KEPT static void wiped(void)
{
    ((void *volatile *)__builtin_frame_address(0))[1] = NULL;
    stop();
    sink++;
}

KEPT _Noreturn static void wiped_noreturn(void)
{
    ((void *volatile *)__builtin_frame_address(0))[1] = NULL;
    stop();
    abort();
}

int main(int argc, char **argv)
{
    if (argc < 2 || strcmp(argv[1], "wiped-noreturn") == 0) {
        wiped_noreturn();
    }
    static char stack[STACK_SIZE];
    ucontext_t fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    makecontext(&fiber, strcmp(argv[1], "wiped") == 0 ? wiped : fiber_body, 0);
    return setcontext(&fiber);
}
