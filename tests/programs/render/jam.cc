// Six clients wait for a lock whose owner reads from a pipe, while eight workers idle.
#include <cstdio>
#include <functional>
#include <map>
#include <mutex>
#include <pthread.h>
#include <string>
#include <sys/prctl.h>
#include <thread>
#include <unistd.h>
#include <vector>

static std::mutex cache_lock;
static int requests[2], ticks[2];

using Table = std::map<std::string, std::vector<std::map<std::string, std::string>>>;

template <typename T> __attribute__((noipa)) void look_up(T &, std::function<void(T &)> *)
{
    std::lock_guard<std::mutex> guard(cache_lock);
}

__attribute__((noipa)) static void fetch(int descriptor)
{
    char byte;
    while (read(descriptor, &byte, 1) < 0) {
    }
}

// Each byte on standard input moves it to its other stack.
static void pace()
{
    for (;;) {
        fetch(STDIN_FILENO);
        std::puts("moved");
        std::fflush(stdout);
        fetch(ticks[0]);
    }
}

static void start(const char *name, const std::function<void()> &work)
{
    std::thread thread(work);
    pthread_setname_np(thread.native_handle(), name);
    thread.detach();
}

int main()
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (pipe(requests) != 0 || pipe(ticks) != 0) {
        return 1;
    }
    for (int i = 0; i < 8; i++) {
        start("idle", [] { pause(); });
    }
    start("refresher", [] {
        std::lock_guard<std::mutex> guard(cache_lock);
        fetch(requests[0]);
    });
    while (cache_lock.try_lock()) {
        cache_lock.unlock();
        std::this_thread::yield();
    }
    for (int i = 0; i < 6; i++) {
        start("client", [] {
            Table table;
            look_up<Table>(table, nullptr);
        });
    }
    std::puts("ready");
    std::fflush(stdout);
    pace();
}
