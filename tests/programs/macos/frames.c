/* The part of the program that is compiled with frame pointers. */
int with_frame_pointer(int (*callee)(int), int size);

int with_frame_pointer(int (*callee)(int), int size)
{
    volatile char *scratch = __builtin_alloca((unsigned)size);
    *scratch = 1;
    return callee(size) + *scratch + size;
}
