/* With -DOTHER_BUILD, a library of the same name whose frames differ. */
int library_descend(int depth, int (*callback)(void));

#ifdef OTHER_BUILD
enum { LOCALS = 64 };
#else
enum { LOCALS = 1 };
#endif

__attribute__((noinline)) int library_descend(int depth, int (*callback)(void))
{
    volatile int locals[LOCALS] = {depth};
    int result = depth == 0 ? callback() : library_descend(depth - 1, callback);
    return result + locals[0];
}
