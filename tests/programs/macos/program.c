/* A Mac program whose functions need each kind of compact unwind entry. It runs in an emulator. */
#define KEEP __attribute__((noinline, not_tail_called))

#ifdef __aarch64__
#define USE_SAVED_REGISTERS() __asm__ volatile("mov x19, #1; mov x22, #2" ::: "x19", "x22")
#define STOP() __asm__ volatile("brk #1")
#else
#define USE_SAVED_REGISTERS() __asm__ volatile("mov $1, %%ebx; mov $2, %%r14d" ::: "rbx", "r14")
#define STOP() __asm__ volatile("int3")
#endif

int with_frame_pointer(int (*callee)(int), int size);
int handler(void);
int worker(void);

int calls;

static inline __attribute__((always_inline)) int inlined(int value)
{
    STOP(); /* line: stop */
    return value + 1;
}

KEEP static int leaf(int value)
{
    volatile int locals[40];
    USE_SAVED_REGISTERS();
    locals[value % 40] = value;
    return inlined(locals[value % 40]);
}

KEEP static int small_frame(int value)
{
    USE_SAVED_REGISTERS();
    return leaf(value) + value;
}

KEEP static int large_frame(int value)
{
    volatile char locals[3000];
    locals[value] = 1;
    return small_frame(value) + locals[value];
}

/* The compact format has no word for an escape, however harmless. */
KEEP static int needs_dwarf(int value)
{
    __asm__ volatile(".cfi_escape 0");
    return large_frame(value) + value;
}

/* The frames inside clobber the frame pointer, so they have to restore it. */
KEEP static int clobbers_frame_pointer(int value)
{
#ifdef __x86_64__
    __asm__ volatile("mov $3, %%ebp" ::: "rbp");
#endif
    return needs_dwarf(value) + 1;
}

int handler(void)
{
    return small_frame(calls) + 1;
}

int worker(void)
{
    return large_frame(calls) + 1;
}

int main(void)
{
    return with_frame_pointer(clobbers_frame_pointer, ++calls) + 1;
}
