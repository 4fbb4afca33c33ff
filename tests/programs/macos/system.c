/* What the emulator needs of dyld, libsystem_pthread and libsystem_platform; each is built from
 * this. */
int start(int (*function)(void));
int thread_start(int (*function)(void));
int _sigtramp(int (*handler)(void));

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
