/* What the emulator needs of dyld and the system libraries, each of which is built from this. */
int start(int (*function)(void));
int thread_start(int (*function)(void));
int _sigtramp(int (*handler)(void));
int system_call(void);

__attribute__((section("__DATA,__all_image_info"))) long dyld_all_image_infos[8] = {1};

int start(int (*function)(void))
{
    return function() + 1;
}

int thread_start(int (*function)(void))
{
    return function() + 2;
}

int _sigtramp(int (*handler)(void))
{
    return handler() + 3;
}

int system_call(void)
{
    return 0;
}
