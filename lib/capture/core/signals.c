#include "capture/core/signals.h"

enum { NAMED_SIGNAL_COUNT = 32, LINUX_SI_KERNEL = 0x80 };

static const char *const linux_names[NAMED_SIGNAL_COUNT] = {
    NULL,   "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1",
    "SEGV", "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN",
    "TTOU", "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "IO",   "PWR",  "SYS",
};

static const char *const macos_names[NAMED_SIGNAL_COUNT] = {
    NULL,   "HUP", "INT",  "QUIT", "ILL",    "TRAP", "ABRT",  "EMT",  "FPE",  "KILL", "BUS",
    "SEGV", "SYS", "PIPE", "ALRM", "TERM",   "URG",  "STOP",  "TSTP", "CONT", "CHLD", "TTIN",
    "TTOU", "IO",  "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "INFO", "USR1", "USR2",
};

bool signals_set_fatal(struct snapshot *snapshot, uint32_t number)
{
    if (number >= NAMED_SIGNAL_COUNT) {
        snapshot->signal = arena_printf(&snapshot->arena, "SIG%" PRIu32, number);
        return true;
    }
    const char *name = (strcmp(snapshot->os, "macos") == 0 ? macos_names : linux_names)[number];
    if (!name || strcmp(name, "STOP") == 0) {
        return false;
    }
    snapshot->signal = arena_printf(&snapshot->arena, "SIG%s", name);
    return true;
}

void signals_set_linux_fault(struct snapshot *snapshot, int32_t code, uint64_t address)
{
    static const char *const faults[] = {"SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGTRAP"};
    /* For a signal that a process sent, the same bytes hold its pid and uid. */
    if (!snapshot->signal || code <= 0 || (code >= LINUX_SI_KERNEL && address == 0)) {
        return;
    }
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        if (strcmp(snapshot->signal, faults[i]) == 0) {
            snapshot->fault_address = address;
            snapshot->has_fault_address = true;
        }
    }
}
