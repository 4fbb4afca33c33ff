/* Waits with a frame in each of the libraries that are its arguments. -DLIBRARY builds one. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

typedef void continuation(char **libraries);

#ifdef LIBRARY
void pass_through(continuation *next, char **libraries)
{
    next(libraries);
}
#else
static void enter(char **libraries)
{
    if (*libraries) {
        void (*pass_through)(continuation *, char **) =
            dlsym(dlopen(*libraries, RTLD_NOW), "pass_through");
        pass_through(enter, libraries + 1);
    }
    puts("ready");
    fflush(stdout);
    pause();
}

int main(int argc, char **argv)
{
    enter(argv + (argc > 0));
}
#endif
