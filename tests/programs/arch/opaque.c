/* Waits under a function that keeps no frame pointer, and whose frame no analysis can size. */
#include <stdio.h>
#include <unistd.h>

void call_opaquely(int (*callback)(void), long size);

__asm__(".text\n"
        "call_opaquely:\n"
        "    shl $4, %rsi\n"
        "    sub %rsi, %rsp\n"
        "    push %rsi\n"
        "    call *%rdi\n"
        "    ud2\n");

__attribute__((noinline)) static void hidden_by_the_chain(void)
{
    call_opaquely(pause, 2);
    puts("woken");
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    hidden_by_the_chain();
    return 0;
}
