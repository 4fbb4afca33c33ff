/* Processes of awkward shapes. */
#include "common.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>

enum { PAGE = 4096 };

static FRAME void *park(void *unused)
{
    idle(unused);
    KEEP_FRAME();
    return NULL;
}

static void threads(const char *count)
{
    for (long index = number(count); index > 0; index--) {
        start_thread("parked", park, NULL);
    }
    await_cue();
    puts("done");
}

static void *finish_at_once(void *unused)
{
    return unused;
}

static FRAME void *spawn_for_ever(void *unused)
{
    for (;;) {
        pthread_join(start_thread("brief", finish_at_once, NULL), NULL);
    }
    return unused;
}

static void churn(const char *unused)
{
    (void)unused;
    start_thread("spawner", spawn_for_ever, NULL);
    start_thread("spawner", spawn_for_ever, NULL);
    threads("2");
}

/*
 * Each thread starts its successor before it ends, so a true instant always holds a runner. One
 * that ended at once would never be caught from another processor.
 */
static FRAME void *relay_runner(void *unused)
{
    pthread_t next;
    pthread_detach(pthread_self());
    usleep(100);
    while (pthread_create(&next, NULL, relay_runner, NULL) != 0) {
    }
    return unused;
}

static void relay(const char *unused)
{
    (void)unused;
    pthread_t first;
    pthread_create(&first, NULL, relay_runner, NULL);
    threads("20");
}

static void *exec_soon(void *unused)
{
    usleep(3000);
    execl("/proc/self/exe", "shapes", "exec", "again", NULL);
    require(false, "exec");
    return unused;
}

static void exec(const char *again)
{
    if (!*again) {
        puts("ready");
    }
    for (int index = 0; index < 8; index++) {
        start_thread("parked", park, NULL);
    }
    start_thread("exec", exec_soon, NULL);
    park(NULL);
}

static void brief(const char *microseconds)
{
    for (int index = 0; index < 20; index++) {
        start_thread("parked", park, NULL);
    }
    usleep((useconds_t)number(microseconds));
}

static void leaderless(const char *unused)
{
    (void)unused;
    start_thread("parked", park, NULL);
    puts("ready");
    pthread_exit(NULL);
}

static void mappings(const char *count)
{
    size_t pages = (size_t)number(count);
    char *region = mmap(NULL, pages * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t page = 0; page < pages; page += 2) {
        require(mprotect(region + page * PAGE, PAGE, PROT_READ) == 0, "mprotect");
    }
    threads("1");
}

static void zombie(const char *unused)
{
    (void)unused;
    if (fork() == 0) {
        _exit(0);
    }
    threads("0");
}

static void tree(const char *depth)
{
    for (long level = number(depth); level > 0; level--) {
        if (fork() != 0) {
            park(NULL);
        }
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    }
    threads("0");
}

static void undumpable(const char *unused)
{
    (void)unused;
    prctl(PR_SET_DUMPABLE, 0);
    threads("0");
}

/* Keeps a secret in the heap and another in the mapping of `path`. */
static void secrets(const char *path)
{
    static char *volatile heap;
    heap = malloc(PAGE);
    sprintf(heap + PAGE / 2, "heap-%d", getpid());
    char *mapped = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, open(path, O_RDONLY), 0);
    require(mapped != MAP_FAILED, "mmap");
    sprintf(mapped, "mapped-%d", getpid());
    threads("0");
}

static void *load(const char *path)
{
    void *handle = dlopen(path, RTLD_NOW);
    require(handle, "dlopen");
    return dlsym(handle, "plugin_wait");
}

static void plugin(const char *path)
{
    start_thread("plugin", (void *(*)(void *))load(path), NULL);
    threads("0");
}

static void memfd_plugin(const char *path)
{
    char name[64];
    int memory = memfd_create("plugin", 0);
    require(sendfile(memory, open(path, O_RDONLY), NULL, INT32_MAX) > 0, "sendfile");
    snprintf(name, sizeof(name), "/proc/self/fd/%d", memory);
    void *body = load(name);
    close(memory);
    start_thread("plugin", (void *(*)(void *))body, NULL);
    threads("0");
}

static void late_plugin(const char *path)
{
    await_cue();
    plugin(path);
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {
        {"threads", threads},
        {"churn", churn},
        {"relay", relay},
        {"exec", exec},
        {"brief", brief},
        {"leaderless", leaderless},
        {"mappings", mappings},
        {"zombie", zombie},
        {"tree", tree},
        {"undumpable", undumpable},
        {"secrets", secrets},
        {"plugin", plugin},
        {"memfd-plugin", memfd_plugin},
        {"late-plugin", late_plugin},
    };
    return run_mode(modes, COUNT_OF(modes), argc, argv);
}
