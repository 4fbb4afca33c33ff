/*
 * Has libgcc deliver an exception to two landing pads in turn (with -DONCE, to one), while the
 * stepper follows. The frames use alloca, so that each needs the right frame pointer to be unwound.
 */
#include "../arch/stepped.h"

#include <alloca.h>
#include <unwind.h>

#define KEPT __attribute__((noinline))
#define USE_ALLOCA() __asm__ volatile("" : : "r"(alloca(size)) : "memory")

static volatile size_t size = 24;
static struct _Unwind_Exception exception;

static void inner(void);

KEPT static void start_stepping(void)
{
    size++;
}

/* Called for each frame. The steps begin just before the first one that has a landing pad. */
static _Unwind_Reason_Code visit(int version, _Unwind_Action actions, _Unwind_Exception_Class class,
                                 struct _Unwind_Exception *thrown, struct _Unwind_Context *context,
                                 void *argument)
{
    (void)version, (void)actions, (void)class, (void)thrown;
    static int started;
    if (!started && _Unwind_GetRegionStart(context) == (_Unwind_Ptr)argument) {
        started = 1;
        call_stepped(start_stepping);
    }
    return _URC_NO_REASON;
}

static void go_on(const int *variable)
{
#ifdef ONCE
    _exit(0);
#endif
    size += (size_t)*variable;
}

static void finish(const int *status)
{
    _exit(*status);
}

KEPT static void thrower(void)
{
    USE_ALLOCA();
    _Unwind_ForcedUnwind(&exception, visit, (void *)inner);
    size++;
}

KEPT static void middle(void)
{
    USE_ALLOCA();
    thrower();
    size++;
}

KEPT static void inner(void)
{
    __attribute__((cleanup(go_on), unused)) int variable = 1;
    USE_ALLOCA();
    middle();
}

KEPT static void between(void)
{
    USE_ALLOCA();
    inner();
    size++;
}

KEPT static void outer(void)
{
    __attribute__((cleanup(finish), unused)) int status = 0;
    USE_ALLOCA();
    between();
}

int main(void)
{
    outer();
    return 1;
}
