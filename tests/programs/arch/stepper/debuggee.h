/* A program that is run one instruction at a time: natively, or in qemu through its GDB stub. */
#pragma once

#include "arch/arch.h"

#include <sys/types.h>

struct debuggee {
    const struct arch *arch;
    struct memory memory;
    pid_t pid;
    int descriptor;
    /* Delivers the signal, unless it is zero. False once the program has ended. */
    bool (*step)(struct debuggee *debuggee, int signal_number);
    struct registers (*registers)(struct debuggee *debuggee);
};

/* Both run the command until it raises SIGINT. The emulator must listen on DEBUGGEE_SOCKET. */
void debuggee_start_native(struct debuggee *debuggee, char **command);
void debuggee_start_emulated(struct debuggee *debuggee, char **command);

#define DEBUGGEE_SOCKET "gdb.socket"
