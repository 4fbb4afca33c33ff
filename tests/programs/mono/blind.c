/* Native code that nothing can unwind: it has no tables, and hides where it was called from. */
#include <stdio.h>
#include <unistd.h>

void wait_here(void);

void wait_here(void)
{
    puts("ready");
    fflush(stdout);
    for (;;) {
        pause();
    }
}

__asm__(".text\n"
        ".globl wait_blindly\n"
        "wait_blindly:\n"
        "    xor %ebp, %ebp\n"
        "    lea -256(%rsp), %rax\n"
        "    and $-16, %rax\n"
        "    mov %rax, %rsp\n"
        "    call wait_here@PLT\n"
        "    ud2\n");
